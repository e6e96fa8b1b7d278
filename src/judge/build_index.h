// What is asked of a whole build for each of its packages, worked out once.
#pragma once

#include "model/build.h"

namespace gpuwhy {

using Loads = std::vector<const Load*>;

/// The loads of any package that reach a driver's library.
Loads driver_loads_of(const Build& build);

class BuildIndex {
 public:
  /// `build` must outlive it.
  explicit BuildIndex(const Build& build);

  const Build& build() const { return build_; }
  /// Those of one package, without those of its other variants.
  Loads loads_of(const Package& package, size_t variant) const;
  const Loads& driver_loads() const { return driver_loads_; }
  /// Whether any package requires the distribution.
  bool is_required(const std::string& name) const { return requirers_.contains(name); }
  /// The package that people run in place of this one, if there is any.
  const Package* user_of(const Package& package) const;

 private:
  const Build& build_;
  std::map<std::string_view, Loads> loads_;
  Loads driver_loads_;
  // Each has the first such package.
  std::map<std::string, const Package*> requirers_;
  std::map<std::string, const Package*> bringers_;
};

}  // namespace gpuwhy
