// What depends on the release of the HIP runtime. Where only its major version is known, it is
// taken to be the last of that series.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

RuntimeLimits limits_of(const Catalog& catalog, const Package& package);

/// Where the package has code for the GPU, and its runtime would not load it.
std::optional<Finding> refused_by_hip(const Case& subject, const Arch& gpu);

/// Whether some runtime in use would leave out a GPU of this machine, and so number the others
/// differently. ROCr's mask counts them all, and HIP's does not.
bool numbering_may_shift(const Catalog& catalog, const Host& host);

/// In words, as the card's number there cannot be read.
std::string how_to_select_on_windows(const Gpu& card);

}  // namespace gpuwhy
