#include "model/library.h"

#include <set>

namespace gpuwhy {
namespace {

/// Sorts, and folds entries with equal code into one.
void fold(std::vector<CodeEntry>& entries) {
  if (std::ranges::adjacent_find(entries, std::greater_equal(), &CodeEntry::code) == entries.end())
    return;
  std::ranges::stable_sort(entries, {}, &CodeEntry::code);
  std::vector<CodeEntry> folded;
  for (CodeEntry& entry : entries) {
    if (folded.empty() || folded.back().code != entry.code) {
      folded.push_back(std::move(entry));
    } else {
      folded.back().count += entry.count;
      folded.back().bytes += entry.bytes;
    }
  }
  entries = std::move(folded);
}

/// Higher is broader. NVIDIA code serves a major version; AMD code serves one processor.
std::pair<size_t, int> breadth(const CodeGroup& group, Vendor vendor) {
  std::vector<std::pair<int, std::string_view>> generations;
  generations.reserve(group.entries.size());
  int oldest = INT32_MAX;
  for (const CodeEntry& entry : group.entries) {
    const Arch& arch = entry.code.arch;
    if (arch.vendor != vendor || entry.code.kind == CodeKind::lto) continue;
    add_once(generations, std::pair(arch.sm / 10, std::string_view(arch.gfx)));
    oldest = std::min(oldest, arch.sm);
  }
  return {generations.size(), -oldest};
}

/// sm_100f code stands for sm_100 code, so machine code is compared by what it serves.
bool holds(const CodeGroup& group, const Arch& arch, CodeKind kind) {
  if (kind == CodeKind::native && arch.vendor == Vendor::nvidia)
    return best_fit(group, Arch::nvidia(arch.sm)) == Fit::native;
  return std::ranges::any_of(group.entries, [&](const CodeEntry& entry) {
    return entry.code.arch == arch && entry.code.kind == kind;
  });
}

uint64_t bytes_of(const CodeGroup& group) {
  uint64_t bytes = 0;
  for (const CodeEntry& entry : group.entries) bytes += entry.bytes;
  return bytes;
}

/// Whether the group is a helper or a third party's code, compiled with settings of its own, beside
/// the bulk of a package's kernels. A bulk that starts at Ampere may itself be a fast path, so only
/// a few files yield to that, and none if it has a part for one GPU alone.
bool is_dwarfed(const CodeGroup& group, const CodeGroup& bulk) {
  constexpr uint64_t kFew = 4;
  constexpr uint64_t kManyTimes = 20;
  constexpr uint64_t kSeveralTimes = 4;
  constexpr int kAmpere = 80;
  const Arch& oldest = bulk.entries[0].code.arch;
  if (group.containers >= bulk.containers || bytes_of(group) >= bytes_of(bulk)) return false;
  const bool is_general = oldest.vendor == Vendor::nvidia && oldest.sm < kAmpere;
  if (is_general && bytes_of(group) * kSeveralTimes < bytes_of(bulk)) return true;
  return group.containers <= kFew && group.containers * kManyTimes < bulk.containers &&
         (is_general || std::ranges::none_of(
                            bulk.entries, [](const CodeEntry& e) { return e.code.arch.suffix; }));
}

}  // namespace

bool KernelFiles::serve(const Arch& gpu) const {
  return std::ranges::any_of(archs,
                             [&](const Arch& own) { return runs_on({own}, gpu) != Fit::none; });
}

void add_container(std::vector<CodeGroup>& groups, std::vector<CodeEntry> entries, bool stub) {
  if (entries.empty()) return;
  fold(entries);
  const auto same = std::ranges::find_if(groups, [&](const CodeGroup& group) {
    return group.stub == stub &&
           std::ranges::equal(group.entries, entries, {}, &CodeEntry::code, &CodeEntry::code);
  });
  if (same == groups.end()) {
    groups.push_back({std::move(entries), 1, stub});
    return;
  }
  ++same->containers;
  for (size_t i = 0; i < entries.size(); ++i) {
    same->entries[i].count += entries[i].count;
    same->entries[i].bytes += entries[i].bytes;
  }
}

std::vector<CodeEntry> total_code(const Library& library) {
  std::vector<CodeEntry> all;
  for (const CodeGroup& group : library.groups) append(all, group.entries);
  for (CodeEntry& entry : all) entry.code.ptx_version.clear();
  fold(all);
  return all;
}

Fit best_fit(const CodeGroup& group, const Arch& gpu) {
  Fit best = Fit::none;
  std::set<char> sramecc_modes;
  for (const CodeEntry& entry : group.entries) {
    const Fit fit = runs_on(entry.code, gpu);
    best = std::max(best, fit);
    if (fit == Fit::unsure && entry.code.arch.sramecc)
      sramecc_modes.insert(entry.code.arch.sramecc);
  }
  return sramecc_modes.size() == 2 ? Fit::native : best;
}

std::vector<LibraryGroup> baseline(const std::vector<Library>& libraries, Vendor vendor) {
  std::vector<LibraryGroup> all;
  for (const Library& library : libraries)
    for (const CodeGroup& group : library.groups)
      if (library.role == Role::primary && !group.stub && breadth(group, vendor).first > 0)
        all.push_back({&library, &group});
  if (all.empty()) return all;
  const CodeGroup& bulk =
      *std::ranges::max_element(all, {}, [](const auto& g) { return g.group->containers; })->group;

  std::vector<LibraryGroup> broadest;
  std::pair<size_t, int> record;
  for (const LibraryGroup& candidate : all) {
    const auto score = breadth(*candidate.group, vendor);
    if (score < record || is_dwarfed(*candidate.group, bulk)) continue;
    if (score > record) broadest.clear();
    record = score;
    broadest.push_back(candidate);
  }
  return broadest;
}

std::vector<Arch> common_archs(const std::vector<LibraryGroup>& groups, CodeKind kind) {
  std::vector<Arch> common;
  if (groups.empty()) return common;
  const auto commonest = std::ranges::max_element(
      groups, {}, [](const LibraryGroup& g) { return g.group->containers; });
  for (const CodeEntry& entry : commonest->group->entries) {
    if (entry.code.kind != kind) continue;
    const auto has_it = [&](const LibraryGroup& g) {
      return holds(*g.group, entry.code.arch, kind);
    };
    if (std::ranges::all_of(groups, has_it)) add_once(common, entry.code.arch);
  }
  return common;
}

Strings arch_names(const std::vector<Arch>& archs) {
  Strings names;
  for (const Arch& arch : archs) names.push_back(to_string(arch));
  return names;
}

}  // namespace gpuwhy
