// Which GPUs a build serves, with no machine in view.
#pragma once

#include "catalog/catalog.h"
#include "model/inspection.h"

namespace gpuwhy {

/// One GPU that people know for each common architecture, oldest first.
std::vector<GpuName> well_known_gpus(const Catalog& catalog);

std::vector<GpusServed> gpus_served(const Catalog& catalog, const std::vector<Build>& builds);

}  // namespace gpuwhy
