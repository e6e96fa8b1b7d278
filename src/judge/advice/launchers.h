// How a change is written down for whatever starts the software.
#pragma once

#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

/// By the kind of container, as System::container has it. Docker's options serve the rest.
Launcher container_launcher(std::string_view kind);

/// What is known of where the software is started.
struct Setting {
  const Build* build = nullptr;
  const Host* host = nullptr;
  bool one_of_several = false;  ///< other machines use the same environment
};

bool takes_powershell(const Setting& setting);

/// The fix for a remedy that installs nothing.
Fix write_down(const Remedy& remedy, const Setting& setting = {});

/// A text may have come from any system.
inline bool may_be_any_system(const Host& host) { return host.pasted && !host.system.os.known(); }

}  // namespace gpuwhy
