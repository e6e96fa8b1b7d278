// Where systemd finds a unit and its drop-ins. See systemd.unit(5).
#pragma once

#include "tree/tree.h"

namespace gpuwhy {

struct UnitFiles {
  std::string name;
  bool of_user = false;
  Strings paths;  ///< the unit's own, then its drop-ins as they apply
};

Result<UnitFiles> find_unit_files(const Tree& tree, const StringMap& variables,
                                  const std::string& unit);

}  // namespace gpuwhy
