#include "judge/fallback.h"

namespace gpuwhy {
namespace {

/// Best first.
enum class Standing {
  runs,
  may_run,
  crashes,  // it starts, so no other is tried
  runs_on_vulkan,
  runs_integrated,
  runs_integrated_on_vulkan,
  may_run_otherwise,
  no_gpu,
  mendable,
  turned_off,
  vulkan_fails,
  lacks_code,
  other_vendor,
};

Standing standing_of(const PackageVerdict& outcome, Fallback fallback) {
  const bool is_own = outcome.backend && outcome.backend != Backend::vulkan;
  const bool integrated = outcome.gpu && outcome.gpu->integrated.is(true);
  switch (outcome.verdict()) {
    case Verdict::runs:
      if (integrated)
        return is_own ? Standing::runs_integrated : Standing::runs_integrated_on_vulkan;
      return is_own ? Standing::runs : Standing::runs_on_vulkan;
    case Verdict::unknown: return is_own ? Standing::may_run : Standing::may_run_otherwise;
    case Verdict::no_gpu: return Standing::no_gpu;
    case Verdict::fails: break;
  }
  const auto has_error_of = [&](Code code) {
    return std::ranges::any_of(outcome.findings, [&](const Finding& finding) {
      return is_error(finding) && finding.code == code;
    });
  };
  if (has_error_of(Code::wrong_vendor_build)) return Standing::other_vendor;
  if (fallback == Fallback::if_not_started && is_own &&
      std::ranges::all_of(outcome.findings, [](const Finding& finding) {
        return !is_error(finding) || stage_of(finding.code) == Stage::code ||
               finding.code == Code::ptx_too_new;
      }))
    return Standing::crashes;
  if (has_error_of(Code::arch_not_in_build) || has_error_of(Code::blas_kernels_missing))
    return Standing::lacks_code;
  if (has_error_of(Code::gpu_disabled_by_setting) || has_error_of(Code::variable_not_in_service))
    return Standing::turned_off;
  return is_own ? Standing::mendable : Standing::vulkan_fails;
}

/// Those that `test` picks, unless it picks none.
void prefer(std::vector<size_t>& variants, const std::function<bool(size_t)>& test) {
  if (std::ranges::any_of(variants, test)) std::erase_if(variants, std::not_fn(test));
}

std::vector<size_t> candidates(const Build& build, const Package& package, const Host& host) {
  std::vector<size_t> found;
  for (size_t i = 0; i < package.variants.size(); ++i) found.push_back(i);
  const auto jetson_of = [&](size_t i) { return package.variants[i].demands.jetson; };
  prefer(found, [&](size_t i) {
    return !jetson_of(i).empty() && host.system.jetson.value.starts_with(jetson_of(i));
  });
  prefer(found, [&](size_t i) { return jetson_of(i).empty(); });
  // A program that is linked to NVIDIA's driver does not start without it, whatever else it has.
  const bool needs_libcuda = std::ranges::any_of(build.loads, [&](const Load& load) {
    return load.package == package.name && !load.variant && load.status == LoadStatus::driver &&
           load.need == Need::import;
  });
  if (needs_libcuda && (host.nvidia.libcuda.absent() ||
                        (!host.nvidia.libcuda.known() && !host.has_gpu(Vendor::nvidia))))
    prefer(found, [&](size_t i) { return package.variants[i].backend.is(Backend::cuda); });
  if (build.launch && build.launch->observed && host.machine_id == build.machine_id)
    prefer(found, [&](size_t i) {
      return std::ranges::any_of(package.libraries, [&](const Library& library) {
        return library.variant == i && has(build.launch->observed->libraries, library.path);
      });
    });
  return found;
}

}  // namespace

Landing follow_fallback(const Build& build, const Package& package, const Host& host,
                        const std::function<std::vector<PackageVerdict>(size_t)>& outcome_of) {
  struct Attempt {
    size_t variant;
    Standing standing;
    PackageVerdict outcome;
    std::ptrdiff_t gpus_served;
  };
  std::vector<Attempt> attempts;
  for (const size_t variant : candidates(build, package, host)) {
    const std::vector<PackageVerdict> all = outcome_of(variant);
    PackageVerdict outcome = *std::ranges::find_if(all, &PackageVerdict::counted);
    attempts.push_back({variant, standing_of(outcome, profile_of(package.framework).fallback),
                        std::move(outcome),
                        std::ranges::count(all, Verdict::runs, &PackageVerdict::verdict)});
  }
  // Later ones ask less of the driver, so it is they that say what is needed at the least.
  const bool driver_is_open =
      host.described && host.has_gpu(Vendor::nvidia) && !host.nvidia.module.version.known();
  std::ranges::stable_sort(attempts, {}, [&](const Attempt& attempt) {
    const bool prefers_later = attempt.standing == Standing::mendable ||
                               (driver_is_open && attempt.standing == Standing::runs);
    return std::tuple(attempt.standing, -attempt.gpus_served,
                      std::ranges::count_if(attempt.outcome.findings, is_error),
                      prefers_later ? SIZE_MAX - attempt.variant : attempt.variant);
  });
  Landing landing{attempts[0].variant};
  landing.among_several = driver_is_open && attempts.size() > 1 &&
                          attempts[1].standing == Standing::runs &&
                          attempts[1].gpus_served == attempts[0].gpus_served;
  for (const Attempt& other : attempts)
    if (!landing.detour && other.standing >= Standing::mendable &&
        other.standing != Standing::other_vendor && other.outcome.backend != Backend::vulkan)
      if (const auto cause = std::ranges::find_if(other.outcome.findings, is_error);
          cause != other.outcome.findings.end())
        landing.detour = *cause;
  return landing;
}

}  // namespace gpuwhy
