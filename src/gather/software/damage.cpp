// Only sizes are compared: hashing would read gigabytes, and people edit and strip files that go on
// working.
#include "gather/software/damage.h"

#include "base/parallel.h"
#include "base/path.h"
#include "gather/software/import_trace.h"

namespace gpuwhy {
namespace {

/// conda and Linux distributions move and drop files after pip has listed them.
bool is_by_pip_or_uv(const Installed& installed) {
  return installed.info.ends_with(".dist-info") &&
         installed.distribution.installer <= Installer::uv;
}

/// `pip install --target --upgrade` leaves the old release's record beside the new one.
bool has_one_record(const Tree& tree, const Installed& installed) {
  const std::string name(before(base_name(installed.info), "-"));
  return tree.glob(installed.folder, name + "-*.dist-info").size() == 1;
}

/// From a folder, a file or an address, or compiled by the installer.
bool is_own_build(const Tree& tree, const Installed& installed) {
  return tree.exists(installed.info + "/direct_url.json") ||
         contains(tree.text(installed.info + "/WHEEL"), "-linux_");
}

/// What those who slim an image delete, and what a wheel keeps elsewhere than its record says.
bool is_dispensable(const std::string& path) {
  return matches_any({"*/test/*", "*/tests/*", "*/examples/*", "*/docs/*", "*/benchmarks/*",
                      "*_tests.*", "*.data/*", "/../*"},
                     "/" + path);
}

std::optional<Damage::Kind> state_of(const Survey& survey, const std::string& path,
                                     std::optional<uint64_t> size) {
  const auto info = survey.tree.stat(path);
  if (!info) {
    // Python does without an empty __init__.py, which may have gone with another distribution.
    const bool is_stub = size == 0 && survey.tree.is_folder(parent_of(path));
    const bool is_there = !info.error().not_found() || is_stub || survey.tree.exists(path + "c");
    return is_there ? std::nullopt : std::optional(Damage::Kind::missing);
  }
  if (info->size >= size.value_or(0)) return std::nullopt;
  constexpr uint64_t kBlock = 4096;  // a write that is interrupted stops at the end of one
  const bool broken = path.ends_with(".py") ? info->size % kBlock == 0
                                            : outline_of(survey.tree, survey.format, path).damaged;
  return broken ? std::optional(Damage::Kind::cut_short) : std::nullopt;
}

std::vector<Damage> damage_to_modules(const Survey& survey, const Installed& part) {
  std::vector<RecordEntry> files = parse_record(survey.tree.text(part.info + "/RECORD"), {".py"});
  std::erase_if(files, [](const RecordEntry& file) {
    return !file.path.ends_with(".py") || contains(file.path, ".data/") ||
           file.path.starts_with("..");
  });
  std::vector<std::optional<Damage::Kind>> states(files.size());
  parallel_for(files.size(), [&](size_t i) {
    states[i] = state_of(survey, path_join(part.folder, files[i].path), files[i].size);
  });
  std::vector<Damage> found;
  for (size_t i = 0; i < files.size(); ++i)
    if (const auto state = states[i]; state && !is_dispensable(files[i].path))
      found.push_back({*state, part.distribution.name, path_join(part.folder, files[i].path)});
  return found;
}

/// The name that the package is imported by.
std::string module_of(const Package& package, const std::vector<const Installed*>& parts) {
  for (const Installed* part : parts)
    for (const RecordEntry& file : part->files)
      if (const std::string folder = parent_of(file.path);
          file.path.ends_with("/__init__.py") &&
          (base_name(folder) == package.name || is_under(package.path, folder)))
        return base_name(folder);
  return {};
}

void mark_what_the_import_needs(const Survey& survey, const std::string& module,
                                std::vector<Damage>& found) {
  Paths lost;
  for (const Damage& damage : found) lost.insert(damage.path);
  const Paths needed = files_needed_by(survey, module, lost);
  for (Damage& damage : found) damage.fatal = damage.fatal || needed.contains(damage.path);
}

/// Thousands of modules may be gone, so each distribution's are one entry, named for the worst.
std::vector<Damage> with_modules_folded(std::vector<Damage> all) {
  std::ranges::stable_partition(all, &Damage::fatal);
  std::vector<Damage> folded;
  for (Damage& damage : all) {
    const auto first = std::ranges::find_if(folded, [&](const Damage& other) {
      return damage.path.ends_with(".py") && other.path.ends_with(".py") &&
             other.distribution == damage.distribution;
    });
    if (first == folded.end())
      folded.push_back(std::move(damage));
    else
      ++first->files;
  }
  return folded;
}

/// pip unpacks a wheel's metadata last, and writes INSTALLER and RECORD after that.
bool is_unfinished(const Tree& tree, const Installed& part) {
  return tree.is_folder(part.info) && !tree.exists(part.info + "/RECORD") &&
         !tree.exists(part.info + "/INSTALLER");
}

}  // namespace

DamageFinder::DamageFinder(const Survey& survey) : survey_(survey) {
  for (const Installed& installed : survey.site.installed()) {
    if (!is_by_pip_or_uv(installed)) continue;
    for (const RecordEntry& file : installed.files) {
      const auto kind = state_of(survey, file.path, file.size);
      if (!kind) continue;
      const bool is_namespace =
          file.path.ends_with("/__init__.py") && survey.tree.is_folder(parent_of(file.path));
      if (!is_namespace && has_one_record(survey.tree, installed) &&
          !survey.site.is_shared(file.path) && is_under(file.path, installed.folder) &&
          !is_dispensable(file.path.substr(installed.folder.size() + 1)))
        files_.push_back({&installed, {*kind, installed.distribution.name, file.path}});
    }
  }
}

void DamageFinder::add_own(const Installed& part, std::vector<Damage>& found) const {
  const std::string& name = part.distribution.name;
  const Build& build = survey_.build;
  const std::string python(after(base_name(parent_of(part.folder)), "python"));
  if (build.kind == TargetKind::venv && is_under(part.folder, build.python.prefix) &&
      build.python.version.known() && contains(python, ".") && python != build.python.version.value)
    found.push_back({Damage::Kind::other_python, name, part.folder, 1, true});
  if (!is_by_pip_or_uv(part)) return;
  if (!survey_.loader.uninstalled && is_unfinished(survey_.tree, part))
    found.push_back({Damage::Kind::unrecorded, name, part.info});
  if (auto modules = damage_to_modules(survey_, part);
      !modules.empty() && has_one_record(survey_.tree, part))
    append(found, modules);
}

std::vector<Damage> DamageFinder::of(const Package& package,
                                     const std::vector<const Installed*>& parts) const {
  std::vector<Damage> found;
  const Build& build = survey_.build;
  // Some delete all metadata, to save room. The package's own files then have to give its version.
  const bool lacks_record = parts.empty() && (!survey_.site.installed().empty() ||
                                              (package.version.empty() && package.parent.empty()));
  if (lacks_record && build.kind == TargetKind::venv &&
      is_under(package.path, build.python.prefix) && parent_of(package.path).ends_with("-packages"))
    found.push_back({Damage::Kind::unrecorded, package.name, package.path});
  std::vector<const Installed*> needed;
  for (const Installed* part : parts) {
    add_own(*part, found);
    if (!files_.empty()) append(needed, survey_.site.closure_of(*part, false));
  }
  // Packages import NumPy where it is there, whether or not they require it.
  needed.push_back(survey_.site.find("numpy"));
  for (const auto& [owner, damage] : files_) {
    const std::string& path = damage.path;
    if (path.ends_with(".py") && has(parts, owner)) continue;
    const std::string& name = owner->distribution.name;
    const bool is_loaded = std::ranges::any_of(build.loads, [&](const Load& load) {
      return load.package == package.name && (load.winner == path || load.owner == name);
    });
    // Another package answers for itself. Parts of a vendor's wheel that the loader's replay does
    // not reach are often deleted, to save room.
    const bool is_anothers = !has(parts, owner) && build.package(name);
    const bool is_trimmed = damage.kind == Damage::Kind::missing &&
                            survey_.catalog.is_vendor_wheel(name) &&
                            std::ranges::find(build.loads, name, &Load::owner) != build.loads.end();
    if ((is_loaded || (has(needed, owner) && !is_anothers)) && !is_trimmed) found.push_back(damage);
  }
  if (survey_.loader.uninstalled)
    for (Damage& damage : found) damage.fatal = true;
  else if (!found.empty())
    mark_what_the_import_needs(survey_, module_of(package, parts), found);
  found = with_modules_folded(std::move(found));
  for (Damage& damage : found)
    if (const Installed* owner = survey_.site.find(damage.distribution))
      damage.own_build = is_own_build(survey_.tree, *owner);
  return found;
}

}  // namespace gpuwhy
