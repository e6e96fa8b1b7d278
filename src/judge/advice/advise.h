// From remedies to commands for this user's installer and environment.
#pragma once

#include <functional>

#include "judge/check.h"

namespace gpuwhy {

/// Reads a build again as it would be under these loader variables.
using Regather = std::function<std::optional<Build>(const Build&, const StringMap&)>;

/// Fills in each finding's fix. Where the judgement came from `judge`, the fixes that decide the
/// verdict are tried, and go on to what would fail next.
CheckReport advise(const Catalog& catalog, Judgement judgement, const Regather& regather = {});

}  // namespace gpuwhy
