// Which back end an application ends up on, where it tries one after another.
#pragma once

#include <functional>

#include "judge/package_verdicts.h"

namespace gpuwhy {

struct Landing {
  size_t variant = 0;
  std::optional<Finding> detour;  ///< as in Case
  bool among_several = false;  ///< a driver that is not known chooses among those of its back end
};

/// `outcome_of` judges the package as one variant, on each GPU. Where none
/// works, it is the one with the most useful answer.
Landing follow_fallback(const Build& build, const Package& package, const Host& host,
                        const std::function<std::vector<PackageVerdict>(size_t)>& outcome_of);

}  // namespace gpuwhy
