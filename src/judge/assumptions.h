#pragma once

#include <span>
#include "judge/case.h"
#include "model/finding.h"

namespace gpuwhy {

/// What the verdicts on this build and machine take for granted.
Strings assumptions_for(const Catalog& catalog, const Build& build, const Host& host,
                        std::span<const CheckResult> results);

/// The oldest NVIDIA driver on which the package runs on this GPU; empty if that is not known.
std::string driver_needed(const Catalog& catalog, const Package& package, const Arch& gpu,
                          const Host& host);

/// The branch that the package itself insists on; 0 if none.
int driver_demanded(const Package& package, const Arch& gpu);

/// Those of them that the user has to see to.
Strings conditions_for(const Build& build, const Host& host, std::span<const CheckResult> results);

/// What could use integrated graphics that these results leave idle; empty if there are none.
std::string use_for_idle_gpu(const Host& host, std::span<const CheckResult> results);

}  // namespace gpuwhy
