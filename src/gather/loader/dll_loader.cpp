#include "gather/loader/dll_loader.h"

#include "base/path.h"

#include "model/profile.h"

namespace gpuwhy {
namespace {

/// Every Windows has these, or a graphics driver brings them, and no copy elsewhere is meant to
/// win.
bool is_part_of_windows(const std::string& name) {
  static const Strings own = words(
      "advapi32 avrt bcrypt bcryptprimitives cfgmgr32 combase comctl32 comdlg32 crypt32 d3d11 "
      "d3d12 dbghelp dnsapi dwmapi dxcore dxgi gdi32 imagehlp imm32 iphlpapi "
      "kernel32 kernelbase mpr msvcrt mswsock ncrypt netapi32 normaliz ntdll ole32 oleaut32 opencl "
      "opengl32 pdh powrprof propsys psapi rpcrt4 secur32 setupapi "
      "shcore shell32 shlwapi ucrtbase user32 userenv uxtheme version vulkan-1 winhttp wininet "
      "winmm wintrust wldap32 ws2_32 wsock32 wtsapi32 ze_loader");
  const std::string plain = lower(name);
  return starts_with_any(plain, {"api-ms-win-", "ext-ms-"}) || has(own, before(plain, ".dll"));
}

bool is_same_dll(const std::string& path, const std::string& name) {
  return lower(base_name(path)) == lower(name);
}

}  // namespace

DllLoader::Places DllLoader::places_for(DllSearch search, const std::string& own_folder) const {
  const DllFolders& folders = process_.dll_folders_;
  const WindowsView& windows = context_.windows;
  const std::string system = entry_named(context_.objects.tree(), windows.folder, "System32");
  const bool from_own = search != DllSearch::standard && !own_folder.empty();
  Places places;
  if (from_own) places.emplace_back(Via::beside, own_folder);
  if (process_.has_program_ && (search != DllSearch::altered || !from_own))
    places.emplace_back(Via::program_folder, process_.mapped_[0].origin);
  if (search == DllSearch::safe) {
    for (auto added = folders.added.rbegin(); added != folders.added.rend(); ++added)
      places.emplace_back(Via::added_folder, *added);
    append(places, Places{{Via::added_folder, folders.set}, {Via::system, system}});
    return places;
  }
  append(places, Places{{Via::added_folder, folders.set},
                        {Via::system, system},
                        {Via::system, windows.folder}});
  if (folders.set.empty()) places.emplace_back(Via::working_folder, context_.working_folder);
  for (const Strings* list : {&folders.on_path, &windows.path})
    for (const std::string& folder : *list) places.emplace_back(Via::path_variable, folder);
  // It stands for the folders of PATH that are not known.
  places.emplace_back(Via::path_variable, "");
  return places;
}

void DllLoader::search(const Places& places, Load& load) const {
  const Tree& tree = context_.objects.tree();
  for (const auto& [via, folder] : places) {
    if (!load.winner.empty() && via != Via::added_folder) return;
    const std::string path = entry_named(tree, folder, load.soname);
    if (!tree.is_file(path)) continue;
    if (!load.winner.empty()) {
      // Microsoft leaves the order of added folders open.
      if (tree.stat(path).value_or(FileInfo()).size !=
          tree.stat(load.winner).value_or(FileInfo()).size)
        load.problem = strf("Windows may take {} in its place", path);
      continue;
    }
    load.winner = path;
    load.reason = via;
    load.search_folder = folder;
    if (via != Via::added_folder) return;
  }
}

void DllLoader::settle_absent(const Places& places, Load& load) const {
  const WindowsView& windows = context_.windows;
  const std::string name = lower(load.soname);
  const bool reaches_path = places.back().first != Via::system;
  const bool comes_with_python =
      !process_.has_program_ && matches_any({"python3*.dll", "vcruntime140*.dll"}, name);
  load.status = LoadStatus::missing;
  if (name.starts_with("amdhip64"))
    load.status = LoadStatus::driver;
  else if (load.reason != Via::path && (context_.uninstalled || comes_with_python ||
                                        (windows.folder.empty() && is_msvc_runtime(name))))
    load.status = LoadStatus::expected;
  else if (load.reason != Via::path)
    load.guessed = !windows.is_whole && reaches_path;
}

const Object* DllLoader::map(const std::string& name, const std::string& requester, int depth,
                             const Places& places, Attempt& attempt) {
  if (is_part_of_windows(name)) return nullptr;
  const Tree& tree = context_.objects.tree();
  std::vector<Mapped>& mapped = process_.mapped_;
  Load load{.requester = requester, .soname = name, .depth = depth};
  const auto record = [&](const Object* object) {
    attempt.loads.push_back(std::move(load));
    return object;
  };
  if (one_of(lower(name), {"nvcuda.dll", "nvml.dll"})) {
    load.status = LoadStatus::driver;
    return record(nullptr);
  }
  const bool by_path = contains(name, "/");
  if (by_path) {
    load.winner = entry_named(tree, parent_of(name), base_name(name));
    load.reason = Via::path;
  }
  const auto loaded = std::ranges::find_if(mapped, [&](const Mapped& other) {
    return by_path ? other.path == load.winner : is_same_dll(other.path, name);
  });
  if (loaded != mapped.end()) {
    load.winner = loaded->path;
    load.reason = Via::loaded;
    return record(loaded->object);
  }
  if (!by_path) search(places, load);
  if (load.winner.empty()) {
    settle_absent(places, load);
    load.reason = Via::none;
    return record(nullptr);
  }
  const auto object = context_.objects.get(load.winner);
  if (!object || !(*object)->dynamic) {
    load.status = !object || (*object)->damaged ? LoadStatus::unreadable : LoadStatus::refused;
    load.problem = object ? (*object)->dynamic.error().message : object.error().message;
    load.denied = !object && object.error().denied();
    return record(nullptr);
  }
  if (const std::string cpu = (*object)->dynamic->identity.cpu(); cpu != context_.system.cpu()) {
    load.status = LoadStatus::foreign;
    load.problem = strf("built for {}, not {}", cpu, context_.system.cpu());
    return record(nullptr);
  }
  const Mapped own =
      mapped.emplace_back(Mapped{*object, load.winner, parent_of(load.winner), {name}});
  if (depth == 0 && own.object->dynamic->is_program && mapped.size() == 1)
    process_.has_program_ = true;
  // Windows' own files are in order, and need more of it than gpuwhy knows. People put NVIDIA's
  // there too.
  const auto& dll = own.object->dll;
  const bool is_windows_own = load.reason == Via::system && dll && !dll->version.empty() &&
                              !starts_with_any(lower(name), {"cu", "nv"});
  record(nullptr);
  constexpr int kDeepest = 200;
  if (!is_windows_own && depth < kDeepest) map_imports(own, depth + 1, places, attempt);
  return own.object;
}

void DllLoader::map_imports(const Mapped& importer, int depth, const Places& places,
                            Attempt& attempt) {
  const auto& dll = importer.object->dll;
  if (!dll) return;
  for (const PeImport& import : dll->imports) {
    if (import.delayed) continue;
    const size_t index = attempt.loads.size();
    const Object* supplier = map(import.library, importer.path, depth, places, attempt);
    if (!supplier || import.functions.empty()) continue;
    const Result<PeExports>& exports = context_.objects.exports(*supplier);
    Load& load = attempt.loads[index];
    for (const std::string& function : import.functions)
      if (exports && !exports->has(function)) load.missing_symbols.push_back(function);
    if (!load.missing_symbols.empty()) load.status = LoadStatus::unresolved;
  }
}

Attempt DllLoader::start(const std::string& program) {
  Attempt attempt;
  Places places = places_for(DllSearch::standard, "");
  places.insert(places.begin(), {Via::program_folder, parent_of(program)});
  map(program, "", 0, places, attempt);
  if (attempt.succeeded()) return attempt;
  process_.mapped_.clear();
  process_.has_program_ = false;
  return attempt;
}

Attempt DllLoader::open(const std::string& name, const OpenMode& mode) {
  Attempt attempt;
  const size_t first = process_.mapped_.size();
  map(name, mode.caller, 0, places_for(mode.search, contains(name, "/") ? parent_of(name) : ""),
      attempt);
  if (!attempt.succeeded()) process_.mapped_.resize(first);
  return attempt;
}

void find_dll_alternatives(LoaderContext& context, const Strings& folders, Attempt& attempt) {
  const Tree& tree = context.objects.tree();
  Strings files;
  for (const Strings* list : {&folders, &std::as_const(context.windows.path)})
    for (const std::string& folder : *list)
      if (!is_under(folder, context.windows.folder))
        append(files, tree.glob(folder, "*.[dD][lL][lL]"));
  for (Load& load : attempt.loads) {
    if (!load.failed() || contains(load.soname, "/")) continue;
    for (const std::string& path : files) {
      if (path == load.winner || lower(library_stem(path)) != lower(library_stem(load.soname)))
        continue;
      const Object* object = context.objects.get(path).value_or(nullptr);
      if (!object || !object->dynamic || object->dynamic->identity.cpu() != context.system.cpu())
        continue;
      const auto has_function = [&](const std::string& function) {
        return context.objects.exports(*object).value_or(PeExports()).has(function);
      };
      load.alternatives.push_back(
          {path, is_same_dll(path, load.soname) &&
                     (load.missing_symbols.empty() || has_function(load.missing_symbols[0]))});
    }
  }
}

}  // namespace gpuwhy
