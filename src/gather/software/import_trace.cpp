#include "gather/software/import_trace.h"

#include "base/path.h"

namespace gpuwhy {
namespace {

class ImportTrace {
 public:
  ImportTrace(const Survey& survey, const Paths& lost) : survey_(survey), lost_(lost) {}

  Paths follow(const std::string& module) {
    constexpr size_t kMostModules = 100'000;
    want(module);
    while (!pending_.empty() && wanted_.size() < kMostModules) {
      const std::string next = std::move(pending_.back());
      pending_.pop_back();
      visit(next);
    }
    return std::move(needed_);
  }

 private:
  /// With the packages that hold it.
  void want(std::string_view module) {
    while (!module.empty() && wanted_.emplace(module).second) {
      pending_.emplace_back(module);
      module = holder_of(module);
    }
  }

  static std::string_view holder_of(std::string_view module) {
    const size_t dot = module.rfind('.');
    return dot == std::string_view::npos ? "" : module.substr(0, dot);
  }

  std::string file_of(const std::string& module) const {
    const std::string tag = replace_all(survey_.build.python.version.value, ".", "");
    const std::string tagged = strf(".cpython-{}-{}-linux-gnu.so", tag, survey_.build.cpu.value);
    for (const std::string& folder : survey_.build.python.search_path)
      for (const char* ending : {"/__init__.py", tagged.c_str(), ".abi3.so", ".so", ".py"})
        if (std::string path = path_join(folder, replace_all(module, ".", "/") + ending);
            lost_.contains(path) || survey_.tree.is_file(path))
          return path;
    return {};
  }

  void add_library(const std::string& path) {
    Strings libraries{path};
    while (!libraries.empty()) {
      const std::string next = std::move(libraries.back());
      libraries.pop_back();
      if (!needed_.insert(next).second) continue;
      for (const std::string& soname : imports_of(survey_.tree, survey_.format, next))
        if (const auto copies = survey_.site.libraries_named(soname);
            copies.size() == 1 && copies[0].second == survey_.site.owner_of(next))
          libraries.push_back(copies[0].first);
    }
  }

  void visit(const std::string& module) {
    const std::string path = file_of(module);
    if (path.empty()) return;
    if (!path.ends_with(".py")) return add_library(path);
    needed_.insert(path);
    // NumPy imports all under one condition, which holds except while it is being built.
    if (module == "numpy")
      for (const char* core : {"numpy._core._multiarray_umath", "numpy.core._multiarray_umath"})
        want(core);
    const std::string_view package = path.ends_with("/__init__.py") ? module : holder_of(module);
    for (const std::string& name : unconditional_imports(survey_.tree.text(path))) {
      const size_t dots = std::min(name.find_first_not_of('.'), name.size());
      std::string_view base = dots == 0 ? "" : package;
      for (size_t up = 1; up < dots; ++up) base = holder_of(base);
      want(trim(strf("{}.{}", base, name.substr(dots)), "."));
    }
  }

  const Survey& survey_;
  const Paths& lost_;
  Paths wanted_;
  Strings pending_;
  Paths needed_;
};

}  // namespace

Paths files_needed_by(const Survey& survey, const std::string& module, const Paths& lost) {
  return ImportTrace(survey, lost).follow(module);
}

}  // namespace gpuwhy
