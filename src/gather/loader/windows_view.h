// A Windows system, as far as its files are in sight: from Windows itself, from WSL, or as Wine's.
#pragma once

#include "tree/tree.h"

namespace gpuwhy {

struct WindowsView {
  StringMap drives;       ///< as in Build
  std::string folder;     ///< Windows' own; empty if it is not in sight
  Strings path;           ///< the folders of its PATH
  bool is_whole = false;  ///< both are known, so what is not found is not there

  /// A path as Windows writes it, as one of the tree; empty if its drive is not in sight.
  std::string local(const Tree& tree, std::string_view windows_path) const;
  /// The CUDA toolkits' folders of DLLs, that of CUDA_PATH first.
  Strings toolkit_folders(const Tree& tree, const StringMap& variables) const;
};

WindowsView view_of_windows(const Tree& tree, const StringMap& variables);

/// The entry of a folder that has this name in any case; empty if there is none.
std::string entry_named(const Tree& tree, const std::string& folder, std::string_view name);

}  // namespace gpuwhy
