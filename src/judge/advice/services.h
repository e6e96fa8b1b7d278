// Fixes for what a unit, a Jupyter kernel or a running process starts.
#pragma once

#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

/// For a change to variables, groups or devices of a build that has a launch. Nothing for any
/// other.
std::optional<Fix> fix_for_launch(const Remedy& remedy, const Build& build);

/// What makes a change take effect.
Fix restart_of(const Launch& launch);

}  // namespace gpuwhy
