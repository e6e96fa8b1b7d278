// Packages that were installed as another's dependency, and that nobody expects on this GPU, would
// otherwise fail every environment that has them.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

/// If the package is such a one, the most that its findings may be. Its verdict then does not
/// count.
std::optional<Severity> excuse_for(const Case& subject, const Findings& findings);

/// An unknown package that another has brought along, or that only speeds another up. What is
/// merely amiss with it is no alarm.
bool is_unasked_for(const Case& subject);

/// A package that also serves CPUs, has a back end only for Intel's GPUs, and lies beside other
/// software on a machine with no Intel card. It is left out.
bool is_there_for_the_cpu(const Package& package, const Build& build, const Host& host);

}  // namespace gpuwhy
