#include "gather/software/upkeep.h"

#include <re2/re2.h>
#include "base/format.h"
#include "base/path.h"
#include "base/version.h"
#include "model/variable_lines.h"

namespace gpuwhy {
namespace {

bool bears_on_gpus(const std::string& name) {
  return is_device_variable(name) || (is_loader_variable(name) && !name.starts_with("PYTHON"));
}

StringMap read_activation(const Tree& tree, Environment& environment, StringMap variables,
                          bool named_whole) {
  const bool is_conda = environment.kind == TargetKind::conda;
  const std::string& prefix = environment.python.prefix;
  const std::string marker = is_conda ? "CONDA_PREFIX" : "VIRTUAL_ENV";
  const Strings scripts =
      tree.glob(prefix, is_conda ? "etc/conda/activate.d/*.sh" : "bin/activate");
  Activation& activation = environment.python.activation;
  if (tree.may_use(is_conda ? prefix : prefix + "/bin") && (is_conda || !scripts.empty()))
    activation.script = is_conda ? prefix + "/etc/conda/activate.d/zz-gpuwhy.sh" : scripts[0];

  const bool is_active =
      variables.contains(marker) &&
      tree.real_path(variables[marker]).value_or("") == tree.real_path(prefix).value_or(prefix);
  StringMap start = variables;
  start[marker] = prefix;
  VariableScript script(std::move(start));
  Strings changed;
  for (const std::string& path : scripts)
    for (const std::string& line : unconditional_lines(tree.text(path)))
      for (const std::string& name : script.follow(line)) {
        if (!bears_on_gpus(name)) continue;
        add_once(changed, name);
        const bool builds_on_it = line.find(name) != line.rfind(name);
        if (!builds_on_it)
          std::erase_if(activation.lines,
                        [&](const std::string& earlier) { return contains(earlier, name); });
        add_once(activation.lines, line);
      }
  std::erase_if(changed, [&](const std::string& name) { return script.is_untold(name); });
  if (!is_active && !named_whole) return variables;

  activation.assumed = !is_active && !changed.empty();
  for (const std::string& name : changed) {
    const bool is_set = script.variables().contains(name);
    const std::string value = lookup(script.variables(), name);
    if (is_device_variable(name) && is_set) activation.sets[name] = value;
    if (is_device_variable(name) && !is_set) activation.unsets.push_back(name);
    if (is_active) continue;
    variables[name] = value;
    if (!is_set) variables.erase(name);
  }
  return variables;
}

/// The one that last changed the environment, unless only another can be started.
std::string find_conda_program(const Tree& tree, const std::string& prefix,
                               const StringMap& variables) {
  Strings names{"conda", "mamba", "micromamba"};
  const std::string history = tree.text(prefix + "/conda-meta/history");
  if (const size_t last = history.rfind("# cmd: "); last != std::string::npos)
    if (const std::string used = base_name(before(after(history.substr(last), ": "), " "));
        has(names, used))
      names.insert(names.begin(), used);
  for (const std::string& name : names) {
    for (const std::string& folder : words(lookup(variables, "PATH"), ":"))
      if (tree.is_file(path_join(folder, name))) return name;
    for (const char* variable : {"CONDA_EXE", "MAMBA_EXE"})
      if (std::string path = lookup(variables, variable); base_name(path) == name) return path;
  }
  return names[0];
}

std::optional<UvProject> read_uv_project(const Tree& tree, const std::string& prefix,
                                         const StringMap& variables) {
  const std::string folder = parent_of(prefix);
  if (base_name(prefix) != ".venv" || !tree.is_file(folder + "/uv.lock")) return {};
  return uv_project_of(folder, tree.text(folder + "/pyproject.toml"),
                       lookup(parse_pairs(tree.text(prefix + "/pyvenv.cfg"), '='), "uv"),
                       variables);
}

}  // namespace

// The edits are made line by line, so the file is read in the same way.
UvProject uv_project_of(std::string folder, std::string_view text, std::string_view uv_version,
                        const StringMap& variables) {
  UvProject project{std::move(folder)};
  const Version uv(uv_version);
  project.can_exclude = uv.empty() || uv >= Version("0.9.8");
  const char* list = project.can_exclude ? "exclude-dependencies" : "override-dependencies";
  Strings tables{""};
  for (const std::string& line : words(text, "\r\n")) {
    const std::string bare = join(words(before(line, "#")), "");
    const std::string_view key = before(bare, "=");
    if (RE2::FullMatch(bare, R"(\[\[?[\w.'"-]+\]\]?)")) tables.push_back(bare);
    const std::string path = strf("{}.{}", trim(tables.back(), "[]"), key);
    project.has_exclusions |= tables.back() == "[tool.uv]" && key == list;
    if (tables.back() == "[[tool.uv.index]]" && key == "name")
      project.indexes.emplace_back(trim(after(bare, "="), "\"'"));
    if (starts_with_any(path, {"tool.uv.sources"}) &&
        RE2::PartialMatch(bare, R"(\b(marker|extra|group)=)"))
      project.obstacle =
          "it has sources for each platform, extra or group, which uv add would drop";
    const bool is_key = contains(bare, "=") && !tables.back().starts_with("[tool.uv");
    if ((is_key && RE2::PartialMatch(path, R"(^\.?tool($|\.uv\b))")) ||
        (tables.back() == "[tool.uv]" && key == "index") ||
        RE2::PartialMatch(tables.back(), R"(^\[+(['"]tool|tool\.['"]uv))"))
      project.obstacle = "it gives uv's settings in inline tables, or with dotted or quoted keys";
  }
  if (!has(tables, "[project]"))
    project.obstacle = "it is a workspace's, with no project of its own";
  for (const char* name : {"UV_INDEX", "UV_DEFAULT_INDEX"})
    if (variables.contains(name)) project.index_variables.emplace_back(name);
  project.has_settings = has(tables, "[tool.uv]");
  return project;
}

StringMap read_upkeep(const Tree& tree, Environment& environment, const StringMap& variables,
                      bool named_whole) {
  PythonEnvironment& python = environment.python;
  if (environment.os == Os::windows) {
    if (tree.is_file(parent_of(python.prefix) + "/uv.lock"))
      python.project =
          UvProject{.folder = parent_of(python.prefix), .obstacle = "Windows has no sed"};
    return variables;
  }
  if (environment.kind == TargetKind::conda)
    python.conda_program = find_conda_program(tree, python.prefix, variables);
  else if (environment.kind == TargetKind::venv)
    python.project = read_uv_project(tree, python.prefix, variables);
  else
    return variables;
  return read_activation(tree, environment, variables, named_whole);
}

}  // namespace gpuwhy
