#include "judge/launchers.h"

#include "base/escape.h"
#include "base/format.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

Fix in_shell(const Remedy& remedy) {
  Fix fix{remedy.text};
  for (const Strings& command : remedy.commands) fix.commands.push_back(shell_line(command));
  if (const auto* set = remedy.as<change::SetVariables>())
    for (const auto& [name, value] : set->values) fix.commands.push_back(export_line(name, value));
  if (const auto* unset = remedy.as<change::UnsetVariables>())
    fix.commands.push_back("unset " + shell_line(unset->names));
  // It adds to the variable as it is when the line is run, so that several fixes add up.
  if (const auto* extend = remedy.as<change::ExtendSearchPath>())
    fix.commands.push_back(export_line("LD_LIBRARY_PATH", join(extend->folders, ":")) +
                           R"("${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")");
  return fix;
}

/// Which shell it is cannot be told, so variables are put in words.
Fix in_foreign_shell(const Remedy& remedy) {
  if (const auto* unset = remedy.as<change::UnsetVariables>())
    return {strf("{} Remove {} from the environment.", remedy.text, prose_list(unset->names))};
  const auto* set = remedy.as<change::SetVariables>();
  if (!set) return in_shell(remedy);
  Fix fix{remedy.text};
  for (const auto& [name, value] : set->values) fix.text += strf(" Set {} to {}.", name, value);
  return fix;
}

Fix in_image(const Remedy& remedy) {
  Strings edits;
  if (const auto* set = remedy.as<change::SetVariables>())
    for (const auto& [name, value] : set->values) edits.push_back(strf("set {}={}", name, value));
  if (const auto* unset = remedy.as<change::UnsetVariables>())
    edits.push_back("leave out " + prose_list(unset->names));
  if (const auto* extend = remedy.as<change::ExtendSearchPath>())
    edits.push_back(strf("put {} first in LD_LIBRARY_PATH", join(extend->folders, ":")));
  if (edits.empty()) return in_shell(remedy);
  return {strf("{} In the image's ENV, or with -e when you start it, {}.", remedy.text,
               prose_list(edits))};
}

struct LauncherInfo {
  Launcher launcher;
  std::string_view container;  // its kind
  Fix (*write)(const Remedy&) = in_shell;
  std::string_view ContainerOptions::* gpu_option = nullptr;
  std::string_view pass_gpu = "Start the container with {}";
  bool needs_toolkit = false;
  std::string_view add_groups;  // empty where the user's own groups count
};

constexpr std::array kLaunchers{
    LauncherInfo{.launcher = Launcher::shell},
    LauncherInfo{.launcher = Launcher::foreign_shell, .write = in_foreign_shell},
    LauncherInfo{.launcher = Launcher::image, .write = in_image},
    LauncherInfo{.launcher = Launcher::docker,
                 .container = "docker",
                 .gpu_option = &ContainerOptions::docker,
                 .needs_toolkit = true,
                 .add_groups = "Start the container with --group-add and the number that group {} "
                               "has outside it."},
    LauncherInfo{.launcher = Launcher::podman,
                 .container = "podman",
                 .gpu_option = &ContainerOptions::podman,
                 .needs_toolkit = true,
                 .add_groups = "Start the container with --group-add keep-groups."},
    LauncherInfo{.launcher = Launcher::apptainer,
                 .container = "apptainer",
                 .gpu_option = &ContainerOptions::apptainer},
    LauncherInfo{.launcher = Launcher::kubernetes,
                 .container = "kubernetes",
                 .gpu_option = &ContainerOptions::kubernetes,
                 .pass_gpu = "Ask for the GPU in the pod's resources: limits: {}",
                 .add_groups = "Put the number that group {} has on the node in the pod's "
                               "securityContext.supplementalGroups."}};

const LauncherInfo& row_of(Launcher launcher) {
  return kLaunchers.at(static_cast<size_t>(launcher));
}

Fix pass_gpu_in(const change::PassGpu& pass) {
  const LauncherInfo& launcher = row_of(pass.container);
  const auto sentence = [&](const std::string& options) {
    return strf(fmt::runtime(launcher.pass_gpu), options);
  };
  if (const std::optional<Vendor>& vendor = pass.vendor) {
    const ContainerOptions& options = info_of(*vendor).container;
    std::string text = sentence(std::string(options.*launcher.gpu_option));
    if (launcher.needs_toolkit && !options.needs.empty())
      text += strf("; the machine needs {}", options.needs);
    return {text + "."};
  }
  Strings choices;
  for (const Vendor vendor : served_vendors())
    choices.push_back(
        strf("{} for {}", info_of(vendor).container.*launcher.gpu_option, title(vendor)));
  return {sentence(join(choices, ", or ")) + "."};
}

Fix join_groups(const Remedy& remedy, const Strings& groups, const LauncherInfo& launcher) {
  if (!launcher.add_groups.empty())
    return {strf(fmt::runtime(launcher.add_groups), prose_list(groups))};
  return {remedy.text, {shell_line({"sudo", "usermod", "-aG", join(groups, ",")}) + R"( "$USER")"}};
}

Launcher launcher_on(const Host* host) {
  if (!host) return Launcher::shell;
  if (is_windows(*host) || is_macos(*host)) return Launcher::foreign_shell;
  const Fact<std::string>& container = host->system.container;
  return container.known() ? container_launcher(container.value) : Launcher::shell;
}

/// A variable that the image does not set came with the machine, and is unset there.
bool belongs_in_image(const Remedy& remedy, const Build& build) {
  if (!build.image) return false;
  const auto* unset = remedy.as<change::UnsetVariables>();
  return !unset || std::ranges::any_of(unset->names, [&](const std::string& name) {
    return build.image_sets(name);
  });
}

}  // namespace

Launcher container_launcher(std::string_view kind) {
  for (const LauncherInfo& row : kLaunchers)
    if (row.gpu_option && row.container == kind) return row.launcher;
  return Launcher::docker;
}

Fix write_down(const Remedy& remedy, const Build* build, const Host* host) {
  if (const auto* pass = remedy.as<change::PassGpu>()) return pass_gpu_in(*pass);
  const LauncherInfo& launcher = row_of(launcher_on(host));
  if (const auto* joining = remedy.as<change::JoinGroups>())
    return join_groups(remedy, joining->groups, launcher);
  if (build && belongs_in_image(remedy, *build)) return row_of(Launcher::image).write(remedy);
  return launcher.write(remedy);
}

}  // namespace gpuwhy
