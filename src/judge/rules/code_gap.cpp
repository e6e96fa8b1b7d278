#include "judge/rules/code_gap.h"

namespace gpuwhy {
namespace {

bool is_split_by_gpu(const Library& library) { return !library.kpack_paths.empty(); }

std::optional<CodeGap> gap_in_own_code(const Case& c, const Arch& arch) {
  const Coverage& coverage = c.coverage();
  if (coverage.kind == Coverage::Kind::none)
    return CodeGap{coverage.library, baseline_evidence(c.package, arch.vendor)};
  if (coverage.kind != Coverage::Kind::no_code) return std::nullopt;
  for (const Library& library : c.package.libraries)
    if (library.role == Role::primary && is_split_by_gpu(library))
      return CodeGap{&library, baseline_evidence(c.package, arch.vendor)};
  return std::nullopt;
}

std::optional<CodeGap> gap_in_compute_libraries(const Case& c, const Arch& arch) {
  std::map<std::string, std::vector<const Library*>> families;
  for (const Library& library : c.package.libraries) {
    if (library.role != Role::compute) continue;
    const VendorLibrary* row = c.catalog.vendor_library(library.path);
    if (row && row->backend == c.backend.value) families[row->name].push_back(&library);
  }
  for (const auto& [name, family] : families) {
    if (std::ranges::any_of(family, [](const Library* one) { return !one->damage.empty(); }))
      continue;
    const Library& largest = **std::ranges::max_element(family, {}, &Library::size);
    const bool split_and_empty = is_split_by_gpu(largest) && largest.groups.empty();
    if (has_kernels_for(family, arch) && !split_and_empty) continue;
    Strings archs;
    for (const CodeEntry& entry : total_code(largest)) add_once(archs, to_string(entry.code.arch));
    return CodeGap{&largest,
                   {strf("{} has code for {}", name, archs.empty() ? "no GPU" : join(archs, ", ")),
                    largest.path}};
  }
  return std::nullopt;
}

}  // namespace

bool has_judgeable_code(const Case& subject) {
  return subject.on_own_vendor() && subject.package.backend.is(subject.backend.value) &&
         !subject.profile().compiler && is_fully_read(subject.package);
}

std::optional<CodeGap> find_code_gap(const Case& subject) {
  const auto arch = subject.arch();
  if (!arch || !has_judgeable_code(subject)) return std::nullopt;
  if (auto gap = gap_in_own_code(subject, *arch)) return gap;
  return gap_in_compute_libraries(subject, *arch);
}

}  // namespace gpuwhy
