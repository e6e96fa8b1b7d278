#include "tree/tree.h"

#include "base/path.h"

namespace gpuwhy {

bool Tree::is_file(const std::string& path) const {
  const auto info = stat(path);
  return info && info->kind == FileKind::file;
}

bool Tree::is_folder(const std::string& path) const {
  const auto info = stat(path);
  return info && info->kind == FileKind::folder;
}

std::string Tree::text(const std::string& path, UnreadList* unread) const {
  const auto contents = read(path);
  if (!contents && unread && !contents.error().not_found())
    unread->push_back({path, contents.error()});
  return contents ? std::string(trim(*contents)) : std::string();
}

Strings Tree::glob(const std::string& folder, std::string_view pattern) const {
  // Some patterns come from the files that are being read, and "*/../*/.." multiplies the paths.
  constexpr size_t kMostBytesTried = size_t{32} << 20;
  size_t tried = 0;
  Strings paths{folder};
  for (const std::string& part : words(pattern, "/")) {
    Strings deeper;
    const bool literal = part.find_first_of("*?[") == std::string::npos;
    for (const std::string& path : paths) {
      for (const std::string& name : literal ? Strings{part} : list(path).value_or(Strings())) {
        if (tried += path.size() + name.size(); tried > kMostBytesTried) return {};
        if (literal || (matches(part, name) && (name[0] != '.' || part[0] == '.')))
          deeper.push_back(path_join(path, name));
      }
    }
    paths = std::move(deeper);
  }
  std::erase_if(paths, [&](const std::string& path) { return !exists(path); });
  return paths;
}

Strings Tree::walk(const std::string& folder, int depth, UnreadList& unread) const {
  const auto names = list(folder);
  if (!names && !names.error().not_found()) unread.push_back({folder, names.error()});
  Strings files;
  for (const std::string& name : names.value_or(Strings())) {
    const std::string path = path_join(folder, name);
    const auto info = stat(path);
    if (!info && !read_link(path)) unread.push_back({path, info.error()});
    if (info && info->kind == FileKind::file) files.push_back(path);
    if (!info || info->kind != FileKind::folder || read_link(path)) continue;
    if (depth > 0)
      append(files, walk(path, depth - 1, unread));
    else
      unread.push_back({path, {"it lies deeper than gpuwhy looks"}});
  }
  return files;
}

std::string Tree::tidy(const std::string& path) const {
  const auto plainly = is_live() ? normalize : normalize_within;
  if (!contains(path, "/..")) return plainly(path);
  const auto meant = stat(parent_of(path));
  const auto plain = stat(parent_of(plainly(path)));
  if (!meant || (plain && plain->id == meant->id)) return plainly(path);
  return plainly(path_join(real_path(parent_of(path)).value_or(parent_of(path)), base_name(path)));
}

}  // namespace gpuwhy
