#include "judge/coverage.h"

#include "base/format.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

/// The driver takes the PTX of the newest architecture that fits. Null if none does.
const GpuCode* chosen_ptx(const CodeGroup& group, const Arch& gpu) {
  const GpuCode* chosen = nullptr;
  for (const CodeEntry& entry : group.entries)
    if (runs_on(entry.code, gpu) == Fit::jit) chosen = &entry.code;
  return chosen;
}

bool has_stubs(const Library& library) {
  return library.role == Role::primary && std::ranges::any_of(library.groups, &CodeGroup::stub);
}

}  // namespace

Coverage coverage_of(const Package& package, const Arch& gpu, bool force_ptx) {
  const std::vector<LibraryGroup> groups = baseline(package.libraries, gpu.vendor);
  if (groups.empty()) {
    const auto stubbed = std::ranges::find_if(package.libraries, has_stubs);
    return stubbed == package.libraries.end() ? Coverage()
                                              : Coverage{Coverage::Kind::only_stubs, &*stubbed};
  }
  Coverage coverage{.library = groups[0].library};
  Fit worst = Fit::native;
  Fit best = Fit::none;
  for (const auto& [library, group] : groups) {
    const GpuCode* ptx = chosen_ptx(*group, gpu);
    const Fit fit = !force_ptx ? best_fit(*group, gpu) : ptx ? Fit::jit : Fit::none;
    if (fit < worst) coverage.library = library;
    worst = std::min(worst, fit);
    best = std::max(best, fit);
    if (fit == Fit::jit && ptx && Version(ptx->ptx_version) > Version(coverage.ptx_version))
      coverage.ptx_version = ptx->ptx_version;
  }
  switch (worst) {
    case Fit::none:
      coverage.kind = best == Fit::none ? Coverage::Kind::none : Coverage::Kind::partial;
      break;
    case Fit::unsure: coverage.kind = Coverage::Kind::unsure; break;
    case Fit::jit: coverage.kind = Coverage::Kind::jit; break;
    case Fit::native: coverage.kind = Coverage::Kind::native; break;
  }
  return coverage;
}

Evidence baseline_evidence(const Package& package, Vendor vendor) {
  const std::vector<LibraryGroup> groups = baseline(package.libraries, vendor);
  if (groups.empty()) return {"it has no GPU code", package.path};
  const Strings native = arch_names(common_archs(groups, CodeKind::native));
  const Strings ptx = arch_names(common_archs(groups, CodeKind::ptx));
  std::string fact =
      native.empty() ? "it has no machine code" : "it is built for " + join(native, ", ");
  if (vendor == Vendor::nvidia) fact += ptx.empty() ? "; no PTX" : "; PTX for " + join(ptx, ", ");
  if (!common_archs(groups, CodeKind::spirv).empty()) fact += "; SPIR-V for any GPU";
  return {fact, groups[0].library->path};
}

bool has_kernels_for(const Library& library, const Arch& gpu) {
  return std::ranges::all_of(library.groups, &CodeGroup::stub) ||
         std::ranges::any_of(library.groups, [&](const CodeGroup& group) {
           return !group.stub && best_fit(group, gpu) != Fit::none;
         });
}

}  // namespace gpuwhy
