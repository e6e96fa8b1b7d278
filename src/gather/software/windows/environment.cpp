#include "base/path.h"
#include "base/version.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

StringMap venv_config(const Tree& tree, const std::string& prefix) {
  return parse_pairs(tree.text(prefix + "/pyvenv.cfg"), '=');
}

std::string site_folder_in(const Tree& tree, const std::string& prefix) {
  return entry_named(tree, entry_named(tree, prefix, "Lib"), "site-packages");
}

/// A venv's own python.exe only starts the one that it was made from.
std::string home_of(const Tree& tree, const std::string& prefix, const StringMap& variables) {
  const std::string home = lookup(venv_config(tree, prefix), "home");
  return home.empty() ? prefix : view_of_windows(tree, variables).local(tree, home);
}

void add_windows_site(const Tree& tree, const std::string& folder, const WindowsView& view,
                      Strings& search_path) {
  if (folder.empty() || !tree.is_folder(folder)) return;
  add_once(search_path, tree.tidy(folder));
  for (const std::string& file : tree.glob(folder, "*.pth"))
    for (const std::string& line : words(tree.text(file), "\r\n"))
      if (const std::string other = view.local(tree, line); !other.empty() && tree.is_folder(other))
        add_once(search_path, other);
}

Environment windows_prefix(const Tree& tree, const std::string& prefix,
                           const std::string& executable, const StringMap& variables) {
  Environment environment{TargetKind::python, {prefix, executable}, Os::windows};
  PythonEnvironment& python = environment.python;
  const StringMap config = venv_config(tree, prefix);
  const WindowsView view = view_of_windows(tree, variables);
  for (const char* key : {"version_info", "version"})
    if (const Version version(lookup(config, key)); !version.empty())
      python.version.fill(version.head(2), prefix + "/pyvenv.cfg");
  for (const std::string& dll : tree.glob(prefix, "python3[0-9]*.dll"))
    python.version.fill("3." + std::string(before(base_name(dll).substr(7), ".")), dll);
  python.embedded = !tree.glob(prefix, "python3*._pth").empty();
  python.installer = config.contains("uv") ? Installer::uv : Installer::pip;
  if (!config.empty()) {
    environment.kind = TargetKind::venv;
  } else if (tree.is_folder(prefix + "/conda-meta")) {
    environment.kind = TargetKind::conda;
    python.installer = Installer::conda;
  }
  if (const std::string roaming = view.local(tree, lookup(variables, "APPDATA"));
      config.empty() && !python.embedded && !roaming.empty())
    add_windows_site(tree,
                     strf("{}/Python/Python{}/site-packages", roaming,
                          replace_all(python.version.value, ".", "")),
                     view, python.search_path);
  add_windows_site(tree, site_folder_in(tree, prefix), view, python.search_path);
  if (lower(lookup(config, "include-system-site-packages")) == "true")
    add_windows_site(tree, site_folder_in(tree, home_of(tree, prefix, variables)), view,
                     python.search_path);
  return environment;
}

}  // namespace

std::optional<Environment> find_windows_environment(const Tree& tree, const std::string& path,
                                                    const StringMap& variables) {
  const std::string name = lower(base_name(path));
  std::string prefix = path;
  if (one_of(name, {"python.exe", "pythonw.exe"})) prefix = parent_of(path);
  if (name == "site-packages") prefix = parent_of(parent_of(path));
  if (lower(base_name(prefix)) == "scripts") prefix = parent_of(prefix);
  const std::string executable =
      prefix + (tree.is_file(prefix + "/pyvenv.cfg") ? "/Scripts/python.exe" : "/python.exe");
  if (tree.is_file(executable)) return windows_prefix(tree, prefix, executable, variables);
  const Strings records = tree.glob(path, "*.dist-info/WHEEL");
  const auto is_for = [&](const char* platform) {
    return std::ranges::any_of(
        records, [&](const std::string& record) { return contains(tree.text(record), platform); });
  };
  if (is_for("linux") || !is_for("-win_") ||
      tree.glob(path, "*/*.[pd][yl][dl]").size() + tree.glob(path, "*/*/*.pyd").size() == 0)
    return std::nullopt;
  Environment environment{.kind = TargetKind::site_packages, .os = Os::windows};
  environment.python.installer = Installer::pip;
  environment.python.search_path = {path};
  return environment;
}

Build read_windows_environment(const SurveyOptions& options, const Environment& environment) {
  Build build{.kind = environment.kind, .os = Os::windows, .python = environment.python};
  const std::string& prefix = build.python.prefix;
  const std::string program = entry_named(
      options.tree, prefix.empty() ? "" : home_of(options.tree, prefix, options.variables),
      "python.exe");
  Survey survey(options, build, os_of_file(options.tree, program) == Os::windows ? program : "",
                options.uninstalled ? options.cpu : "x86_64");
  for (const auto read : {read_torch, read_torch_companions, read_bitsandbytes, read_onnxruntime,
                          read_ctranslate2, read_jax, read_tensorflow, read_cupy, read_llama_cpp,
                          read_openvino, read_other_packages, read_rest_of_wheels})
    read(survey);
  survey.finish();
  return build;
}

void prepare_windows_process(Survey& survey) {
  const Tree& tree = survey.tree;
  const WindowsView& view = survey.loader.windows = view_of_windows(tree, survey.all_variables());
  survey.build.drives = view.drives;
  // The rest are Linux's.
  std::erase_if(survey.build.variables, [](const auto& entry) {
    return !is_application_variable(entry.first) && !entry.first.starts_with("BNB_");
  });
  DllFolders& folders = survey.started.dll_folders();
  const PythonEnvironment& python = survey.build.python;
  if (const std::string home =
          python.prefix.empty() ? "" : home_of(tree, python.prefix, survey.all_variables());
      !home.empty() && tree.is_folder(home + "/conda-meta")) {
    folders.added.push_back(home + "/Library/bin");
    if (home == python.prefix) folders.on_path = {home, home + "/Library/bin"};
  }
  // What an earlier fix has left.
  for (const std::string& file : survey.site.glob(kWindowsFixFile))
    for (const std::string& line : words(tree.text(file), "\r\n"))
      for (const std::string& written :
           words(before(after(after(line, "[sitedir]"), "["), "]))"), "\"")) {
        if (written == ", ") continue;
        const std::string folder = contains(written, ":")
                                       ? view.local(tree, written)
                                       : tree.tidy(path_join(parent_of(file), written));
        folders.added.push_back(folder);
        folders.on_path.insert(folders.on_path.begin(), folder);
      }
}

}  // namespace gpuwhy
