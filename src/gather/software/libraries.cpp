#include "gather/software/libraries.h"

#include "base/path.h"

namespace gpuwhy {
namespace {

Strings kpack_archives(const Tree& tree, const std::string& folder, const KpackReference& reference,
                       const StringMap& variables) {
  if (const std::string off = lookup(variables, "ROCM_KPACK_DISABLE"); !off.empty() && off != "0")
    return {};
  Strings patterns = words(lookup(variables, "ROCM_KPACK_PATH"), ":");
  if (patterns.empty()) {
    patterns = words(lookup(variables, "ROCM_KPACK_PATH_PREFIX"), ":");
    append(patterns, reference.search_paths);
  }
  Strings archives;
  for (const std::string& pattern : patterns)
    for (const std::string& path :
         tree.glob(pattern.starts_with('/') ? "/" : folder, replace_all(pattern, "@GFXARCH@", "*")))
      add_once(archives, tree.tidy(path));
  return archives;
}

/// Each archive holds one GPU's share of every bundle, so the bundles are put together again.
void add_kpack_code(const Tree& tree, const Strings& archives, const std::string& kernel_name,
                    Library& library) {
  KpackContents bundles;
  for (const std::string& path : archives) {
    const auto contents =
        tree.open(path).and_then([](const auto& file) { return read_kpack(*file); });
    if (!contents) library.damage = strf("{}: {}", path, contents.error().message);
    for (const auto& [key, code] : contents.value_or(KpackContents()))
      if (before(key, "#") == kernel_name) append(bundles[key], code);
  }
  for (auto& [key, code] : bundles) add_container(library.groups, std::move(code), false);
}

std::string first_folder(const Tree& tree, const Strings& bases,
                         std::initializer_list<const char*> names) {
  for (const std::string& base : bases)
    for (const char* name : names)
      if (tree.is_folder(path_join(base, name))) return tree.tidy(path_join(base, name));
  return {};
}

/// Only an index makes Tensile's kernels usable, so code objects count only beside a shared index.
std::vector<Arch> tensile_archs(const Strings& files) {
  const bool shared_index = std::ranges::any_of(
      files, [](const auto& path) { return base_name(path).starts_with("TensileLibrary."); });
  std::vector<Arch> archs;
  for (const std::string& path : files) {
    const std::string name = base_name(path);
    if (!shared_index && !starts_with_any(name, {"TensileLibrary_lazy_gfx", "TensileLibrary_gfx"}))
      continue;
    const std::string target = "gfx" + std::string(before(after(name, "gfx"), "."));
    auto arch = parse_arch(target);
    if (!arch) arch = parse_arch(target.substr(0, target.find_first_of("-_")));
    if (arch) add_once(archs, *arch);
  }
  return archs;
}

/// A pack is named for one processor, or with an x for a digit that varies: gfx110x.
std::vector<Arch> aotriton_archs(const Tree& tree, const std::string& folder) {
  const std::pair<const char*, int> packs[] = {{"gfx110", 4}, {"gfx115", 4}, {"gfx120", 2}};
  std::vector<Arch> archs;
  for (const std::string& path : tree.glob(folder, "amd-gfx*")) {
    const std::string pack(after(base_name(path), "amd-"));
    if (const auto arch = parse_arch(pack)) add_once(archs, *arch);
    for (const auto& [family, members] : packs)
      for (int step = 0; step < members && pack.ends_with('x') &&
                         matches(replace_all(pack, "x", "?"), strf("{}0", family));
           ++step)
        add_once(archs, Arch::amd(strf("{}{}", family, step)));
  }
  return archs;
}

void add_kernel_files(const Tree& tree, const Strings& folders, const StringMap& variables,
                      Library& library) {
  const std::string name = base_name(library.path);
  const auto chosen = [&](const char* variable, std::initializer_list<const char*> defaults) {
    const std::string named = lookup(variables, variable);
    return named.empty() ? first_folder(tree, folders, defaults) : named;
  };
  KernelFiles files;
  if (matches("librocblas[.-]*", name) || lower(name) == "rocblas.dll") {
    files = {"rocBLAS",
             chosen("ROCBLAS_TENSILE_LIBPATH",
                    {"../../Tensile/library", "library", "../rocblas/library", "rocblas/library"})};
    // Debian and Fedora put the library's version in the path.
    for (const std::string& folder :
         files.folder.empty() ? tree.glob(folders[0], "rocblas/*/library") : Strings())
      files.folder = folder;
  } else if (matches("libhipblaslt[.-]*", name)) {
    files = {"hipBLASLt", chosen("HIPBLASLT_TENSILE_LIBPATH",
                                 {"hipblaslt/library", "../hipblaslt/library", "library"})};
  } else if (name.starts_with("libaotriton")) {
    files = {"AOTriton", first_folder(tree, folders, {"aotriton.images"})};
  }
  // With no folder at all, this may be a build that needs none.
  if (files.folder.empty()) return;
  UnreadList unread;
  files.archs = name.starts_with("libaotriton") ? aotriton_archs(tree, files.folder)
                                                : tensile_archs(tree.walk(files.folder, 1, unread));
  // Kernels that cannot be listed are not kernels that are missing.
  for (const Unread& entry : unread) {
    if (entry.error.number == 0 || !files.are_needed()) continue;
    library.damage = strf("{}: {}", entry.path, entry.error.message);
    library.denied = entry.error.denied();
    return;
  }
  std::ranges::sort(files.archs);
  library.kernel_files.push_back(std::move(files));
}

}  // namespace

Library unread_library(const Unread& unread) {
  return {.path = unread.path, .damage = unread.error.message, .denied = unread.error.denied()};
}

Library read_library(const Tree& tree, const BinaryFormat& format, const std::string& path,
                     const StringMap& variables, Stubs stubs) {
  const auto file = tree.open(path);
  if (!file) return unread_library({path, file.error()});
  GpuCodeScan scan = format.gpu_code(**file, stubs);
  Library& library = scan.library;
  library.path = path;
  Strings folders{parent_of(path)};
  add_once(folders, parent_of(tree.real_path(path).value_or(path)));
  if (scan.kpack)
    add_kpack_code(tree, kpack_archives(tree, folders.back(), *scan.kpack, variables),
                   scan.kpack->kernel_name, library);
  add_kernel_files(tree, folders, variables, library);
  return std::move(library);
}

Outline outline_of(const Tree& tree, const BinaryFormat& format, const std::string& path) {
  const auto file = tree.open(path);
  const bool is_library = is_library_name(base_name(path));
  if (!file) return {.damaged = is_library && file.error().denied()};
  return format.outline(**file).value_or(Outline{.damaged = is_library && format.is_wreck(**file)});
}

Strings imports_of(const Tree& tree, const BinaryFormat& format, const std::string& path) {
  const auto file = tree.open(path);
  return file ? format.imports(**file).value_or(Strings()) : Strings();
}

}  // namespace gpuwhy
