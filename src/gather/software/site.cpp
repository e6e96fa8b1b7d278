#include "gather/software/site.h"

#include "base/parallel.h"
#include "base/path.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

Installer installer_named(const std::string& name, const std::string& folder, Installer otherwise) {
  if (name == "conda") return Installer::conda;
  if (name == "uv") return Installer::uv;
  if (one_of(name, {"debian", "rpm", "pacman"}) || is_under(folder, "/usr/lib") ||
      is_under(folder, "/usr/lib64"))
    return Installer::system;
  if (name.empty()) return otherwise == Installer::system ? Installer::pip : otherwise;
  return otherwise == Installer::uv ? Installer::uv : Installer::pip;
}

std::string metadata_file(const Tree& tree, const std::string& info) {
  if (tree.is_file(info)) return info;  // the oldest .egg-info is a single file
  return info + (info.ends_with(".dist-info") ? "/METADATA" : "/PKG-INFO");
}

std::vector<RecordEntry> files_of_interest(std::string_view record, const std::string& folder,
                                           Os os) {
  constexpr size_t kOfOneModule = 4096;
  const char* modules = record.size() < kOfOneModule ? ".py" : "/__init__.py";
  std::vector<RecordEntry> files = os == Os::windows
                                       ? parse_record(record, {".dll", ".pyd", modules})
                                       : parse_record(record, {".so", modules});
  std::erase_if(files, [](const RecordEntry& file) {
    const bool is_top = after(file.path, "/") == "__init__.py" ||
                        (file.path.ends_with(".py") && !contains(file.path, "/"));
    return !is_library_name(base_name(file.path)) && !is_top;
  });
  for (RecordEntry& file : files) file.path = normalize(path_join(folder, file.path));
  return files;
}

}  // namespace

std::string python_tag_of(std::string_view file_name) {
  const std::string_view tag =
      before(after(file_name, file_name.ends_with(".pyd") ? ".cp" : ".cpython-"), "-");
  return tag.size() < 2 ? "" : strf("{}.{}", tag[0], trim(tag.substr(1), "m"));
}

Site::Site(const Tree& tree, const PythonEnvironment& python, Os os, bool metadata, Strings& notes)
    : tree_(tree), python_(python), os_(os) {
  if (!metadata) return;
  for (const std::string& folder : python.search_path) read_folder(folder, notes);
  read_conda_packages();
  for (const Installed& entry : installed_)
    for (const RecordEntry& file : entry.files) claims_[file.path].emplace_back(&entry, &file);
}

void Site::read_folder(const std::string& folder, Strings& notes) {
  const auto names = tree_.list(folder);
  if (!names) notes.push_back(strf("{}: {}", folder, names.error().message));
  Strings infos;
  for (const std::string& name : names.value_or(Strings())) {
    const std::string path = path_join(folder, name);
    if (matches("__editable__*finder.py", name)) {
      for (const Strings& pairs :
           quoted_strings_by_line(before(after(tree_.text(path), "\nMAPPING"), "}")))
        for (size_t i = 0; i + 1 < pairs.size(); i += 2)
          editable_modules_.emplace(pairs[i], pairs[i + 1]);
    }
    // pip renames what it is removing to ~name, and leaves that behind if it is interrupted.
    if (!name.starts_with('~') && (name.ends_with(".dist-info") || name.ends_with(".egg-info")))
      infos.push_back(name);
  }
  std::vector<Installed> found(infos.size());
  std::vector<Strings> remarks(infos.size());
  parallel_for(infos.size(), [&](size_t i) { found[i] = read_info(folder, infos[i], remarks[i]); });
  std::ranges::move(found, std::back_inserter(installed_));
  for (const Strings& more : remarks) append(notes, more);
}

