#include "judge/assumptions.h"

#include "base/version.h"
#include "judge/container_runtime.h"
#include "judge/coverage.h"

#include "model/project.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

std::string driver_for_all(const Catalog& catalog, const Build& build, const Host& host,
                           std::span<const CheckResult> results) {
  std::string newest;
  for (const CheckResult& result : results)
    if (Version(result.needs_driver) > Version(newest)) newest = result.needs_driver;
  for (const Gpu& gpu : host.gpus)
    if (build.image && !newest.empty() && gpu.vendor == Vendor::nvidia)
      if (std::string needed = driver_required(catalog, *build.image, gpu);
          Version(needed) > Version(newest))
        newest = std::move(needed);
  return newest;
}

/// What the machine's account of itself leaves open, and the rules take to be in order.
Strings open_facts(const Build& build, const Host& host) {
  Strings open;
  const System& system = host.system;
  if (host.pasted && !system.cpu.known() && build.cpu.known())
    open.push_back(strf("an {} CPU", build.cpu.value));
  if (system.glibc.unknown() && build.glibc_needed.known() && !is_windows(host) && !is_macos(host))
    open.push_back(strf("glibc {} or later", build.glibc_needed.value));
  return open;
}

void add_machine_assumptions(const Catalog& catalog, const Build& build, const Host& host,
                             std::span<const CheckResult> results, Strings& assumed) {
  if (host.described) {
    const std::string driver =
        host.nvidia.module.version.known() ? "" : driver_for_all(catalog, build, host, results);
    assumed.push_back(
        strf("the machine with {} has a suitable CPU and {}, and a working {}", host.name,
             is_windows(host) ? "Windows" : "glibc",
             driver.empty() ? "driver" : strf("NVIDIA driver of {} or later", driver)));
    return;
  }
  if (host.gpus.empty()) return;
  if (!host.gpus_listed.known())
    assumed.push_back(strf("{} has no GPU besides those that its files show", host.name));
  if (const Strings open = open_facts(build, host); !open.empty())
    assumed.push_back("the machine has " + prose_list(open));
  if (host.system.jetson.known())
    assumed.emplace_back("the Jetson's JetPack suits the build, and this user may open its GPU");
}

}  // namespace

int driver_demanded(const Package& package, const Arch& gpu) {
  constexpr int kVolta = 70;
  const Demands& demands = package.demands;
  return std::max(demands.oldest_driver,
                  gpu.sm > 0 && gpu.sm < kVolta ? demands.oldest_driver_before_volta : 0);
}

std::string driver_needed(const Catalog& catalog, const Package& package, const Arch& gpu,
                          const Host& host) {
  Strings floors{catalog.oldest_driver_for(gpu),
                 package.runtime_version.known()
                     ? catalog.driver_for_cuda(package.runtime_version.value, host)
                     : ""};
  if (const int own = driver_demanded(package, gpu)) floors.push_back(std::to_string(own));
  if (const Coverage coverage = coverage_of(package, gpu); coverage.kind == Coverage::Kind::jit) {
    // Only the branch is the same on both systems.
    const std::string on_linux = catalog.driver_for_ptx(coverage.ptx_version);
    floors.push_back(is_windows(host) ? Version(on_linux).head(1) : on_linux);
  }
  return *std::ranges::max_element(floors, {},
                                   [](const std::string& version) { return Version(version); });
}

Strings assumptions_for(const Catalog& catalog, const Build& build, const Host& host,
                        std::span<const CheckResult> results) {
  Strings assumed;
  add_machine_assumptions(catalog, build, host, results, assumed);
  if (const std::string_view own = info_of(build.kind).assumption; !own.empty())
    assumed.push_back(strf(fmt::runtime(own), build.target,
                           build.packages.empty() ? "the catalog" : build.packages[0].path));
  else if (!build.loads.empty() && (host.machine_id.empty() || host.machine_id != build.machine_id))
    assumed.emplace_back("system libraries are the same there as where the software was read");
  if (info_of(build.kind).seen == Seen::installed &&
      std::ranges::any_of(build.loads, [](const Load& load) {
        return load.status == LoadStatus::expected && is_msvc_runtime(load.soname);
      }))
    assumed.emplace_back("Windows has a recent Visual C++ runtime");
  append(assumed, build.assumptions);
  if (build.python.activation.assumed)
    assumed.emplace_back("the environment is activated, which sets variables that bear on this");
  for (const Gpu& gpu : host.gpus)
    if (gpu.arch.source.is(Source::Kind::guess))
      assumed.push_back(
          strf("{} has the architecture of the PCI ids next to its own", describe(gpu)));
  return assumed;
}

Strings conditions_for(const Build& build, const Host& host, std::span<const CheckResult> results) {
  Strings conditions;
  if (host.described && !build.image && std::ranges::any_of(results, [](const CheckResult& result) {
        return result.counted && result.backend == Backend::vulkan;
      }))
    conditions.emplace_back("if its Vulkan driver is installed");
  if (build.python.activation.assumed) conditions.emplace_back("once the environment is activated");
  const auto is_wanted = [&](Vendor vendor) {
    if (info_of(vendor).usual) return host.has_gpu(vendor);
    return std::ranges::any_of(results, [&](const CheckResult& result) {
      return result.counted && result.gpu &&
             host.gpus[static_cast<size_t>(*result.gpu)].vendor == vendor;
    });
  };
  for (const Vendor vendor : served_vendors())
    if (build.image && is_wanted(vendor) && !(build.project && build.project->service))
      conditions.push_back(strf("if it is started with {}",
                                build.image->for_apptainer ? info_of(vendor).container.apptainer
                                                           : info_of(vendor).container.docker));
  append(conditions, build.conditions);
  return conditions;
}

std::string use_for_idle_gpu(const Host& host, std::span<const CheckResult> results) {
  if (host.gpus.empty() || main_gpu(host) ||
      std::ranges::any_of(results,
                          [](const CheckResult& result) { return result.gpu.has_value(); }))
    return {};
  const IntelFamily* family = intel_family(host.gpus[0].arch.value);
  if (family && family->has_no_runtime()) return {};
  const bool suits_torch = family && !family->is_before("12.55");  // Arc A
  return strf("The integrated {} could be used by {}OpenVINO or a Vulkan build.",
              describe(host.gpus[0]), suits_torch ? "torch's XPU build, " : "");
}

}  // namespace gpuwhy
