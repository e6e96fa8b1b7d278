#include "gather/paste/repeats.h"

#include <array>
#include <bit>

#include "base/text.h"

namespace gpuwhy {

bool Repeats::is_familiar(std::string_view line) {
  constexpr size_t kEnough = 256 << 10;
  constexpr size_t kCounter = 256;
  constexpr size_t kMostRemembered = 100000;
  if (forms_.size() + seen_.size() > kMostRemembered) {
    forms_.clear();
    seen_.clear();
  }
  words_.clear();
  numbers_.clear();
  for (size_t at = 0; at < line.size();) {
    const size_t start = at;
    while (at < line.size() && !is_digit(line[at])) ++at;
    words_.append(line.substr(start, at - start));
    if (at == line.size()) break;
    words_ += '0';
    uint64_t& number = numbers_.emplace_back();
    for (; at < line.size() && is_digit(line[at]); ++at)
      number = number * 10 + static_cast<uint64_t>(line[at] - '0');
  }
  const std::hash<std::string_view> hash;
  const uint64_t id = hash(words_);
  Form& form = forms_[id];
  form.bytes += line.size() + 1;
  if (form.bytes < kEnough) return false;
  form.variety.resize(numbers_.size());
  bool familiar = true;
  for (size_t place = 0; place < numbers_.size(); ++place) {
    if (form.variety[place] >= kCounter) continue;
    const std::array<uint64_t, 3> parts{id, place, numbers_[place]};
    const auto bytes = std::bit_cast<std::array<char, sizeof parts>>(parts);
    if (!seen_.insert(hash({bytes.data(), bytes.size()})).second) continue;
    ++form.variety[place];
    familiar = false;
  }
  return familiar;
}

}  // namespace gpuwhy
