// What a project would install, by the catalog.
#pragma once

#include "catalog/catalog.h"
#include "model/project.h"

namespace gpuwhy {

/// Of `platform`, the CPU and system count, and the extras beside the project's own. `host` may be
/// null.
Build build_of(const Catalog& catalog, const std::shared_ptr<const Project>& project,
               Platform platform, const Host* host = nullptr);

/// "cu126" of an index such as PyTorch's for that build; empty for any other.
std::string variant_of_index(std::string_view url);

}  // namespace gpuwhy
