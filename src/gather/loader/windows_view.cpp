#include "gather/loader/windows_view.h"

#include "base/path.h"

namespace gpuwhy {

std::string entry_named(const Tree& tree, const std::string& folder, std::string_view name) {
  if (std::string exact = path_join(folder, name); folder.empty() || tree.exists(exact))
    return folder.empty() ? "" : exact;
  const std::string wanted = lower(name);
  for (const std::string& entry : tree.list(folder).value_or(Strings()))
    if (entry.size() == wanted.size() && lower(entry) == wanted) return path_join(folder, entry);
  return {};
}

std::string WindowsView::local(const Tree& tree, std::string_view windows_path) const {
  std::string written = from_windows(trim(windows_path, " \""));
  if (!matches("[A-Za-z]:*", written)) return written.starts_with('/') ? written : "";
  if (drives.empty()) return folder.empty() ? "" : tree.tidy(written);
  std::string place = lookup(drives, upper(written.substr(0, 2)));
  for (const std::string& part : words(written.substr(2), "/"))
    place = entry_named(tree, place, part);
  return place;
}

Strings WindowsView::toolkit_folders(const Tree& tree, const StringMap& variables) const {
  Strings roots{local(tree, lookup(variables, "CUDA_PATH"))};
  const std::string programs = local(tree, "C:/Program Files");
  if (!programs.empty()) append(roots, tree.glob(programs, "NVIDIA GPU Computing Toolkit/CUDA/v*"));
  Strings folders;
  for (const std::string& root : roots)
    for (const char* pattern : {"bin", "bin/x64"})
      if (!root.empty()) append(folders, tree.glob(root, pattern));
  if (!programs.empty()) append(folders, tree.glob(programs, "NVIDIA/CUDNN/v*/bin/*"));
  return folders;
}

WindowsView view_of_windows(const Tree& tree, const StringMap& variables) {
  WindowsView view;
  Strings entries;
  bool knows_path = true;
  if (const std::string own = from_windows(lookup(variables, "SYSTEMROOT"));
      !own.empty() && tree.is_folder(own)) {
    view.folder = own;
    entries = words(lookup(variables, "PATH"), ";");
  } else if (variables.contains("WINEPREFIX")) {
    for (const std::string& link : tree.glob(lookup(variables, "WINEPREFIX"), "dosdevices/?:"))
      view.drives[upper(base_name(link))] = tree.real_path(link).value_or("");
    entries = words(lookup(variables, "WINEPATH"), ";");
  } else {
    for (const std::string& mount : tree.glob("/mnt", "[a-z]"))
      view.drives[upper(base_name(mount)) + ":"] = mount;
    // WSL adds Windows' PATH to its own, unless it is told not to.
    for (const std::string& entry : words(lookup(variables, "PATH"), ":"))
      if (matches("/mnt/[a-z]/*", entry)) entries.push_back(entry);
    knows_path = !entries.empty();
  }
  if (view.folder.empty()) view.folder = view.local(tree, "C:/Windows");
  if (entry_named(tree, view.folder, "System32").empty()) return {};
  for (const std::string& entry : entries)
    if (std::string place = view.local(tree, entry); !place.empty())
      view.path.push_back(std::move(place));
  view.is_whole = knows_path;
  return view;
}

}  // namespace gpuwhy
