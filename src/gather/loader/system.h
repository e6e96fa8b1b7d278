// What a root's C library adds to every search: its cache, default folders and CPU subfolders.
#pragma once

#include "base/system.h"
#include "formats/loader_cache.h"
#include "gather/loader/objects.h"

namespace gpuwhy {

class LoaderSystem {
 public:
  /// `interpreter` is a program's PT_INTERP; if empty, the usual one for `cpu` is taken.
  LoaderSystem(const Tree& tree, std::string cpu, const std::string& interpreter);

  const std::string& cpu() const { return cpu_; }
  const std::string& interpreter() const { return interpreter_; }
  bool is_musl() const { return contains(interpreter_, "musl"); }
  /// Empty if there is no glibc, or it does not say.
  const std::string& glibc() const { return glibc_; }
  const Strings& default_folders() const { return default_folders_; }
  const std::vector<CacheEntry>& cache() const { return cache_; }
  /// Why the cache was left unread, if there is one.
  const std::string& cache_damage() const { return cache_damage_; }

  /// The file that the cache names for a soname; empty if none.
  std::string from_cache(std::string_view soname) const;

  /// The subfolders of `folder` for this CPU that exist, best first, then `folder` itself.
  const Strings& variants_of(const std::string& folder) const;

  /// Replaces $ORIGIN, $LIB and $PLATFORM.
  std::string expand(std::string_view path, std::string_view origin) const;

 private:
  void read_cache();

  const Tree& tree_;
  std::string cpu_;
  std::string interpreter_;
  std::string glibc_;
  std::string platform_;
  Strings default_folders_;
  Strings hwcaps_;      // "x86-64-v3", best first
  Strings subfolders_;  // relative, best first
  std::vector<CacheEntry> cache_;
  std::string cache_damage_;
  mutable std::map<std::string, Strings> variants_;
};

}  // namespace gpuwhy
