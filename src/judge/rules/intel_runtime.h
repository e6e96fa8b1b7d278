// Intel's runtime, as the package would find it.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

/// The one that loads and lists the GPU, or else one whose list was not found; null if neither.
const ComputeDriver* driver_for_gpu(const Case& c);

}  // namespace gpuwhy
