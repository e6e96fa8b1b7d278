// Fixes for pastes from Windows and macOS, where the catalog's builds and Linux's commands are of
// no use.
#pragma once

#include <functional>

#include "judge/case.h"

namespace gpuwhy {

/// `fix_with` gives the usual fix, choosing among the releases of the catalog that it is handed.
Fix fix_without_linux(const Catalog& catalog, const Finding& finding, const Host& host,
                      bool has_linux_files, const std::function<Fix(const Catalog&)>& fix_with);

/// Where a text does not show its system: what is right on all of them, or else says which it is
/// for.
Fix fix_for_any_system(const Catalog& catalog, const Remedy& remedy,
                       const std::function<Fix(const Catalog&)>& fix_with);

}  // namespace gpuwhy
