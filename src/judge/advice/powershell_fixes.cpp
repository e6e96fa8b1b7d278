#include "judge/advice/powershell_fixes.h"

#include "base/path.h"
#include "model/powershell.h"

namespace gpuwhy {
namespace {

/// A line that Python runs as it starts, so that it holds whatever starts that. Some packages
/// search PATH, and others only the folders that were added. Add-Content's encoding differs between
/// versions of PowerShell, so the line has to be ASCII.
std::optional<std::string> start_up_line(const Strings& folders, const std::string& site,
                                         const StringMap& drives) {
  Strings written;
  for (const std::string& folder : folders)
    written.push_back(is_under(folder, site)
                          ? folder.substr(site.size() + 1)
                          : replace_all(windows_spelling(folder, drives), "\\", "/"));
  if (std::ranges::any_of(join(written, ""), [](char c) { return c < ' ' || c > '~' || c == '"'; }))
    return std::nullopt;
  return strf(
      R"(import os; [(os.add_dll_directory(d), os.environ.update(PATH=d + ";" + os.getenv("PATH", ""))) )"
      R"(for d in map(os.path.abspath, map(os.path.join, [sitedir] * {}, ["{}"])) if os.path.isdir(d)])",
      written.size(), join(written, R"(", ")"));
}

void add_dll_folders(const Strings& folders, const Build* build, Fix& fix) {
  const StringMap drives = build ? build->drives : StringMap();
  const Strings sites = build ? build->python.search_path : Strings();
  const auto own = std::ranges::find_if(
      sites, [&](const std::string& site) { return is_under(site, build->python.prefix); });
  if (const auto line = own == sites.end() ? std::nullopt : start_up_line(folders, *own, drives)) {
    fix.add(
        {strf("This is kept in the environment, as {}.", kWindowsFixFile),
         {powershell_line({"Add-Content", "-LiteralPath", path_join(*own, kWindowsFixFile), *line},
                          drives)}});
    fix.place = Place::environment;
    return;
  }
  std::string start;
  for (const std::string& folder : folders) start += windows_spelling(folder, drives) + ";";
  fix.add({"That lasts for this window; System Properties can keep it.",
           {strf("$env:PATH = {} + $env:PATH", powershell_string(start))}});
}

}  // namespace

void name_the_shell(Fix& fix) {
  const auto suits_cmd = [](const std::string& command) {
    return !contains(command, "'") && !contains(command, "$");
  };
  if (!std::ranges::all_of(fix.commands, suits_cmd)) fix.add({"Use PowerShell."});
}

Fix in_powershell(const Remedy& remedy, const Build* build) {
  Fix fix{replace_all(remedy.text, "LD_LIBRARY_PATH", "PATH"), {}, Place::powershell};
  for (const Strings& command : remedy.commands)
    fix.commands.push_back(powershell_line(command, build ? build->drives : StringMap()));
  if (const auto* extend = remedy.as<change::ExtendSearchPath>())
    add_dll_folders(extend->folders, build, fix);
  if (const auto* set = remedy.as<change::SetVariables>()) {
    for (const auto& [name, value] : set->values)
      fix.commands.push_back(strf("$env:{} = {}", name, powershell_string(value)));
    fix.add(
        {"That lasts for this window. For an application that starts by itself, set it in System "
         "Properties, then quit it and start it again."});
  }
  if (const auto* unset = remedy.as<change::UnsetVariables>()) {
    for (const std::string& name : unset->names)
      fix.commands.push_back(strf("$env:{} = $null", name));
    fix.add({"Do so too wherever it is set, such as in System Properties."});
  }
  return fix;
}

}  // namespace gpuwhy
