#include "judge/hip_runtime.h"

#include "base/version.h"

namespace gpuwhy {
namespace {

constexpr const char* kLastWithoutPerGpuOverrides = "6.1";
constexpr const char* kLastWithoutUuids = "6.1";
constexpr const char* kLastWithoutVersion6 = "6.1";
constexpr const char* kLastWithoutGenericTargets = "6.3";

bool is_up_to(const Package& package, const std::string& last) {
  const Version own(package.runtime_version.value);
  if (!package.backend.is(Backend::rocm) || own.empty() || last.empty()) return false;
  return own.size() > 1 ? Version(own.head(2)) <= Version(last)
                        : own.part(0) < Version(last).part(0);
}

bool is_only_generic(const CodeGroup& group, const Arch& gpu) {
  return best_fit(group, gpu) != Fit::none &&
         std::ranges::all_of(group.entries, [&](const CodeEntry& entry) {
           return entry.code.arch.gfx == generic_target(gpu) ||
                  runs_on(entry.code, gpu) == Fit::none;
         });
}

}  // namespace

RuntimeLimits limits_of(const Catalog& catalog, const Package& package) {
  RuntimeLimits limits{.per_gpu_overrides = !is_up_to(package, kLastWithoutPerGpuOverrides),
                       .uuids_in_hip_mask = !is_up_to(package, kLastWithoutUuids)};
  for (const AmdTarget& row : catalog.amd_targets)
    if (is_up_to(package, row.unknown_to)) limits.unknown_processors.push_back(row.arch.gfx);
  return limits;
}

std::optional<Finding> refused_by_hip(const Case& c, const Arch& gpu) {
  const auto refusal = [&](const std::string& what, const Library* library,
                           const std::string& last) {
    Finding finding{
        .message = strf("HIP {} {}", c.package.runtime_version.value, what),
        .evidence = {c.gpu_evidence(),
                     {"that is the HIP that it uses", c.package.runtime_version.source}},
        .remedy = replace_build(strf("Use a ROCm later than {}.", last))};
    if (library) finding.evidence.push_back({"this is the code", library->path});
    return finding;
  };
  if (const AmdTarget* row = c.catalog.amd_target(gpu); row && is_up_to(c.package, row->unknown_to))
    return refusal(strf("does not know {}, and leaves this GPU out", gpu.gfx), nullptr,
                   row->unknown_to);
  for (const auto& [library, group] : baseline(c.package.libraries, Vendor::amd)) {
    if (is_only_generic(*group, gpu) && is_up_to(c.package, kLastWithoutGenericTargets))
      return refusal(strf("cannot load code for {}, which is all that {} has for this GPU",
                          generic_target(gpu), describe(c.package)),
                     library, kLastWithoutGenericTargets);
    if (library->code_object_version >= 6 && is_up_to(c.package, kLastWithoutVersion6))
      return refusal(strf("cannot load code objects of version {}", library->code_object_version),
                     library, kLastWithoutVersion6);
  }
  return std::nullopt;
}

bool numbering_may_shift(const Catalog& catalog, const Host& host) {
  return !is_windows(host) && std::ranges::any_of(host.gpus, [&](const Gpu& gpu) {
    if (gpu.vendor != Vendor::amd || !gpu.integrated.is(true)) return false;
    const AmdTarget* row = catalog.amd_target(gpu.arch.value);
    return !row || !row->unknown_to.empty();
  });
}

std::string how_to_select_on_windows(const Gpu& card) {
  return strf(
      "Set HIP_VISIBLE_DEVICES to the number that hipInfo or the program gives {}. Windows often "
      "makes integrated graphics 0, and the card 1.",
      describe(card));
}

}  // namespace gpuwhy
