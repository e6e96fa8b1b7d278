// Fixes as changes to a project's files.
#pragma once

#include "catalog/catalog.h"
#include "model/plan.h"

namespace gpuwhy {

/// For changes that have `files`.
Fix fix_in_project(std::string text, const Changes& changes);

/// Devices and variables, as YAML. Nothing unless the build is a Compose service's.
std::optional<Fix> fix_in_service(const Remedy& remedy, const Build& build);

/// Another tag of the image, and the GPU for it. Nothing unless the package is the image's own.
std::optional<Fix> other_image(const Catalog& catalog, const Build& build, const Package& package,
                               const Host& host);

}  // namespace gpuwhy
