// Where missing CUDA, ROCm and system libraries come from.
#pragma once

#include "judge/case.h"
#include "model/plan.h"

namespace gpuwhy {

Fix supply_libraries(const Catalog& catalog, const Strings& sonames, const Build& build,
                     const Package& package, const Host& host);

Fix fix_from(std::string text, const Changes& changes);

}  // namespace gpuwhy
