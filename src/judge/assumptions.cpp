#include "judge/assumptions.h"

#include "base/version.h"
#include "judge/container_runtime.h"
#include "judge/coverage.h"
#include "judge/variants.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

std::string driver_for_all(const Catalog& catalog, const Build& build, const Host& host) {
  std::string newest;
  const auto raise_for = [&](const Package& package) {
    for (const Gpu& gpu : host.gpus)
      if (gpu.vendor == Vendor::nvidia && gpu.arch.known() && package.backend.is(Backend::cuda))
        if (std::string needed = driver_needed(catalog, package, gpu.arch.value);
            Version(needed) > Version(newest))
          newest = std::move(needed);
  };
  for (const Package& package : build.packages)
    if (package.variants.empty())
      raise_for(package);
    else
      raise_for(as_variant(package, choose_variant(package, build.package(package.parent), host)));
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
                             Strings& assumed) {
  if (host.described) {
    const std::string driver =
        host.nvidia.module.version.known() ? "" : driver_for_all(catalog, build, host);
    assumed.push_back(
        strf("the machine with {} has a suitable CPU and glibc, and a working {}", host.name,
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

std::string driver_needed(const Catalog& catalog, const Package& package, const Arch& gpu) {
  Strings floors{catalog.oldest_driver_for(gpu),
                 package.runtime_version.known()
                     ? catalog.driver_for_cuda(package.runtime_version.value)
                     : ""};
  if (const Coverage coverage = coverage_of(package, gpu); coverage.kind == Coverage::Kind::jit)
    floors.push_back(catalog.driver_for_ptx(coverage.ptx_version));
  return *std::ranges::max_element(floors, {},
                                   [](const std::string& version) { return Version(version); });
}

Strings assumptions_for(const Catalog& catalog, const Build& build, const Host& host) {
  Strings assumed;
  add_machine_assumptions(catalog, build, host, assumed);
  if (const std::string_view own = info_of(build.kind).assumption; !own.empty())
    assumed.push_back(strf(fmt::runtime(own), build.target,
                           build.packages.empty() ? "the catalog" : build.packages[0].path));
  else if (!build.loads.empty() && (host.machine_id.empty() || host.machine_id != build.machine_id))
    assumed.emplace_back("system libraries are the same there as where the software was read");
  if (build.python.activation.assumed)
    assumed.emplace_back("the environment is activated, which sets variables that bear on this");
  for (const Gpu& gpu : host.gpus)
    if (gpu.arch.source.is(Source::Kind::guess))
      assumed.push_back(
          strf("{} has the architecture of the PCI ids next to its own", describe(gpu)));
  return assumed;
}

Strings conditions_for(const Build& build, const Host& host) {
  Strings conditions;
  if (build.python.activation.assumed) conditions.emplace_back("once the environment is activated");
  for (const Vendor vendor : served_vendors())
    if (build.image && host.has_gpu(vendor))
      conditions.push_back(strf("if it is started with {}", info_of(vendor).container.docker));
  return conditions;
}

}  // namespace gpuwhy
