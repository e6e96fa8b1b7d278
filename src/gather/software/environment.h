// Recognising a Python environment from any of the paths that people use to name one.
#pragma once

#include "model/build.h"
#include "tree/tree.h"

namespace gpuwhy {

struct Environment {
  TargetKind kind = TargetKind::other;
  PythonEnvironment python;
  Os os = Os::linux;
};

/// `path` is absolute: a prefix, a site-packages folder or a Python executable. Nothing if it is
/// none of these.
std::optional<Environment> find_environment(const Tree& tree, const std::string& path,
                                            const StringMap& variables);

struct ActiveEnvironment {
  std::string path;
  std::string chosen_by;
};

Result<ActiveEnvironment> find_active_environment(const Tree& tree, const StringMap& variables,
                                                  const std::string& working_folder);

}  // namespace gpuwhy
