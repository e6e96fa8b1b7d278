#pragma once

#include "judge/check.h"

namespace gpuwhy {

/// What a project installs on this machine. Of its extras, or its services' profiles, the one that
/// serves the machine best is taken.
Build project_on(const Catalog& catalog, const Build& named, const Host& host,
                 const CheckOptions& options);

}  // namespace gpuwhy
