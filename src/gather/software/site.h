// What is installed in a Python environment: distributions, their files and their modules.
#pragma once

#include "formats/python_files.h"
#include "model/build.h"
#include "tree/tree.h"

namespace gpuwhy {

struct Installed {
  Distribution distribution;
  std::string folder;  ///< the site-packages folder
  std::string info;    ///< its .dist-info or .egg-info; empty for a conda package with neither
  std::vector<RecordEntry> files;  ///< its libraries and top modules, with absolute paths
};

class Site {
 public:
  /// Whatever cannot be read is added to `notes`. Without `metadata`, only modules can be found.
  Site(const Tree& tree, const PythonEnvironment& python, Os os, bool metadata, Strings& notes);

  const std::vector<Installed>& installed() const { return installed_; }
  /// The first distribution whose normalised name matches a pattern.
  const Installed* find(std::string_view pattern) const;
  /// The distribution whose copy of a file is on disk; null if none lists it.
  const Installed* owner_of(const std::string& path) const;
  std::vector<Overlap> overlaps() const;

  /// The folder that `import name` would use; empty if there is none.
  std::string module_folder(const std::string& name) const;
  /// The extension module `name` in `folder`, preferring one that this Python would load.
  std::string extension(const std::string& folder, const std::string& name) const;
  /// The matches of a pattern in each folder of the search path, in its order.
  Strings glob(std::string_view pattern) const;

  /// As Tree::glob, with the libraries that a distribution lists and that are not there.
  Strings listed(const std::string& folder, std::string_view pattern) const;
  /// The libraries of that name that distributions list, each with its distribution.
  std::vector<std::pair<std::string, const Installed*>> libraries_named(
      std::string_view name) const;
  bool is_shared(const std::string& path) const;

  /// Itself, and all that it requires, directly or not. With `extras`, what any extra would bring.
  std::vector<const Installed*> closure_of(const Installed& installed, bool extras) const;
  /// All its Requires-Dist lines, extras included.
  Strings requirements(const Installed& installed) const;
  Strings libraries_of(const Installed& installed, UnreadList& unread) const;

 private:
  using Claims = std::vector<std::pair<const Installed*, const RecordEntry*>>;

  void read_folder(const std::string& folder, Strings& notes);
  Installed read_info(const std::string& folder, const std::string& name, Strings& notes) const;
  void read_conda_packages();
  const Installed* on_disk(const Claims& claims) const;

  const Tree& tree_;
  const PythonEnvironment& python_;
  Os os_;
  std::vector<Installed> installed_;
  StringMap editable_modules_;
  std::map<std::string, Claims> claims_;
};

/// "3.11" of _C.cpython-311-x86_64-linux-gnu.so and _C.cp311-win_amd64.pyd; empty for abi3 and
/// untagged modules.
std::string python_tag_of(std::string_view file_name);

}  // namespace gpuwhy
