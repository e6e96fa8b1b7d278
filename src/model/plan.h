// What to install, and how.
#pragma once

#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

struct PlannedPackage {
  std::string name;
  std::string version;             ///< empty where the installer chooses
  std::optional<Backend> backend;  ///< none for a package that is not in the catalog
  std::string variant;             ///< "cu126"
  std::string basis;               ///< how firm the catalog's row is
  std::string works_through;       ///< the package of the plan that does its GPU work, if another
};

/// One run of pip or uv.
struct InstallStep {
  std::string index;  ///< empty for PyPI
  Strings requirements;
  Strings remove_first;      ///< what an earlier step had to bring in
  bool as_recorded = false;  ///< it restores what was there, so a project's file need not change
};

/// Changes to one environment, in the order of the members.
struct Changes {
  Installer installer = Installer::pip;  ///< pip or uv
  std::string new_venv;  ///< to be made first, from `base_python`, where that is the system's
  std::string base_python;
  std::string python;  ///< empty for whichever is active
  std::string conda_program = "conda";
  std::string conda_prefix;
  std::string conda_cuda;  ///< the CUDA version to solve for, where this machine's may not do
  Strings conda_remove;
  Strings conda_install;
  std::optional<UvProject> project;  ///< whose file has to change, or `uv run` would undo the rest
  std::string caution;  ///< where that file cannot be edited safely, and so `project` is empty
  bool names_indexes = false;  ///< even for a build that PyPI has
  Strings exclude;             ///< those of `remove` that nothing may bring back
  Strings remove;
  std::vector<InstallStep> steps;

  Os os = Os::linux;                     ///< for whose shell the commands are written
  StringMap drives;                      ///< as in Build
  bool embedded = false;                 ///< as in PythonEnvironment
  std::shared_ptr<const Project> files;  ///< if set, they are all that changes
};

/// The argument lists that make the changes.
std::vector<Strings> commands_for(const Changes& changes);
/// The same, as they are typed.
Strings lines_for(const Changes& changes);

/// Those that edit a project's file, which come before its steps.
std::vector<Strings> project_edits(const Changes& changes);
/// What uv calls an index in a project's file.
std::string index_name(const std::string& url);
/// The start of a pip or uv command: `verb` is "install" or "uninstall".
Strings installer_command(const Changes& changes, const std::string& verb);

struct Plan {
  Strings hosts;
  std::string python_version;
  std::vector<PlannedPackage> packages;
  Changes changes;
  StringMap env;
  Strings search_folders;    ///< that have to be on LD_LIBRARY_PATH
  Strings settings;          ///< commands that put those and `env` in the environment's activation
  Strings exports;           ///< or that set them in this shell, where they cannot be kept
  Strings notes;             ///< what the user has to know
  bool is_resolved = false;  ///< a resolver has said what else comes with it
  Strings background;        ///< why these builds, and how well they are known
};

/// The installs, then the settings.
Strings shell_commands(const Plan& plan);
/// `env` and `search_folders`.
std::vector<Change> variable_changes(const Plan& plan);

struct PlanReport {
  std::vector<Plan> plans;
  std::vector<Finding> findings;
};

}  // namespace gpuwhy
