#include "judge/advice/launchers.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/path.h"
#include "judge/advice/powershell_fixes.h"
#include "judge/advice/project_fixes.h"
#include "judge/advice/services.h"
#include "model/variable_lines.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

struct LauncherInfo;
using Write = Fix (*)(const Remedy&, const Setting&, const LauncherInfo&);

struct LauncherInfo {
  Launcher launcher;
  Write set_variables;
  Place place = Place::shell;
  std::string_view container;  // its kind
  std::string_view ContainerOptions::* gpu_option = nullptr;
  std::string_view pass_gpu = "Start the container with {}";
  bool needs_toolkit = false;
  std::string_view add_groups;       // empty where the user's own groups count
  std::string_view variable_option;  // empty where it has none
};

Fix as_it_stands(const Remedy& remedy) {
  Fix fix{remedy.text};
  for (const Strings& command : remedy.commands) {
    fix.commands.push_back(shell_line(command));
    if (command[0] == "sudo") fix.place = Place::system;
  }
  return fix;
}

Fix in_shell(const Remedy& remedy, const Setting& setting, const LauncherInfo& /*launcher*/) {
  Fix fix{remedy.text, lines_for_now(remedy.change)};
  if (!setting.host) return fix;
  const bool removes = remedy.as<change::UnsetVariables>() || remedy.as<change::DropFromPath>();
  const Activation activation = setting.build ? setting.build->python.activation : Activation();
  if (std::ranges::any_of(variables_of(remedy.change),
                          [&](const std::string& name) { return activation.sets.contains(name); }))
    fix.add(
        {"The environment's activation script sets it for every machine, so take it out there."});
  else if (removes)
    fix.add({"Do so too wherever it is set, such as in ~/.bashrc."});
  else if (setting.host->scheduler.empty())
    fix.add({"The export lasts for this shell, so also put it in whatever starts the program."});
  else
    fix.add({"Put the export in the job's script."});
  return fix;
}

/// Which shell it is cannot be told, so variables are put in words.
Fix in_foreign_shell(const Remedy& remedy, const Setting& /*setting*/,
                     const LauncherInfo& /*launcher*/) {
  Fix fix{remedy.text};
  if (const auto* unset = remedy.as<change::UnsetVariables>())
    fix.add({strf("Remove {} from the environment.", prose_list(unset->names))});
  if (const auto* set = remedy.as<change::SetVariables>())
    for (const auto& [name, value] : set->values) fix.add({strf("Set {} to {}.", name, value)});
  return fix;
}

Fix in_activation(const Remedy& remedy, const Setting& setting, const LauncherInfo& launcher) {
  const PythonEnvironment& python = setting.build->python;
  const std::string line = line_for_later(remedy.change);
  const std::string script = shell_word(python.activation.script);
  Fix fix{remedy.text, {". " + script}, launcher.place};
  if (has(python.activation.lines, line)) {
    fix.add({"Activating the environment does that, and it has not been done in this shell."});
    return fix;
  }
  // The script may not end in a newline.
  std::string adding = strf(R"(printf '\n%s\n' {} >> {} && )", shell_word(line), script);
  if (python.installer == Installer::conda)
    adding.insert(0, shell_line({"mkdir", "-p", parent_of(python.activation.script)}) + " && ");
  fix.commands[0].insert(0, adding);
  fix.add(
      {python.project
           ? "This is kept in the environment's activation script, so activate it even for uv run."
           : "This is kept in the environment's activation script."});
  return fix;
}

/// "-e NAME=VALUE" for each variable, with its whole value.
Strings variable_options(const Remedy& remedy, const Setting& setting, std::string_view option) {
  StringMap variables = setting.build ? setting.build->variables : StringMap();
  change_variables(remedy.change, variables);
  Strings options;
  for (const std::string& name : variables_of(remedy.change))
    append(options, Strings{std::string(option), name + "=" + lookup(variables, name)});
  return options;
}

Fix in_image(const Remedy& remedy, const Setting& setting, const LauncherInfo& launcher) {
  Fix fix{.text = remedy.text, .place = launcher.place};
  if (setting.build->image.value_or(Image()).for_apptainer) {
    fix.place = Place::apptainer;
    fix.add({remedy.as<change::UnsetVariables>()
                 ? "Leave it out of %environment in the image's definition."
                 : strf("Add {} to the apptainer line, or set it in %environment of the image's "
                        "definition.",
                        shell_line(variable_options(remedy, setting, "--env")))});
    return fix;
  }
  if (const auto* unset = remedy.as<change::UnsetVariables>()) {
    fix.add({strf("Leave {} out of the image's ENV.", prose_list(unset->names))});
    return fix;
  }
  const Strings options = variable_options(remedy, setting, launcher.variable_option);
  const std::string reference = setting.build->image.value_or(Image()).reference;
  if (reference.empty()) {
    fix.add({strf("Add {} to the docker run line, or set it in the image's ENV.",
                  shell_line(options))});
    return fix;
  }
  Strings command{"docker", "run"};
  for (const Vendor vendor : served_vendors())
    if (setting.host && setting.host->has_gpu(vendor) &&
        (info_of(vendor).usual || std::ranges::none_of(setting.host->gpus, [](const Gpu& gpu) {
           return info_of(gpu.vendor).usual;
         })))
      append(command, words(info_of(vendor).container.docker));
  append(command, options);
  command.push_back(reference);
  fix.add({"Add that to your docker run line, as here, or set it in the image's ENV.",
           {shell_line(command)}});
  return fix;
}

