#include "gather/software/environment.h"

#include "base/path.h"
#include "base/version.h"
#include "formats/elf.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

bool is_python_name(const std::string& name) {
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.t", 6) == std::string::npos;
}

bool is_elf(const Tree& tree, const std::string& path) {
  const auto file = tree.open(path);
  return file && identify_elf(**file);
}

/// "3.13t" of python3.13t.
std::string version_in_name(const std::string& path) {
  const std::string name = base_name(path);
  return is_python_name(name) && contains(name, ".") ? name.substr(6) : "";
}

std::string executable_in(const Tree& tree, const std::string& prefix) {
  for (const char* pattern : {"bin/python", "bin/python3", "bin/python3.[0-9]*"})
    for (const std::string& path : tree.glob(prefix, pattern))
      if (is_python_name(base_name(path))) return path;
  return {};
}

void read_version(const Tree& tree, const StringMap& config, PythonEnvironment& python) {
  const std::string real = tree.real_path(python.executable).value_or("");
  if (const std::string version = version_in_name(real); !version.empty())
    python.version.set(version, real);
  for (const char* key : {"version_info", "version"})
    if (const Version version(lookup(config, key)); !version.empty())
      python.version.fill(version.head(2), python.prefix + "/pyvenv.cfg");
  // A free-threaded Python may go by the plain name, and only its folder shows what it is.
  if (const std::string folder = strf("{}/lib/python{}", python.prefix, python.version.value);
      tree.is_folder(folder + "t/site-packages") && !tree.is_folder(folder + "/site-packages"))
    python.version.set(python.version.value + "t", folder + "t");
  Strings folders = tree.glob(python.prefix, "lib/python[23].*");
  std::erase_if(folders, [&](const std::string& folder) {
    return tree.read_link(folder).has_value();
  });  // conda's python3.1
  if (folders.size() == 1) python.version.fill(version_in_name(folders[0]), folders[0]);
}

/// Where site.py looks under one prefix, with Debian's and Fedora's additions.
Strings site_folders(const Tree& tree, const std::string& prefix, const std::string& version,
                     bool with_local) {
  const std::string python = "python" + (version.empty() ? "3*" : version);
  Strings folders;
  if (with_local) folders = tree.glob(prefix, strf("local/lib*/{}/*-packages", python));
  append(folders, tree.glob(prefix, "lib/python3/dist-packages"));
  append(folders, tree.glob(prefix, strf("lib*/{}/*-packages", python)));
  return folders;
}

void add_site_folder(const Tree& tree, const std::string& folder, Strings& search_path) {
  const auto add = [&](const std::string& path) {
    const auto info = tree.stat(path);
    const auto is_same = [&](const std::string& other) {
      return tree.stat(other).value_or(FileInfo()).id == info->id;
    };
    if (!info || info->kind != FileKind::folder || std::ranges::any_of(search_path, is_same))
      return false;
    search_path.push_back(tree.tidy(path));
    return true;
  };
  if (!add(folder)) return;
  for (const std::string& file : tree.glob(folder, "*.pth"))
    for (const std::string& line : words(tree.text(file), "\r\n"))
      if (!starts_with_any(line, {"#", "import ", "import\t"})) add(path_join(folder, trim(line)));
}

/// Where a venv's Python has been upgraded beneath it, its packages stay in the old version's
/// folder.
Strings stranded_folders(const Tree& tree, const std::string& prefix, const Strings& own) {
  for (const std::string& folder : own)
    for (const std::string& info : tree.glob(folder, "*.dist-info"))
      if (!starts_with_any(base_name(info), {"pip-", "setuptools-", "wheel-", "gpuwhy-"}))
        return {};
  return site_folders(tree, prefix, "", false);
}

