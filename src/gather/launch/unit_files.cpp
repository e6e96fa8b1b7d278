#include "gather/launch/unit_files.h"

#include "base/path.h"

namespace gpuwhy {
namespace {

Strings unit_folders(const StringMap& variables, bool of_user) {
  const std::string own = lookup(variables, "SYSTEMD_UNIT_PATH");
  Strings folders = words(own, ":");
  if (!own.empty() && !own.ends_with(':')) return folders;
  if (!of_user) {
    append(folders,
           words("/etc/systemd/system.control /run/systemd/system.control /run/systemd/transient "
                 "/run/systemd/generator.early /etc/systemd/system /run/systemd/system "
                 "/run/systemd/generator /usr/local/lib/systemd/system /usr/lib/systemd/system "
                 "/lib/systemd/system /run/systemd/generator.late"));
    return folders;
  }
  const auto under = [&](const char* name, const char* in_home, const char* rest) {
    const std::string base = lookup(variables, name);
    return (base.empty() ? lookup(variables, "HOME") + in_home : base) + rest;
  };
  append(folders, Strings{under("XDG_RUNTIME_DIR", "", "/systemd/transient"),
                          under("XDG_CONFIG_HOME", "/.config", "/systemd/user"),
                          "/etc/systemd/user", under("XDG_RUNTIME_DIR", "", "/systemd/generator"),
                          under("XDG_DATA_HOME", "/.local/share", "/systemd/user"),
                          "/usr/local/lib/systemd/user", "/usr/lib/systemd/user"});
  return folders;
}

/// "a@.service" of "a@b.service"; any other name as it is.
std::string template_of(const std::string& name) {
  return contains(name, "@") ? strf("{}@.service", before(name, "@")) : name;
}

/// a-b@c.service also takes the drop-ins of a-b@.service and a-.service.
Strings drop_in_names(const std::string& name) {
  Strings names{name};
  add_once(names, template_of(name));
  const std::string stem = name.substr(0, std::min(name.find('@'), name.rfind('.')));
  for (size_t dash = stem.rfind('-'); dash != std::string::npos && dash > 0;
       dash = stem.rfind('-', dash - 1))
    add_once(names, stem.substr(0, dash + 1) + ".service");
  return names;
}

/// Of those with one name, the first that is found stands for all.
Strings drop_ins(const Tree& tree, const Strings& folders, const Strings& names) {
  StringMap by_name;
  for (const Strings& kind : {names, Strings{"service"}})
    for (const std::string& folder : folders)
      for (const std::string& name : kind)
        for (const std::string& path : tree.glob(path_join(folder, name + ".d"), "*.conf"))
          by_name.emplace(base_name(path), path);
  Strings paths;
  for (const auto& entry : by_name)
    if (tree.real_path(entry.second).value_or("") != "/dev/null") paths.push_back(entry.second);
  return paths;
}

std::string file_of(const Tree& tree, const Strings& folders, const std::string& name) {
  for (const std::string& file : {name, template_of(name)})
    for (const std::string& folder : folders)
      if (std::string path = path_join(folder, file); tree.exists(path)) return path;
  return {};
}

}  // namespace

Result<UnitFiles> find_unit_files(const Tree& tree, const StringMap& variables,
                                  const std::string& unit) {
  const bool by_path = contains(unit, "/");
  const std::string name = base_name(unit);
  for (const bool of_user : {false, true}) {
    if (by_path && of_user != contains(unit, "/systemd/user/")) continue;
    Strings folders = unit_folders(variables, of_user);
    if (by_path && !has(folders, parent_of(unit))) folders.insert(folders.begin(), parent_of(unit));
    const std::string path = file_of(tree, by_path ? Strings{parent_of(unit)} : folders, name);
    if (path.empty()) continue;
    const std::string real = tree.real_path(path).value_or(path);
    if (real == "/dev/null")
      return fail("it is masked, so it cannot start; 'systemctl unmask' undoes that");
    // A link may be another name for it.
    Strings names = drop_in_names(name);
    if (!contains(name, "@")) append(names, drop_in_names(base_name(real)));
    UnitFiles files{name, of_user, {path}};
    append(files.paths, drop_ins(tree, folders, names));
    return files;
  }
  return fail("there is no such unit, of the system or of this user");
}

}  // namespace gpuwhy
