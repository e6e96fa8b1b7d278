// The programs and headers with which packages compile kernels as they run.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

/// Those that are in none of the places where packages look. None where there is no system to see.
std::vector<Tool> missing_tools(const Survey& survey, std::vector<Tool> tools);

}  // namespace gpuwhy
