// Whether the NVIDIA driver is new enough for the build.
#include "base/version.h"
#include "judge/assumptions.h"
#include "judge/engine.h"
#include "judge/rules/rules.h"
#include "judge/rules/windows_driver.h"

namespace gpuwhy {
namespace {

constexpr const char* kVerifyOrUpdate = "Run 'gpuwhy verify', or use a newer gpuwhy.";

/// A driver given as "550" stands for the whole branch.
bool older_than(const std::string& driver, const std::string& needed) {
  const Version have(driver);
  return have < Version(Version(needed).head(have.size()));
}

Remedy upgrade_or_replace(const Case& c, std::string needed) {
  // A driver that takes the build's CUDA may still be too old for its PTX, or for the GPU.
  if (c.gpu->arch.known())
    if (const Version all(driver_needed(c.catalog, c.package, c.gpu->arch.value, c.host));
        all.part(0) > Version(needed).part(0))
      needed = all.head(1);
  const int last = c.catalog.last_driver_branch_for(c.gpu->arch.value).value_or(INT32_MAX);
  const bool takes_12 =
      !older_than(c.driver_version().value, c.catalog.driver_for_cuda("12", c.host));
  const SoftwareRow* row = c.row();
  if (row && !row->for_cuda_12.empty() && takes_12 && c.coverage().served() &&
      Version(c.package.runtime_version.value).part(0) > 12)
    return {strf("Upgrade the driver to {} or later, or install {} in its place.", needed,
                 row->for_cuda_12),
            change::Reinstall{{c.package.installed_as()}, {row->for_cuda_12}}};
  if (row && row->compiles)
    return steps(strf(
        "Upgrade the driver to {} or later, or give it an older CUDA to compile with.", needed));
  if (c.gpu->arch.known() && last < Version(needed).part(0))
    return replace_build(
        strf("No driver after {} supports this GPU, so install an older build.", last));
  return replace_build(
      strf("Upgrade the driver{} to {} or later, or install a build for this driver.",
           c.host.system.wsl.is(true) ? " on Windows" : "", needed));
}

Evidence driver_evidence(const Fact<std::string>& driver) {
  return {"the driver is " + driver.value, driver.source, true};
}

std::string newest_cuda(const Catalog& catalog) {
  return catalog.cuda_toolkits.empty() ? "" : catalog.cuda_toolkits.back().cuda;
}

/// The message gives the driver's level as a number, such as 12040.
Answer by_api_level(const Case& c, int level) {
  const Fact<std::string>& cuda = c.package.runtime_version;
  return holds({.message = strf("the driver supports CUDA up to {}.{}, and {} is built for {}",
                                level / 1000, level % 1000 / 10, c.package.name,
                                cuda.known() ? "CUDA " + cuda.value : "a later one")});
}

/// The build does not say which CUDA it is for.
Answer against_any_cuda(const Case& c, const Fact<std::string>& driver) {
  const std::string newest = newest_cuda(c.catalog);
  const std::string needed = c.catalog.driver_for_cuda(newest, c.host);
  if (!needed.empty() && !older_than(driver.value, needed)) return refuted();
  if (c.symptom) return possibly({.evidence = {driver_evidence(driver)}});
  // Code that no reader knows, and that links no CUDA runtime, asks the driver for no version.
  const bool is_framework =
      c.profile().recognised && c.package.framework != Framework::file && !c.profile().is_native;
  if (!is_framework || !c.package.parent.empty()) return refuted();
  return lacking(strf("the CUDA version of {} is unknown, and CUDA {} needs driver {} or later",
                      describe(c.package), Version(newest).part(0), needed),
                 {c.backend_evidence(), driver_evidence(driver)}, kVerifyOrUpdate);
}

/// A real machine's driver has already taken its GPU; one that is only named may predate it.
std::optional<Finding> older_than_gpu(const Case& c, const Fact<std::string>& driver) {
  if (!driver.source.is(Source::Kind::option) || !c.gpu->arch.known()) return std::nullopt;
  const std::string needed = c.catalog.oldest_driver_for(c.gpu->arch.value);
  if (needed.empty() || !older_than(driver.value, needed)) return std::nullopt;
  return Finding{.message = strf("driver {} is older than {}, which needs {} or later",
                                 driver.value, describe(*c.gpu), needed),
                 .evidence = {driver_evidence(driver), c.gpu_evidence()},
                 .remedy = steps(strf("Upgrade the driver to {} or later.", needed))};
}

Answer against_own_cuda(const Case& c, const Fact<std::string>& driver) {
  const Fact<std::string>& cuda = c.package.runtime_version;
  const std::string needed = cuda.known() ? c.catalog.driver_for_cuda(cuda.value, c.host) : "";
  if (!needed.empty() && older_than(driver.value, needed))
    return holds({.message = strf("driver {} is too old for CUDA {}, which needs {} or later",
                                  driver.value, Version(cuda.value).part(0), needed),
                  .evidence = {driver_evidence(driver), c.backend_evidence()},
                  .remedy = upgrade_or_replace(c, needed)});
  if (const int own = driver_demanded(c.package, c.gpu->arch.value);
      Version(driver.value).part(0) < own)
    return holds(
        {.message = strf("{} passes over this GPU with a driver older than {}, and this one is {}",
                         c.package.name, own, driver.value),
         .evidence = {driver_evidence(driver), c.backend_evidence()},
         .remedy = steps(strf("Upgrade the driver to {} or later.", own))});
  if (auto finding = older_than_gpu(c, driver)) return holds(std::move(*finding));
  // A message that names no package may be from another than the one that the text shows.
  const bool may_be_others = c.symptom && c.symptom->package.empty() && !c.has_files();
  if (!cuda.known() || may_be_others) return against_any_cuda(c, driver);
  if (needed.empty() && Version(cuda.value) > Version(newest_cuda(c.catalog)))
    return lacking(strf("gpuwhy does not know which driver CUDA {} needs", cuda.value),
                   {c.backend_evidence(), driver_evidence(driver)}, kVerifyOrUpdate);
  return refuted();
}

Answer driver_too_old(const Case& c) {
  if (const auto level = parse_int(c.detail("driver_api"))) return by_api_level(c, *level);
  if (!c.on_own_vendor()) return without_own_gpu(c);
  if (c.on(Vendor::amd) && is_windows(c.host)) return hip_runtime_missing(c);
  if (c.on(Vendor::amd)) return inapplicable();  // amdgpu has no version that ROCm asks for
  if (!c.on(Vendor::nvidia)) return unknown();
  // A Jetson's driver comes with its system software, and is not numbered like the others.
  if (c.host.system.jetson.known()) return assumed();
  if (c.found_gpu()) return refuted();  // perhaps through a compatibility library
  const Fact<std::string> driver = c.driver_version();
  if (driver.known()) return against_own_cuda(c, driver);
  if (c.host.described) return assumed();
  // A driver that is not running has no version to know.
  for (const Code cause : {Code::driver_not_loaded, Code::other_driver_bound})
    if (ask(cause, c).status == Answer::Status::holds) return inapplicable();
  return lacking("the NVIDIA driver's version is unknown", {c.gpu_evidence()},
                 "Give it with --driver, or run gpuwhy on that machine.");
}

Answer against_own_ptx(const Case& c, const Coverage& coverage) {
  const Fact<std::string> driver = c.driver_version();
  const Evidence relies_on{strf("its only code for this GPU is PTX {}", coverage.ptx_version),
                           coverage.library->path};
  const Version needed(c.catalog.driver_for_ptx(coverage.ptx_version));
  if (needed.empty())
    return lacking(strf("gpuwhy does not know which driver compiles PTX {}", coverage.ptx_version),
                   {relies_on}, kVerifyOrUpdate);
  if (Version(driver.value).part(0) >= needed.part(0)) return unknown();
  return holds({.message = strf("driver {} cannot compile the PTX that {} relies on for this GPU",
                                driver.value, describe(c.package)),
                .evidence = {c.gpu_evidence(), relies_on, driver_evidence(driver)},
                .remedy = upgrade_or_replace(c, needed.head(1))});
}

/// The message does not say whose PTX it was, so no package is blamed or replaced.
Answer against_ptx_of_toolkit(const Case& c, const std::string& cuda) {
  const Fact<std::string> driver = c.driver_version();
  const Version needed(c.catalog.driver_for_ptx(c.catalog.ptx_for_cuda(cuda)));
  if (needed.empty() || Version(driver.value).part(0) >= needed.part(0)) return unknown();
  return holds(
      {.message = strf("driver {} cannot compile the PTX that CUDA {} writes", driver.value, cuda),
       .evidence = {driver_evidence(driver), c.backend_evidence()},
       .remedy = steps(strf("Upgrade the driver to {} or later, or install builds for the CUDA "
                            "version that nvidia-smi shows.",
                            needed.head(1)))});
}

/// A program can also write PTX as it runs, so nothing refutes this.
Answer ptx_too_new(const Case& c) {
  if (!c.on(Vendor::nvidia) || c.host.system.jetson.known() || !c.driver_version().known())
    return unknown();
  if (const Coverage& coverage = c.coverage();
      coverage.kind == Coverage::Kind::jit && !coverage.ptx_version.empty())
    return against_own_ptx(c, coverage);
  const Fact<std::string>& cuda = c.package.runtime_version;
  return c.symptom && cuda.known() ? against_ptx_of_toolkit(c, cuda.value) : unknown();
}

}  // namespace

Rules driver_version_rules() {
  return {
      {{Code::driver_too_old, Severity::error,
        "The NVIDIA driver is older than the build's major version of CUDA: 11 needs driver 450, "
        "12 needs 525 and 13 needs 580; on Windows, 452.39, 528.33 and 580. Within a major "
        "version, a newer build runs on an older driver. Or Intel's compute runtime does not list "
        "the GPU.",
        "Upgrade the driver, or install a build for an older CUDA."},
       driver_too_old,
       Duty::required},
      {{Code::ptx_too_new, Severity::error,
        "The build has only PTX for this GPU, written by a newer toolkit than the driver can "
        "compile. That gives CUDA error 222.",
        "Upgrade the driver, or install a build with machine code for the GPU."},
       ptx_too_new},
  };
}

}  // namespace gpuwhy
