#include "judge/advice/services.h"

#include "base/escape.h"

namespace gpuwhy {
namespace {

std::string systemctl(const Launch& launch, const Strings& arguments) {
  return (launch.of_user ? "systemctl --user " : "sudo systemctl ") + shell_line(arguments);
}

/// One word of a unit file that means exactly `text`.
std::string unit_word(std::string_view text) {
  std::string word = "\"";
  for (const char c : text)
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ')
      word += strf("\\x{:02x}", static_cast<int>(c));
    else
      word.append(c == '%' ? 2 : 1, c);
  return word + "\"";
}

/// Each subject has a file of its own, which sorts after the user's, so that writing one again
/// undoes no other.
std::string drop_in(const Launch& launch, const std::string& subject, const Strings& lines) {
  const std::string file =
      strf("{}.d/zz-gpuwhy-{}.conf", launch.unit, replace_all(lower(subject), "_", "-"));
  return strf(R"(printf '%s\n' '[Service]' {} | {}install -D -m 644 /dev/stdin {})",
              shell_line(lines), launch.of_user ? "" : "sudo ",
              launch.of_user
                  ? R"("${XDG_CONFIG_HOME:-$HOME/.config}"/)" + shell_word("systemd/user/" + file)
                  : shell_word("/etc/systemd/system/" + file));
}

Fix in_drop_ins(std::string text, const Launch& launch, Strings commands) {
  commands.push_back(systemctl(launch, {"daemon-reload"}) + " && " +
                     systemctl(launch, {"restart", launch.unit}));
  return {std::move(text), std::move(commands), Place::systemd};
}

/// Every variable that the change touches, with its whole new value; nothing for one that goes.
std::map<std::string, std::optional<std::string>> new_values(const Remedy& remedy,
                                                             const Build& build) {
  StringMap variables = build.variables;
  change_variables(remedy.change, variables);
  std::map<std::string, std::optional<std::string>> values;
  for (const std::string& name : variables_of(remedy.change))
    values[name] = variables.contains(name) ? std::optional(variables[name]) : std::nullopt;
  return values;
}

Fix change_variables_of(const Remedy& remedy, const Build& build, const Launch& launch) {
  Fix fix{remedy.text};
  bool is_in_unit = false;
  Strings commands;
  for (const auto& [name, value] : new_values(remedy, build)) {
    const std::string file = lookup(launch.files_of, name);
    const std::string assignment = name + "=" + value.value_or("");
    is_in_unit |= file.starts_with("its ");
    if (file.starts_with("its --"))
      fix.add({strf("It comes from {}, so change that.", file)});
    else if (!file.empty())

      fix.add({value ? strf("{} {} in {}.", launch.unreached.contains(name) ? "Export" : "Make it",
                            shell_word(assignment), file)
                     : strf("Take {} out of {}.", name, file)});
    else if (!launch.unit.empty())
      commands.push_back(
          drop_in(launch, name,
                  {value ? "Environment=" + unit_word(assignment) : "UnsetEnvironment=" + name}));
    else if (!launch.kernel_file.empty() && value)
      fix.commands.push_back(shell_line(
          {build.python.executable.empty() ? "python3" : build.python.executable, "-c",
           R"(import json,sys; f,k,v=sys.argv[1:]; j=json.load(open(f)); j.setdefault("env",{})[k]=v; json.dump(j,open(f,"w"),indent=1))",
           launch.kernel_file, name, *value}));
    else if (!launch.kernel_file.empty())
      fix.add({strf("Take {} out of \"env\" in {}, or out of the shell that starts Jupyter.", name,
                    launch.kernel_file)});
    else if (launch.container.known())
      fix.add({value ? strf("Give the container {}.", shell_word(assignment))
                     : strf("Take {} out of the container's variables.", name),
               {},
               Place::docker});
    else
      fix.commands.push_back(value ? export_line(name, *value) : "unset " + name);
  }
  if (!commands.empty() || (is_in_unit && !launch.unit.empty()))
    return in_drop_ins(fix.text, launch, commands);
  const Fix restart = restart_of(launch);
  fix.add(restart);
  fix.place = restart.place;
  return fix;
}

}  // namespace

Fix restart_of(const Launch& launch) {
  if (!launch.unit.empty())
    return {"", {systemctl(launch, {"restart", launch.unit})}, Place::systemd};
  if (launch.container.known()) return {"Then create the container again.", {}, Place::docker};
  return {launch.kernel_file.empty() ? "Then start it again."
                                     : "Then shut the kernel down, and start it again."};
}

std::optional<Fix> fix_for_launch(const Remedy& remedy, const Build& build) {
  if (!build.launch) return std::nullopt;
  const Launch& launch = *build.launch;
  if (!variables_of(remedy.change).empty()) return change_variables_of(remedy, build, launch);
  if (remedy.as<change::Restart>()) {
    if (!launch.unit.empty()) return in_drop_ins(remedy.text, launch, {});
    Fix fix{remedy.text};
    fix.add(restart_of(launch));
    return fix;
  }
  if (const auto* allow = remedy.as<change::AllowDevices>()) {
    Strings lines;
    if (launch.limits.private_devices) lines.emplace_back("PrivateDevices=no");
    for (const std::string& path : allow->paths) lines.push_back(strf("DeviceAllow={} rw", path));
    return in_drop_ins(remedy.text, launch, {drop_in(launch, "devices", lines)});
  }
  const auto* joining = remedy.as<change::JoinGroups>();
  if (!joining || launch.user.empty() || launch.container.known()) return std::nullopt;
  const std::string text =
      strf("Add user {} to group {}.", launch.user, prose_list(joining->groups));
  if (!launch.unit.empty() && !launch.of_user && !launch.user_is_listed)
    return in_drop_ins(
        text, launch,
        {drop_in(launch, "groups", {"SupplementaryGroups=" + join(joining->groups, " ")})});
  Fix fix{text,
          {shell_line({"sudo", "usermod", "-aG", join(joining->groups, ","), launch.user})},
          Place::system};
  fix.add(launch.unit.empty() || launch.of_user ? Fix{"Then start it again, from a new login."}
                                                : restart_of(launch));
  return fix;
}

}  // namespace gpuwhy
