#include "gather/loader/process.h"

#include "base/path.h"
#include "gather/loader/binary_formats.h"

namespace gpuwhy {

std::string Attempt::winner_for(std::string_view name) const {
  const auto load = std::ranges::find(loads, name, &Load::soname);
  return load == loads.end() ? "" : load->winner;
}

const Load* Attempt::first_failure() const {
  const auto found = std::ranges::find_if(
      loads, [](const Load& load) { return load.failed() && load.need == Need::import; });
  return found == loads.end() ? nullptr : &*found;
}

const Mapped* Process::find(std::string_view pattern) const {
  const auto found = std::ranges::find_if(mapped_, [&](const Mapped& m) {
    return m.object->dll ? matches(lower(pattern), lower(base_name(m.path)))
                         : matches(pattern, base_name(m.path));
  });
  return found == mapped_.end() ? nullptr : &*found;
}

Attempt Process::start(const std::string& program) {
  return context_->format->start(*this, program);
}

Attempt Process::dlopen(const std::string& name, const OpenMode& mode) {
  return context_->format->open(*this, name, mode);
}

}  // namespace gpuwhy
