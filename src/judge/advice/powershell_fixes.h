// Changes to variables and to the search for DLLs, for software on Windows.
#pragma once

#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

/// For a remedy that installs nothing. `build` may be null.
Fix in_powershell(const Remedy& remedy, const Build* build);

/// Says so, where the Command Prompt would misread the commands.
void name_the_shell(Fix& fix);

}  // namespace gpuwhy
