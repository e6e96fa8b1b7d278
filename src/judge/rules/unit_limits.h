// The devices that a service's sandbox withholds.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

/// For a GPU that the package serves. It holds on any machine, so also on one that is only
/// described.
std::optional<Finding> kept_out_by_unit(const Case& subject);

}  // namespace gpuwhy
