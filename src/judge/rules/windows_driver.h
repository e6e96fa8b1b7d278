// What the rules on drivers answer for a Windows machine, which has no kernel modules to load.
#pragma once

#include "judge/rules/rule.h"

namespace gpuwhy {

/// For `driver-not-loaded`.
Answer driver_on_windows(const Case& c);
/// For `driver-library-missing`.
Answer nvcuda_missing(const Case& c);
/// For `driver-too-old`, on AMD.
Answer hip_runtime_missing(const Case& c);

}  // namespace gpuwhy