Environment from_prefix(const Tree& tree, const std::string& prefix, const std::string& executable,
                        const StringMap& variables) {
  Environment environment{TargetKind::python, {prefix, executable}};
  PythonEnvironment& python = environment.python;
  const bool is_venv = tree.exists(prefix + "/pyvenv.cfg");
  const StringMap config = parse_pairs(tree.text(prefix + "/pyvenv.cfg"), '=');
  read_version(tree, config, python);
  const std::string& version = python.version.value;

  for (const std::string& folder : words(lookup(variables, "PYTHONPATH"), ":"))
    if (is_absolute(folder) && tree.is_folder(folder))
      add_once(python.search_path, tree.tidy(folder));
  Strings folders = is_venv ? site_folders(tree, prefix, version, false) : Strings();
  const Strings stranded = is_venv ? stranded_folders(tree, prefix, folders) : Strings();
  if (!is_venv || lower(lookup(config, "include-system-site-packages")) == "true") {
    const std::string home = lookup(variables, "HOME");
    if (!home.empty() && !version.empty() && lookup(variables, "PYTHONNOUSERSITE").empty())
      folders.push_back(strf("{}/.local/lib/python{}/site-packages", home, version));
    const std::string base = is_venv ? parent_of(lookup(config, "home")) : prefix;
    append(folders, site_folders(tree, base, version, true));
  }
  append(folders, stranded);
  for (const std::string& folder : folders) add_site_folder(tree, folder, python.search_path);

  python.installer = Installer::pip;
  if (is_venv) {
    environment.kind = TargetKind::venv;
    if (config.contains("uv")) python.installer = Installer::uv;
  } else if (tree.is_folder(prefix + "/conda-meta")) {
    environment.kind = TargetKind::conda;
    python.installer = Installer::conda;
  } else if (prefix == "/usr" || !tree.glob(prefix, "lib*/python3*/EXTERNALLY-MANAGED").empty()) {
    python.installer = Installer::system;
  }
  return environment;
}

bool is_prefix(const Tree& tree, const std::string& path) {
  return tree.is_file(path + "/pyvenv.cfg") || tree.is_folder(path + "/conda-meta") ||
         (!executable_in(tree, path).empty() && !site_folders(tree, path, "", true).empty());
}

/// A pyenv shim is a script that picks an installation by these same files.
std::string behind_pyenv_shim(const Tree& tree, const std::string& shim, const StringMap& variables,
                              std::string folder) {
  const std::string root = parent_of(parent_of(shim));
  std::string chosen = lookup(variables, "PYENV_VERSION");
  for (; chosen.empty() && !is_root(folder) && folder != "."; folder = parent_of(folder))
    chosen = tree.text(folder + "/.python-version");
  if (chosen.empty()) chosen = tree.text(root + "/version");
  for (const std::string& name : words(chosen, ": \t\r\n")) {
    if (tree.is_folder(strf("{}/versions/{}", root, name)))
      return strf("{}/versions/{}", root, name);
    if (const Strings newest = tree.glob(root + "/versions", name + ".[0-9]*"); !newest.empty())
      return newest.back();
  }
  return {};
}

std::optional<Environment> from_executable(const Tree& tree, const std::string& path,
                                           const StringMap& variables) {
  const std::string prefix = parent_of(parent_of(path));
  if (tree.is_file(prefix + "/pyvenv.cfg")) return from_prefix(tree, prefix, path, variables);
  const auto real = tree.real_path(path);
  if (!real) return std::nullopt;
  if (is_elf(tree, *real)) return from_prefix(tree, parent_of(parent_of(*real)), path, variables);
  const std::string installation =
      behind_pyenv_shim(tree, path, variables, lookup(variables, "PWD"));
  return installation.empty() ? std::nullopt : find_environment(tree, installation, variables);
}

Environment from_site_folder(const Tree& tree, const std::string& path,
                             const StringMap& variables) {
  const std::string version_folder = parent_of(path);
  const std::string prefix = parent_of(parent_of(version_folder));
  if (!is_root(version_folder) && is_prefix(tree, prefix)) {
    Environment whole = from_prefix(tree, prefix, executable_in(tree, prefix), variables);
    if (has(whole.python.search_path, path)) return whole;
  }
  Environment environment{TargetKind::site_packages};
  environment.python.installer = Installer::pip;
  if (const std::string version = version_in_name(version_folder); !version.empty())
    environment.python.version.set(version, version_folder);
  add_site_folder(tree, path, environment.python.search_path);
  return environment;
}

