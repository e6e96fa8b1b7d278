// Many packages load their dependencies by path before they import the module that needs them.
#pragma once

#include "gather/software/importer.h"

namespace gpuwhy {

class Preloader {
 public:
  Preloader(Survey& survey, const Installed& installed, Importer& importer)
      : survey_(survey), installed_(installed), importer_(importer) {}

  /// Loads what `path` would not find, where the package or something that it requires has it.
  void prepare(const std::string& path, int depth = 0);
  /// The first copy of a library that the package or something that it requires has.
  std::string find(const std::string& soname, const std::string& requester = "");
  /// Whether only a distribution that it does not require has the library.
  bool is_elsewhere(const std::string& soname);

 private:
  Survey& survey_;
  const Installed& installed_;
  Importer& importer_;
  std::vector<const Installed*> closure_;
  Strings tried_;
};

}  // namespace gpuwhy
