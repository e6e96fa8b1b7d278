// What has to change, in terms that depend on neither the user's installer nor the launcher.
#pragma once

#include <variant>

#include "base/text.h"
#include "model/arch.h"

namespace gpuwhy {

/// What starts the software, and so where a change has to be made.
enum class Launcher {
  shell,
  foreign_shell,
  activation,
  image,
  docker,
  podman,
  apptainer,
  kubernetes
};

namespace change {

struct SetVariables {
  std::vector<std::pair<std::string, std::string>> values;
};
struct UnsetVariables {
  Strings names;
};
/// Puts folders before those that the loader searches.
struct ExtendSearchPath {
  Strings folders;
};
/// Takes entries out of LD_LIBRARY_PATH or LD_PRELOAD.
struct DropFromPath {
  std::string variable;
  Strings entries;
  Strings kept;
};
struct JoinGroups {
  Strings groups;
};
/// Lifts a service's limits on these devices.
struct AllowDevices {
  Strings paths;
};
struct Restart {};
/// Gives a container the GPU.
struct PassGpu {
  Launcher container = Launcher::docker;
  std::optional<Vendor> vendor;  ///< none if it is not known
};
/// Installs a build of the package that runs on this machine.
struct ReplaceBuild {
  std::string
      parent_variant;  ///< if set, it is what the package runs on that is replaced, by one of these
};
/// Installs the build that goes with the package that it runs on.
struct MatchParent {};
struct Reinstall {
  Strings remove;
  Strings install;
};
struct Install {
  Strings requirements;
};
struct SupplyLibraries {
  Strings sonames;
};

}  // namespace change

using Change =
    std::variant<std::monostate, change::SetVariables, change::UnsetVariables,
                 change::ExtendSearchPath, change::DropFromPath, change::JoinGroups,
                 change::AllowDevices, change::Restart, change::PassGpu, change::ReplaceBuild,
                 change::MatchParent, change::Reinstall, change::Install, change::SupplyLibraries>;

/// Those that it sets or unsets.
Strings variables_of(const Change& change);
/// The two characters at which the loader splits one of its variables.
std::string separators_of(std::string_view name);
void change_variables(const Change& change, StringMap& variables);

struct Remedy {
  Remedy();
  Remedy(std::string words, Change what);
  // Out of line, as nearly every file would otherwise compile the variant's copies.
  Remedy(const Remedy&);
  Remedy(Remedy&&) noexcept;
  Remedy& operator=(const Remedy&);
  Remedy& operator=(Remedy&&) noexcept;
  ~Remedy();

  std::string text;
  Change change;
  std::vector<Strings> commands;  ///< argument lists
  bool linux_only = false;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&change);
  }
  /// Whether its commands depend on the environment and its installer.
  bool installs() const;
  /// Equal for remedies that do the same, in whatever words.
  std::string identity() const;
};

Remedy steps(std::string text, std::vector<Strings> commands = {});
/// As `steps`, where they make no sense on another system.
Remedy linux_steps(std::string text, std::vector<Strings> commands = {});
Remedy for_linux(Remedy remedy);
Remedy set_variable(std::string text, std::string name, std::string value);
Remedy unset_variable(std::string text, std::string name);
Remedy extend_search_path(std::string text, Strings folders);
Remedy replace_build(std::string text);

}  // namespace gpuwhy
