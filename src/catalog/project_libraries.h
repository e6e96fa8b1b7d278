// Who in a project supplies NVIDIA's libraries.
#pragma once

#include "catalog/needs.h"
#include "model/build.h"

namespace gpuwhy {

/// The project's pin of one of NVIDIA's wheels, as CUDA's major version and its own.
std::optional<std::pair<int, std::string>> vendor_pin(const Catalog& catalog, const Needs& needs,
                                                      const std::string& stem);

/// A package that does not ask for NVIDIA's libraries itself gets them from others, or not at all.
void settle_libraries(const Catalog& catalog, const Needs& needs, const Release& release,
                      Package& package, Build& build);

}  // namespace gpuwhy
