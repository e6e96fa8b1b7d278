#include "base/path.h"

#include "base/system.h"
#include "base/text.h"

namespace gpuwhy {

std::string_view root_of(std::string_view path) {
  if (!path.empty() && is_letter(path[0]) && path.substr(1).starts_with(":/"))
    return path.substr(0, 3);
  if (!path.starts_with('/')) return {};
  const size_t server_end = kOnWindows && path.starts_with("//") ? path.find('/', 2) : 0;
  const bool has_share = server_end > 2 && server_end < path.size() - 1;
  return path.substr(0, has_share ? path.find('/', server_end + 1) : 1);
}

bool is_root(std::string_view path) { return !path.empty() && root_of(path) == path; }

std::string from_windows(std::string_view path) {
  std::string ours = replace_all(path, "\\", "/");
  if (ours.starts_with("//?/UNC/")) ours.erase(2, 6);
  if (ours.starts_with("//?/") && root_of(ours.substr(4)).ends_with(":/")) ours.erase(0, 4);
  if (root_of(ours).ends_with(":/")) ours.replace(0, 1, upper(ours.substr(0, 1)));
  return ours;
}

std::string path_join(std::string_view folder, std::string_view name) {
  if (is_absolute(name) || folder.empty()) return std::string(name);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

std::string base_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max(slash, root_of(path).size())));
}

std::string normalize(std::string_view path) {
  const std::string_view root = root_of(path);
  std::string rest = normalize_within(path.substr(root.size()));
  if (root.empty()) return rest;
  return std::string(root) + (root.ends_with('/') || rest == "/" ? rest.substr(1) : rest);
}

std::string normalize_within(std::string_view path) {
  std::string kept;
  kept.reserve(path.size() + 1);
  for (; !path.empty(); path = after(path, "/")) {
    const std::string_view part = before(path, "/");
    if (part == "..")
      kept.resize(kept.empty() ? 0 : kept.rfind('/'));
    else if (!part.empty() && part != ".")
      kept.append("/").append(part);
  }
  return kept.empty() ? "/" : kept;
}

bool is_under(std::string_view path, std::string_view folder) {
  const std::string_view start = path.substr(0, folder.size());
  const bool is_same = root_of(folder).size() > 1 ? lower(start) == lower(folder) : start == folder;
  if (folder.empty() || !is_same) return false;
  return folder.ends_with('/') || path.size() == folder.size() || path[folder.size()] == '/';
}

bool is_dll_name(std::string_view file_name) {
  if (file_name.size() < 4 || file_name[file_name.size() - 4] != '.') return false;
  return one_of(lower(file_name.substr(file_name.size() - 3)), {"dll", "pyd"});
}

namespace {

/// NVIDIA and AMD number a DLL as NAME64_12, NAME64_120_0 or NAME_10.
std::pair<std::string, std::string> parts_of_dll(std::string_view file_name) {
  const std::string name = base_name(file_name);
  std::string stem = name.substr(0, name.size() - 4);
  std::string version;
  for (size_t mark = stem.rfind('_');
       mark != std::string::npos && parse_number(stem.substr(mark + 1)); mark = stem.rfind('_')) {
    version = stem.substr(mark + 1);
    stem.resize(mark);
  }
  if (!version.empty() && stem.ends_with("64") && lower(stem) != "amdhip64")
    stem.resize(stem.size() - 2);
  if (version.size() == 3)
    version = version.starts_with("11") ? "11." + version.substr(2) : version.substr(0, 2);
  return {stem.starts_with("lib") ? stem : "lib" + stem, version};
}

}  // namespace

std::string library_stem(std::string_view file_name) {
  return is_dll_name(file_name) ? parts_of_dll(file_name).first
                                : std::string(before(base_name(file_name), ".so"));
}

std::string library_version(std::string_view file_name) {
  return is_dll_name(file_name) ? parts_of_dll(file_name).second
                                : std::string(after(base_name(file_name), ".so."));
}

bool is_library_name(std::string_view file_name) {
  if (file_name.ends_with(".so") || is_dll_name(file_name)) return true;
  const std::string_view version = after(file_name, ".so.");
  return !version.empty() && version.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace gpuwhy
