#include "gather/loader/system.h"

#include "base/path.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

struct CpuLevel {
  int level = 1;  // of the x86-64 psABI
  bool intel = false;
};

CpuLevel own_cpu_level() {
  CpuLevel cpu;
#ifdef __x86_64__
  cpu.intel = __builtin_cpu_is("intel");
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return cpu;
  cpu.level = 2;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return cpu;
  cpu.level = 3;
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    cpu.level = 4;
#endif
  return cpu;
}

/// Every selection of `parts` in their order, fullest first: a/b, a, b.
Strings combinations(const Strings& parts) {
  Strings all;
  for (size_t mask = (size_t{1} << parts.size()) - 1; mask > 0; --mask) {
    Strings chosen;
    for (size_t i = 0; i < parts.size(); ++i)
      if (mask >> (parts.size() - 1 - i) & 1) chosen.push_back(parts[i]);
    add_once(all, join(chosen, "/"));
  }
  return all;
}

std::string usual_interpreter(const Tree& tree, const std::string& cpu) {
  const std::string glibc =
      cpu == "x86_64" ? "/lib64/ld-linux-x86-64.so.2" : strf("/lib/ld-linux-{}.so.1", cpu);
  const std::string musl = strf("/lib/ld-musl-{}.so.1", cpu);
  return !tree.exists(glibc) && tree.exists(musl) ? musl : glibc;
}

/// Each distribution compiles its own list into the loader, where each entry ends with a slash.
Strings read_default_folders(const Tree& tree, const std::string& interpreter,
                             const std::string& cpu) {
  if (contains(interpreter, "musl")) return {"/lib", "/usr/local/lib", "/usr/lib"};
  Strings folders;
  for (const std::string& text : strings_in(tree, interpreter, "/lib"))
    if (text.starts_with('/') && text.ends_with('/') && !contains(text, " "))
      folders.push_back(normalize(text));
  if (!folders.empty()) return folders;
  return {strf("/lib/{}-linux-gnu", cpu),
          strf("/usr/lib/{}-linux-gnu", cpu),
          "/lib64",
          "/usr/lib64",
          "/lib",
          "/usr/lib"};
}

std::string read_glibc_version(const Tree& tree, const std::string& interpreter,
                               const Strings& folders) {
  Strings files{interpreter};  // the loader carries the version from 2.33 on
  for (const std::string& folder : folders) files.push_back(folder + "/libc.so.6");
  for (const std::string& path : files) {
    const auto text = with_elf(tree, path, [](const Elf& elf) -> Result<std::string> {
      const Section* section = elf.section(".rodata");
      return section ? elf.contents(*section) : std::string();
    });
    const std::string version =
        find_version(after(text.value_or(""), " release version ").substr(0, 8));
    if (!version.empty()) return version;
  }
  return {};
}

/// The length of `$NAME` or `${NAME}` at the start of `text`, or 0.
size_t token_length(std::string_view text, std::string_view name) {
  if (text.starts_with(strf("${{{}}}", name))) return name.size() + 3;
  if (!text.substr(1).starts_with(name)) return 0;
  const char next = text.size() > name.size() + 1 ? text[name.size() + 1] : '/';
  return is_letter(next) || is_digit(next) || next == '_' ? 0 : name.size() + 1;
}

}  // namespace

LoaderSystem::LoaderSystem(const Tree& tree, std::string cpu, const std::string& interpreter)
    : tree_(tree),
      cpu_(std::move(cpu)),
      interpreter_(interpreter.empty() ? usual_interpreter(tree, cpu_) : interpreter),
      platform_(cpu_),
      default_folders_(read_default_folders(tree, interpreter_, cpu_)) {
  if (is_musl()) return;
  glibc_ = read_glibc_version(tree, interpreter_, default_folders_);
  read_cache();

  const CpuLevel own = cpu_ == own_cpu() ? own_cpu_level() : CpuLevel();
  if (own.intel && own.level >= 3) platform_ = "haswell";
  const Version version(glibc_);
  if (version.empty() || version >= Version("2.33"))
    for (int level = own.level; level > 1; --level) hwcaps_.push_back(strf("x86-64-v{}", level));
  for (const std::string& name : hwcaps_) subfolders_.push_back("glibc-hwcaps/" + name);
  if (version.empty() || version >= Version("2.37")) return;
  Strings legacy{"tls", platform_};
  if (own.intel && own.level == 4) legacy.emplace_back("avx512_1");
  if (cpu_ == "x86_64") legacy.push_back(cpu_);
  append(subfolders_, combinations(legacy));
}

void LoaderSystem::read_cache() {
  const auto entries = tree_.read("/etc/ld.so.cache").and_then([](const std::string& data) {
    return read_loader_cache(data);
  });
  if (!entries && !entries.error().not_found()) cache_damage_ = entries.error().message;
  if (entries) cache_ = *entries;
  std::erase_if(cache_, [&](const CacheEntry& entry) { return entry.cpu != cpu_; });
}

std::string LoaderSystem::from_cache(std::string_view soname) const {
  const CacheEntry* best = nullptr;
  const auto rank = [&](const CacheEntry& entry) {
    return std::ranges::find(hwcaps_, entry.hwcaps);
  };
  for (const CacheEntry& entry : cache_) {
    if (entry.soname != soname || (!entry.hwcaps.empty() && rank(entry) == hwcaps_.end())) continue;
    const auto searched = [&](const std::string& name) { return has(subfolders_, name); };
    if (!std::ranges::all_of(entry.legacy_hwcaps, searched)) continue;
    if (!best || rank(entry) < rank(*best)) best = &entry;
  }
  return best ? best->path : "";
}

const Strings& LoaderSystem::variants_of(const std::string& folder) const {
  const auto [slot, added] = variants_.try_emplace(folder);
  if (!added || !tree_.is_folder(folder)) return slot->second;
  for (const std::string& name : subfolders_)
    if (tree_.is_folder(path_join(folder, name))) slot->second.push_back(path_join(folder, name));
  slot->second.push_back(folder);
  return slot->second;
}

std::string LoaderSystem::expand(std::string_view path, std::string_view origin) const {
  std::string_view lib = default_folders_[0];
  lib.remove_prefix(lib.starts_with("/usr/") ? 5 : 1);
  const std::pair<std::string_view, std::string_view> tokens[] = {
      {"ORIGIN", origin}, {"LIB", lib}, {"PLATFORM", platform_}};
  std::string out;
  while (!path.empty()) {
    std::string_view piece = path.substr(0, 1);
    size_t length = 1;
    for (const auto& [name, value] : tokens) {
      if (path[0] != '$' || token_length(path, name) == 0) continue;
      piece = value;
      length = token_length(path, name);
    }
    out += piece;
    path.remove_prefix(length);
  }
  return out;
}

}  // namespace gpuwhy