Installed Site::read_info(const std::string& folder, const std::string& name,
                          Strings& notes) const {
  const std::string path = path_join(folder, name);
  const std::string stem = name.substr(0, name.rfind('.'));
  Installed entry{{normalize_name(before(stem, "-")), std::string(before(after(stem, "-"), "-"))},
                  folder,
                  path};
  entry.distribution.installer =
      installer_named(tree_.text(path + "/INSTALLER"), folder, python_.installer);
  const std::string metadata = metadata_file(tree_, path);
  if (entry.distribution.version.empty())
    entry.distribution.version = parse_core_metadata(tree_.text(metadata)).version;
  if (tree_.stat(metadata).value_or(FileInfo()).size == 0)
    notes.push_back(strf("{}: missing or empty, so what {} needs is unknown", metadata,
                         entry.distribution.name));

  const auto record = tree_.read(path + "/RECORD");
  const bool expected =
      name.ends_with(".dist-info") && entry.distribution.installer <= Installer::uv;
  if (record && contains(*record, ",") && !contains(*record, std::string_view("\0", 1)))
    entry.files = files_of_interest(*record, folder, os_);
  else if (expected)
    notes.push_back(strf("{}/RECORD: {}, so its files were not compared with other packages'", path,
                         record ? "not a list of files" : record.error().message));
  return entry;
}

void Site::read_conda_packages() {
  if (python_.installer != Installer::conda) return;
  for (const std::string& path : tree_.glob(python_.prefix, "conda-meta/*.json")) {
    Strings parts = words(base_name(path), "-");  // NAME-VERSION-BUILD.json
    if (parts.size() < 3) continue;
    const std::string version = parts[parts.size() - 2];
    const bool by_backend = starts_with_any(parts.back(), {"cuda", "cpu"});
    parts.resize(parts.size() - 2);
    const std::string name = normalize_name(join(parts, "-"));
    if (!find(name)) installed_.push_back({{name, version, Installer::conda}});
    for (Installed& entry : installed_)
      if (by_backend && entry.distribution.name == name &&
          entry.distribution.installer == Installer::conda)
        entry.distribution.conda_name = join(parts, "-");
  }
}

const Installed* Site::find(std::string_view pattern) const {
  const auto found = std::ranges::find_if(installed_, [&](const Installed& entry) {
    return matches(pattern, entry.distribution.name);
  });
  return found == installed_.end() ? nullptr : &*found;
}

/// Two builds of a library practically never have one size, so hashing the file would add nothing.
const Installed* Site::on_disk(const Claims& claims) const {
  const auto info = tree_.stat(claims[0].second->path);
  const Installed* match = nullptr;
  for (const auto& [entry, file] : claims) {
    if (!info || file->size != info->size) continue;
    if (match) return nullptr;
    match = entry;
  }
  return match;
}

const Installed* Site::owner_of(const std::string& path) const {
  const auto found = claims_.find(path);
  if (found == claims_.end()) return nullptr;
  return found->second.size() == 1 ? found->second[0].first : on_disk(found->second);
}

std::vector<Overlap> Site::overlaps() const {
  std::map<Strings, Overlap> found;
  for (const auto& entry : claims_) {
    const Claims& claims = entry.second;
    Strings names;
    bool differ = false;
    for (const auto& [owner, file] : claims) {
      add_once(names, owner->distribution.name);
      differ = differ || (file->hash != claims[0].second->hash &&
                          owner->distribution.installer != Installer::conda);
    }
    if (!differ || names.size() < 2) continue;
    Overlap& overlap = found[names];
    overlap.distributions = names;
    overlap.files.push_back(entry.first);
    if (const Installed* winner = on_disk(claims);
        winner && (overlap.on_disk.empty() || is_library_name(entry.first)))
      overlap.on_disk = winner->distribution.name;
  }
  std::vector<Overlap> list;
  for (auto& entry : found) list.push_back(std::move(entry.second));
  return list;
}

