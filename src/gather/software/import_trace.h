// Which files an import is sure to need, from the statements that no condition guards.
#pragma once

#include <set>

#include "gather/software/survey.h"

namespace gpuwhy {

using Paths = std::set<std::string, std::less<>>;

/// The modules that importing `module` reaches, and the libraries of their own distributions that
/// the compiled ones link. `lost` are files that should be there, and are counted as if they were.
Paths files_needed_by(const Survey& survey, const std::string& module, const Paths& lost);

}  // namespace gpuwhy
