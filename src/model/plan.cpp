#include "model/plan.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/path.h"
#include "model/powershell.h"

namespace gpuwhy {
namespace {

/// A TOML string inside the text of a sed command.
std::string string_for_sed(std::string_view text) {
  const std::string toml = replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
  return "\"" + replace_all(replace_all(replace_all(toml, "\\", "\\\\"), "/", "\\/"), "&", "\\&") +
         "\"";
}

std::string exclusion_script(const UvProject& project, const Strings& names) {
  Strings entries;
  for (const std::string& name : names)
    entries.push_back(
        string_for_sed(name + (project.can_exclude ? "" : R"(; sys_platform == "never")")));
  const char* key = project.can_exclude ? "exclude-dependencies" : "override-dependencies";
  const std::string list = join(entries, ", ");
  if (project.has_exclusions) return strf(R"(s/\n\s*{}\s*=\s*\[/&{}, /)", key, list);
  return strf(R"(/\n\s*{0}/!s/{1}\n{0} = [{2}]{3}/)", key,
              project.has_settings ? R"((^|\n)\s*\[ *tool.uv *\][^\n]*/&)" : R"($/\n[tool.uv])",
              list, project.has_settings ? "" : R"(\n)");
}

std::string index_script(const std::string& url) {
  return strf(R"(/name = {0}/!s/$/\n[[tool.uv.index]]\nname = {0}\nurl = {1}\nexplicit = true\n/)",
              string_for_sed(index_name(url)), string_for_sed(url));
}

/// One with an index only edits the file: in the command's own resolution, that index would supply
/// every package, and the project may not resolve until all the steps are in.
Strings add_command(const UvProject& project, const InstallStep& step, bool installs) {
  Strings command{"uv", "add", "--project", project.folder};
  if (step.index.empty() && !installs) command.emplace_back("--no-sync");
  if (step.index.empty()) return command;
  append(command, Strings{"--frozen", "--index", index_name(step.index) + "=" + step.index});
  // uv ties the packages to the index only if it is given no other.
  for (const std::string& name : project.index_variables)
    command.insert(command.begin(), {"-u", name});
  if (!project.index_variables.empty()) command.insert(command.begin(), "env");
  return command;
}

bool changes_project(const InstallStep& step) {
  return !step.as_recorded && !step.requirements.empty();
}

}  // namespace

std::string index_name(const std::string& url) {
  for (const Profile& profile : all_profiles())
    if (const std::string& site = profile.publishing.index_name;
        !site.empty() && contains(url, site))
      return site + "-" + join(words(base_name(trim(url, "/")), "."), "-");
  return join(words(after(url, "://"), "/.:"), "-");
}

Strings installer_command(const Changes& changes, const std::string& verb) {
  if (changes.installer == Installer::uv) {
    Strings command{"uv", "pip", verb};
    if (!changes.python.empty()) append(command, Strings{"--python", changes.python});
    return command;
  }
  Strings command =
      changes.python.empty() ? Strings{"pip", verb} : Strings{changes.python, "-m", "pip", verb};
  if (changes.embedded) command.insert(command.begin() + 1, "-s");
  if (verb == "uninstall") command.emplace_back("-y");
  return command;
}

std::vector<Strings> project_edits(const Changes& changes) {
  if (!changes.project) return {};
  const UvProject& project = *changes.project;
  Strings scripts;
  if (!changes.exclude.empty()) scripts.push_back(exclusion_script(project, changes.exclude));
  // Unless it is explicit, an index also supplies its own old copies of NumPy and the like. ROCm
  // builds depend on packages that only theirs has.
  for (const InstallStep& step : changes.steps)
    if (changes_project(step) && !step.index.empty() && !contains(step.index, "rocm") &&
        !has(project.indexes, index_name(step.index)))
      add_once(scripts, index_script(step.index));
  std::vector<Strings> commands;
  // Each script sees the whole file, so that running it again adds no second table or key.
  for (const std::string& script : scripts)
    commands.push_back({"sed", "-zEi", script, path_join(project.folder, "pyproject.toml")});
  return commands;
}

std::vector<Strings> commands_for(const Changes& changes) {
  std::vector<Strings> commands = project_edits(changes);
  const auto add = [&](Strings command, const Strings& operands) {
    if (operands.empty()) return;
    append(command, operands);
    commands.push_back(std::move(command));
  };
  if (!changes.new_venv.empty())
    commands.push_back(
        changes.installer == Installer::uv
            ? Strings{"uv", "venv", "--python", changes.base_python, changes.new_venv}
            : Strings{changes.base_python, "-m", "venv", changes.new_venv});
  add({changes.conda_program, "remove", "-y", "-p", changes.conda_prefix}, changes.conda_remove);
  Strings conda{changes.conda_program, "install", "-y",         "-p",
                changes.conda_prefix,  "-c",      "conda-forge"};
  if (!changes.conda_cuda.empty() && changes.os != Os::windows)
    conda.insert(conda.begin(), {"env", "CONDA_OVERRIDE_CUDA=" + changes.conda_cuda});
  add(conda, changes.conda_install);
  if (!changes.files) add(installer_command(changes, "uninstall"), changes.remove);
  bool unsynced = false;
  for (const InstallStep& step : changes.steps) {
    add(installer_command(changes, "uninstall"), step.remove_first);
    Strings command = installer_command(changes, "install");
    // Never --extra-index-url: PyPI has placeholders under some of the names that vendors use.
    if (!step.index.empty()) append(command, Strings{"--index-url", step.index});
    if (changes.project && (changes_project(step) || changes.files)) {
      command = add_command(*changes.project, step, !changes.files);
      unsynced = !step.index.empty();
    }
    add(command, step.requirements);
  }
  if (unsynced)
    add(changes.files ? Strings{"uv", "lock", "--project"}
                      : Strings{"uv", "sync", "--inexact", "--project"},
        {changes.project.value_or(UvProject()).folder});
  return commands;
}

Strings lines_for(const Changes& changes) {
  Strings lines;
  if (changes.os == Os::windows && !changes.conda_cuda.empty())
    lines.push_back("$env:CONDA_OVERRIDE_CUDA = " + powershell_string(changes.conda_cuda));
  for (const Strings& command : commands_for(changes))
    lines.push_back(changes.os == Os::windows ? powershell_line(command, changes.drives)
                                              : shell_line(command));
  return lines;
}

Strings shell_commands(const Plan& plan) {
  Strings lines = lines_for(plan.changes);
  append(lines, plan.settings);
  return lines;
}

std::vector<Change> variable_changes(const Plan& plan) {
  std::vector<Change> changes;
  if (!plan.env.empty())
    changes.emplace_back(change::SetVariables{{plan.env.begin(), plan.env.end()}});
  if (!plan.search_folders.empty())
    changes.emplace_back(change::ExtendSearchPath{plan.search_folders});
  return changes;
}

}  // namespace gpuwhy
