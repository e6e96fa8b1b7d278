// Asking uv or pip what it would install.
#pragma once

#include "base/result.h"
#include "model/build.h"

namespace gpuwhy {

struct Resolver {
  Installer first = Installer::uv;  ///< the other is asked if this one is not there
  std::string python;               ///< the environment's own; empty if there is none
  Platform platform;
  std::string mirror;  ///< as for apply_changes
};

/// The version of each distribution. Nothing if the requirements conflict, and then `why` has the
/// resolver's words. Fails if neither can be run.
Result<std::optional<StringMap>> resolve(const Resolver& resolver, const Strings& requirements,
                                         std::string& why);

}  // namespace gpuwhy