/// A venv that pipx or uv made to hold gpuwhy. `uvx` puts one from its cache first on PATH. What is
/// installed there is no guide, as a user's new venv may also hold only gpuwhy.
bool is_own_tool_environment(const Tree& tree, const std::string& prefix) {
  if (!tree.is_file(prefix + "/bin/gpuwhy")) return false;
  const std::string bucket = parent_of(tree.real_path(prefix).value_or(prefix));
  return tree.is_file(prefix + "/uv-receipt.toml") ||
         tree.is_file(prefix + "/pipx_metadata.json") ||
         (base_name(bucket).starts_with("archive-v") &&
          tree.is_file(parent_of(bucket) + "/CACHEDIR.TAG"));
}

/// `uv run --with gpuwhy` activates an empty, temporary venv that is laid over the user's.
std::string beneath_overlay(const Tree& tree, const std::string& prefix) {
  const std::string base =
      lookup(parse_pairs(tree.text(prefix + "/pyvenv.cfg"), '='), "extends-environment");
  return is_absolute(base) && is_prefix(tree, base) ? tree.tidy(base) : "";
}

}  // namespace

std::optional<Environment> find_environment(const Tree& tree, const std::string& path,
                                            const StringMap& variables) {
  if (auto windows = find_windows_environment(tree, path, variables)) return windows;
  if (!tree.is_folder(path))
    return is_python_name(base_name(path)) ? from_executable(tree, path, variables) : std::nullopt;
  if (is_prefix(tree, path)) return from_prefix(tree, path, executable_in(tree, path), variables);
  const bool has_packages = !tree.glob(path, "*.dist-info").empty() ||
                            tree.exists(path + "/torch/version.py") ||
                            tree.exists(path + "/onnxruntime/capi");
  if (has_packages || one_of(base_name(path), {"site-packages", "dist-packages"}))
    return from_site_folder(tree, path, variables);
  return std::nullopt;
}

Result<ActiveEnvironment> find_active_environment(const Tree& tree, const StringMap& variables,
                                                  const std::string& working_folder) {
  for (const std::string name : {"GPUWHY_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string value = lookup(variables, name);
    if (value.empty()) continue;
    const std::string path = path_join(working_folder, value);
    const auto environment = find_environment(tree, path, variables);
    if (!environment)
      return fail("{} is {}, which is not a Python environment; unset it, or name a target", name,
                  value);
    const std::string& prefix = environment->python.prefix;
    if (name == "VIRTUAL_ENV" && is_own_tool_environment(tree, prefix)) continue;
    if (const std::string base = beneath_overlay(tree, prefix); !base.empty())
      return ActiveEnvironment{base, "uv run"};
    return ActiveEnvironment{tree.tidy(path), name};
  }
  for (const char* name : {".venv", "venv", "env"})
    if (const std::string path = path_join(working_folder, name); is_prefix(tree, path))
      return ActiveEnvironment{path, "this folder"};
  // The one in WindowsApps only opens the Store.
  for (const std::string& folder :
       variables.contains("SYSTEMROOT") ? view_of_windows(tree, variables).path : Strings())
    if (!contains(folder, "WindowsApps") &&
        find_environment(tree, folder + "/python.exe", variables))
      return ActiveEnvironment{folder + "/python.exe", "python on PATH"};
  for (const std::string& folder : words(lookup(variables, "PATH"), ":")) {
    const std::string path = tree.tidy(path_join(path_join(working_folder, folder), "python3"));
    if (!tree.is_file(path) || is_own_tool_environment(tree, parent_of(parent_of(path)))) continue;
    if (find_environment(tree, path, variables)) return ActiveEnvironment{path, "python3 on PATH"};
    // pyenv's "system" version passes on to the next one along PATH.
    if (!contains(tree.text(path), "pyenv"))
      return fail(
          "python3 on PATH is a script ({}), so its environment cannot be told; name it, as in: "
          "gpuwhy \"$(python3 -c 'import sys; print(sys.executable)')\"",
          path);
  }
  return Failure(Error{
      "no Python environment is active, and there is no python3 on PATH; name a target", ENOENT});
}

}  // namespace gpuwhy
