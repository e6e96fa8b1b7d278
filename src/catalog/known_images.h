// Container images, by their names.
#pragma once

#include "catalog/catalog.h"

namespace gpuwhy {

struct ImageName {
  explicit ImageName(std::string_view reference);

  std::string repository;
  std::string tag;
};

/// Nothing if the catalog does not know the repository. `host` may be null.
std::optional<Package> package_of_image(const Catalog& catalog, const std::string& reference,
                                        const Host* host, Strings& conditions);

/// The reference as it is written, variables and all, for another back end. Empty if there is none.
std::string image_for(const Catalog& catalog, const std::string& reference, std::string written,
                      Backend backend);

}  // namespace gpuwhy