/// The commands mend the container that is running, and the words the next one.
Fix in_container(const Remedy& remedy, const Setting& setting, const LauncherInfo& launcher) {
  if (remedy.as<change::UnsetVariables>() || launcher.variable_option.empty())
    return in_shell(remedy, setting, launcher);
  Fix fix{remedy.text, lines_for_now(remedy.change), launcher.place};
  fix.add({strf("To make it last, start the container with {}.",
                shell_line(variable_options(remedy, setting, launcher.variable_option)))});
  return fix;
}

constexpr std::array kLaunchers{
    LauncherInfo{Launcher::shell, in_shell},
    LauncherInfo{Launcher::foreign_shell, in_foreign_shell},
    LauncherInfo{Launcher::activation, in_activation, Place::environment},
    LauncherInfo{.launcher = Launcher::image,
                 .set_variables = in_image,
                 .place = Place::docker,
                 .variable_option = "-e"},
    LauncherInfo{.launcher = Launcher::docker,
                 .set_variables = in_container,
                 .place = Place::docker,
                 .container = "docker",
                 .gpu_option = &ContainerOptions::docker,
                 .pass_gpu = "Add {} to the container's docker run line",
                 .needs_toolkit = true,
                 .add_groups = "Start the container with --group-add and the number that group {} "
                               "has outside it.",
                 .variable_option = "-e"},
    LauncherInfo{.launcher = Launcher::podman,
                 .set_variables = in_container,
                 .place = Place::docker,
                 .container = "podman",
                 .gpu_option = &ContainerOptions::podman,
                 .needs_toolkit = true,
                 .add_groups = "Start the container with --group-add keep-groups.",
                 .variable_option = "-e"},
    LauncherInfo{.launcher = Launcher::apptainer,
                 .set_variables = in_container,
                 .place = Place::apptainer,
                 .container = "apptainer",
                 .gpu_option = &ContainerOptions::apptainer,
                 .variable_option = "--env"},
    LauncherInfo{.launcher = Launcher::kubernetes,
                 .set_variables = in_container,
                 .place = Place::docker,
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
    return {text + ".", {}, launcher.place};
  }
  Strings choices;
  for (const Vendor vendor : usual_vendors())
    choices.push_back(
        strf("{} for {}", info_of(vendor).container.*launcher.gpu_option, title(vendor)));
  return {sentence(join(choices, ", or ")) + ".", {}, launcher.place};
}

Fix join_groups(const Remedy& remedy, const Strings& groups, const LauncherInfo& launcher) {
  if (!launcher.add_groups.empty())
    return {strf(fmt::runtime(launcher.add_groups), prose_list(groups)), {}, launcher.place};
  return {remedy.text,
          {shell_line({"sudo", "usermod", "-aG", join(groups, ",")}) + R"( "$USER")"},
          Place::system};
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

/// A mask that someone set, or one that suits only this machine, is not for every later job.
bool belongs_in_activation(const Remedy& remedy, const Setting& setting) {
  const Activation& activation = setting.build->python.activation;
  if (activation.script.empty()) return false;
  const bool is_shared =
      setting.one_of_several || (setting.host && !setting.host->scheduler.empty());
  return std::ranges::none_of(variables_of(remedy.change), [&](const std::string& name) {
    const bool lifts_mask = remedy.as<change::UnsetVariables>() &&
                            !activation.sets.contains(name) &&
                            (name.ends_with("VISIBLE_DEVICES") || name == "GPU_DEVICE_ORDINAL");
    return lifts_mask || (is_shared && is_device_variable(name));
  });
}

Launcher launcher_for_variables(const Remedy& remedy, const Setting& setting) {
  const Launcher own = launcher_on(setting.host);
  if (own == Launcher::foreign_shell) return own;
  if (setting.build && belongs_in_image(remedy, *setting.build)) return Launcher::image;
  if (setting.build && belongs_in_activation(remedy, setting)) return Launcher::activation;
  return setting.host && may_be_any_system(*setting.host) && !remedy.linux_only &&
                 own == Launcher::shell
             ? Launcher::foreign_shell
             : own;
}

}  // namespace

bool takes_powershell(const Setting& setting) {
  // A text does not show which of Windows' shells it came from.
  if (setting.host && setting.host->pasted)
    return setting.build && setting.build->os == Os::windows &&
           info_of(setting.build->kind).seen <= Seen::packed;
  return setting.build ? setting.build->os == Os::windows
                       : setting.host && is_windows(*setting.host);
}

Launcher container_launcher(std::string_view kind) {
  for (const LauncherInfo& row : kLaunchers)
    if (row.gpu_option && row.container == kind) return row.launcher;
  return Launcher::docker;
}

Fix write_down(const Remedy& remedy, const Setting& setting) {
  if (auto fix = setting.build ? fix_in_service(remedy, *setting.build) : std::nullopt) return *fix;
  if (takes_powershell(setting)) return in_powershell(remedy, setting.build);
  if (auto fix = setting.build ? fix_for_launch(remedy, *setting.build) : std::nullopt) return *fix;
  if (setting.build && setting.build->launch && setting.build->launch->container.known())
    if (const auto* joining = remedy.as<change::JoinGroups>())
      return join_groups(remedy, joining->groups,
                         row_of(container_launcher(setting.build->launch->container.value)));
  if (const auto* pass = remedy.as<change::PassGpu>()) return pass_gpu_in(*pass);
  if (const auto* joining = remedy.as<change::JoinGroups>())
    return join_groups(remedy, joining->groups, row_of(launcher_on(setting.host)));
  if (variables_of(remedy.change).empty()) return as_it_stands(remedy);
  const LauncherInfo& launcher = row_of(launcher_for_variables(remedy, setting));
  return launcher.set_variables(remedy, setting, launcher);
}

}  // namespace gpuwhy
