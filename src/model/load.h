// What the dynamic loader would do with one request for a library.
#pragma once

#include <optional>

#include "base/text.h"
#include "model/host.h"

namespace gpuwhy {

/// What breaks if the load fails, most serious first.
enum class Need {
  import,    ///< the package cannot be imported, or the program cannot start
  gpu,       ///< it cannot use the GPU
  feature,   ///< one feature, which Load::feature names
  optional,  ///< nothing: the package tries and goes on
};
GPUWHY_ENUM_NAMES(Need, "import", "gpu", "feature", "optional")

/// Why a file was chosen, in the order that the loader tries.
enum class Via {
  none,
  loaded,
  path,
  preload,
  rpath,
  ld_library_path,
  runpath,
  cache,
  system,
  beside,
  program_folder,
  added_folder,
  working_folder,
  path_variable
};
GPUWHY_ENUM_NAMES(Via, "none", "already-loaded", "path", "LD_PRELOAD", "RPATH", "LD_LIBRARY_PATH",
                  "RUNPATH", "ld.so.cache", "default-folder", "own-folder", "program-folder",
                  "added-folder", "working-folder", "PATH")

enum class LoadStatus {
  loaded,
  driver,    ///< part of the NVIDIA driver, so the machine supplies it
  expected,  ///< not in the wheel, so its dependencies or the machine are to supply it
  missing,
  foreign,     ///< for another CPU or C library
  refused,     ///< found, but not something that can be loaded
  unreadable,  ///< damaged, or we may not read it
  executable_stack,
  unresolved,  ///< symbols or symbol versions are missing
};
GPUWHY_ENUM_NAMES(LoadStatus, "loaded", "driver", "expected", "missing", "foreign", "refused",
                  "unreadable", "executable-stack", "unresolved")

struct Rejected {
  std::string path;
  std::string reason;
};

/// Another file of the same library, which the loader did not choose.
struct Alternative {
  std::string path;
  bool suitable = false;   ///< it has the wanted soname, and whatever the winner lacked
  bool reachable = false;  ///< it would win if no variable changed the search
  Evidence sign;           ///< for a copy that pasted text shows: where it does
  bool certain = true;     ///< false if that shows only a toolkit, which usually has it
};

struct Load {
  std::string package;
  std::string requester;
  std::string soname;  ///< as requested, so a path for a dlopen by path
  int depth = 0;       ///< 0 for the package's own request, 1 for what that needs, and so on
  Need need = Need::import;
  std::string feature;
  LoadStatus status = LoadStatus::loaded;
  std::string winner;
  Via reason = Via::none;
  std::string search_folder;  ///< the LD_LIBRARY_PATH entry that led to the winner
  std::string owner;          ///< the distribution that lists the winner, or the lost file
  std::vector<Rejected> rejected;
  std::string problem;
  bool denied = false;       ///< the problem is that this user may not read it
  Strings missing_versions;  ///< that the requester needs and the winner lacks
  Strings missing_symbols;   ///< likewise; with no winner, that nothing in scope defines
  std::vector<Alternative> alternatives;
  std::string works_after;              ///< Python code that, run first, makes this load succeed
  std::optional<DriverLibrary> driver;  ///< a copy that the build's own search paths put first
  std::optional<size_t> variant;        ///< of its package; none if every variant makes it

  bool guessed = false;  ///< the package names it, and may do without it

  bool failed() const { return status >= LoadStatus::missing; }
};

}  // namespace gpuwhy
