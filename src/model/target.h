// The kinds of thing that a Build is read from.
#pragma once

#include "base/enum_names.h"

namespace gpuwhy {

enum class TargetKind {
  other,  ///< one that only a later version knows
  venv,
  conda,
  python,
  site_packages,
  library,
  program,
  folder,
  wheel,
  wheels,
  image,
  release,
  paste,
  application,
  service,
  process,
  kernel,
  model,
  project,
};
GPUWHY_ENUM_NAMES(TargetKind, "software", "venv", "conda environment", "Python installation",
                  "site-packages folder", "library", "program", "folder", "wheel", "wheels",
                  "image", "release", "pasted text", "application", "service", "process",
                  "Jupyter kernel", "model", "project")

/// How much of the software gpuwhy has seen.
enum class Seen {
  installed,  ///< its files, in place, so what it would load is known
  packed,     ///< its own files, and nothing around them
  listed,     ///< a row of the catalog
  told,       ///< what some text says of it
};

struct TargetInfo {
  Seen seen = Seen::installed;
  bool is_one_file = false;
  std::string_view assumption;  ///< {0} is the target, and {1} where its facts are from
  std::string_view if_empty;    ///< what to do if it has no package with GPU code
};

TargetInfo info_of(TargetKind kind);

}  // namespace gpuwhy
