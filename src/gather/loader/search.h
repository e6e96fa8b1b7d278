// Finding the file for one name, in glibc's order. See ld.so(8) and elf/dl-load.c.
#pragma once

#include "gather/loader/system.h"
#include "gather/loader/windows_view.h"
#include "model/load.h"

namespace gpuwhy {

struct BinaryFormat;

/// What all the processes of one target share.
struct LoaderContext {
  ObjectCache& objects;
  LoaderSystem system;
  StringMap variables;
  std::string working_folder;
  bool uninstalled = false;  ///< libraries that are not found are expected, and nothing is bound
  const BinaryFormat* format = nullptr;  ///< whose loader runs; needed to start a Process
  WindowsView windows;
};

/// A search path, with the folder that its $ORIGIN stands for.
struct SearchPath {
  Via via;
  std::string folders;
  std::string origin;
};

struct Found {
  const Object* object = nullptr;  ///< null if the search failed
  std::string path;
  Via via = Via::none;
  std::string folder;  ///< the entry of the search path, as written
  std::vector<Rejected> rejected;
  /// With no object: missing, foreign or unreadable, or refused where a bad file ended the search.
  LoadStatus status = LoadStatus::missing;
  std::string problem;
  bool denied = false;
};

/// Looks for `name` along `paths`, then in the cache and the default folders. With
/// `default_folders` false, as for an object linked with -z nodefaultlib, those are left out.
Found search_library(LoaderContext& context, const std::string& name,
                     const std::vector<SearchPath>& paths, bool default_folders);

/// Opens a name that has a slash in it.
Found open_library(LoaderContext& context, const std::string& path);

}  // namespace gpuwhy
