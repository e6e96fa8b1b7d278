#include "judge/rules/code_gap.h"
#include "base/path.h"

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

/// cuDNN's engines are each for some GPUs and some operations, and it chooses among them.
bool is_dispensable(const Library& library) {
  return starts_with_any(base_name(library.path),
                         {"libcudnn_engines", "libcudnn_heuristic", "libcudnn_graph"});
}

}  // namespace

std::optional<CodeGap> gap_in_compute_libraries(const Case& c, const Arch& arch) {
  for (const Library& library : c.package.libraries) {
    const bool split_and_empty = is_split_by_gpu(library) && library.groups.empty();
    if (library.role != Role::compute || !library.damage.empty() ||
        (has_kernels_for(library, arch) && !split_and_empty))
      continue;
    const VendorLibrary* row = c.catalog.vendor_library(library.path);
    if (!row || row->backend != c.backend.value || is_dispensable(library)) continue;
    Strings archs;
    for (const CodeEntry& entry : total_code(library)) add_once(archs, to_string(entry.code.arch));
    return CodeGap{&library,
                   {strf("{} has code for {}", base_name(library.path),
                         archs.empty() ? "no GPU" : join(archs, ", ")),
                    library.path}};
  }
  return std::nullopt;
}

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