std::string Site::module_folder(const std::string& name) const {
  for (const std::string& folder : python_.search_path)
    if (tree_.exists(strf("{}/{}/__init__.py", folder, name))) return path_join(folder, name);
  if (const std::string mapped = lookup(editable_modules_, name); tree_.is_folder(mapped))
    return mapped;
  // One that has lost its files, or that this user may not enter.
  for (const std::string& folder : python_.search_path)
    if (claims_.contains(strf("{}/{}/__init__.py", folder, name))) return path_join(folder, name);
  return {};
}

std::string Site::extension(const std::string& folder, const std::string& name) const {
  const bool windows = os_ == Os::windows;
  const char* plain = windows ? ".pyd" : ".so";
  Strings tagged = listed(folder, name + (windows ? ".cp3*.pyd" : ".cpython-*.so"));
  for (const std::string& path : tagged)
    if (python_tag_of(base_name(path)) == python_.version.value) return path;
  for (const char* suffix : {windows ? plain : ".abi3.so", plain})
    if (const std::string path = path_join(folder, name + suffix);
        tree_.exists(path) || (tagged.empty() && claims_.contains(path)))
      return path;
  return tagged.empty() ? path_join(folder, name + plain) : tagged[0];
}

Strings Site::glob(std::string_view pattern) const {
  Strings found;
  for (const std::string& folder : python_.search_path) append(found, tree_.glob(folder, pattern));
  return found;
}

Strings Site::listed(const std::string& folder, std::string_view pattern) const {
  Strings paths = tree_.glob(folder, pattern);
  if (!paths.empty()) return paths;
  for (auto claim = claims_.lower_bound(folder + "/");
       claim != claims_.end() && is_under(claim->first, folder); ++claim) {
    const std::string inner = claim->first.substr(folder.size() + 1);
    if (matches(pattern, inner) &&
        std::ranges::count(pattern, '/') == std::ranges::count(inner, '/'))
      paths.push_back(claim->first);
  }
  return paths;
}

std::vector<std::pair<std::string, const Installed*>> Site::libraries_named(
    std::string_view name) const {
  std::vector<std::pair<std::string, const Installed*>> found;
  for (const auto& [path, claims] : claims_)
    if (path.ends_with(name) && base_name(path) == name) found.emplace_back(path, claims[0].first);
  return found;
}

bool Site::is_shared(const std::string& path) const {
  const auto found = claims_.find(path);
  return found != claims_.end() && found->second.size() > 1;
}

std::vector<const Installed*> Site::closure_of(const Installed& installed, bool extras) const {
  std::vector<const Installed*> closure{&installed};
  for (size_t i = 0; i < closure.size(); ++i)
    for (const std::string& line : requirements(*closure[i]))
      if (const auto wanted = parse_requirement(line);
          wanted && (extras || marker_holds(wanted->marker, {python_.version.value, "", os_})))
        if (const Installed* other = find(wanted->name)) add_once(closure, other);
  return closure;
}

Strings Site::requirements(const Installed& installed) const {
  return installed.info.empty()
             ? Strings()
             : parse_core_metadata(tree_.text(metadata_file(tree_, installed.info))).requirements;
}

Strings Site::libraries_of(const Installed& installed, UnreadList& unread) const {
  Strings paths;
  for (const RecordEntry& file : installed.files) paths.push_back(file.path);
  // Editable and distribution installs do not list their files, only their modules.
  if (paths.empty() && !installed.info.empty()) {
    constexpr int kDepth = 3;
    Strings modules = words(tree_.text(installed.info + "/top_level.txt"));
    add_once(modules, replace_all(installed.distribution.name, "-", "_"));
    for (const std::string& module : modules) {
      if (contains(module, "/") || contains(module, "*")) continue;
      if (const std::string folder = module_folder(module); !folder.empty())
        append(paths, tree_.walk(folder, kDepth, unread));
      append(paths, glob(module + ".*so"));
    }
  }
  std::erase_if(paths, [](const std::string& path) { return !is_library_name(base_name(path)); });
  return paths;
}

}  // namespace gpuwhy
