// How a change is written down for whatever starts the software.
#pragma once

#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

/// By the kind of container, as System::container has it. Docker's options serve the rest.
Launcher container_launcher(std::string_view kind);

/// The fix for a remedy that installs nothing. The build and the machine may be null.
Fix write_down(const Remedy& remedy, const Build* build = nullptr, const Host* host = nullptr);

}  // namespace gpuwhy
