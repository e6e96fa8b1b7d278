#include "judge/project_on.h"

#include "catalog/project_build.h"
#include "judge/as_started.h"
#include "judge/container_runtime.h"
#include "judge/package_verdicts.h"

namespace gpuwhy {
namespace {

/// One with a back end for the GPU comes before one that is merely not known to fail.
std::tuple<bool, bool, Verdict> merit_of(const Catalog& catalog, const Build& build,
                                         const Host& host, const CheckOptions& options) {
  std::deque<Package> variants;
  const std::optional<Host> inside = as_started(build, host);
  Verdict worst = Verdict::runs;
  bool has_backend = false;
  for (const PackageVerdict& result :
       judge_packages(catalog, BuildIndex(build), inside ? *inside : host, options, variants)) {
    if (result.counted) worst = std::min(worst, result.verdict());
    has_backend |= result.gpu && result.backend && serves(*result.backend, result.gpu->vendor);
  }
  return {!build.packages.empty(), has_backend, worst};
}

}  // namespace

Build project_on(const Catalog& catalog, const Build& named, const Host& host,
                 const CheckOptions& options) {
  constexpr size_t kMostTried = 32;
  const Project& project = *named.project;
  const Platform platform{
      .cpu = host.system.cpu.known() ? host.system.cpu.value : named.cpu.value,
      .os = host.system.os.known() && !is_macos(host) ? host.system.os.value : named.os};
  std::vector<Build> builds{build_of(catalog, named.project, platform, &host)};
  for (const std::string& extra : project.extras.empty() ? project.offered_extras : Strings())
    if (builds.size() <= kMostTried)
      builds.push_back(build_of(catalog, named.project,
                                {.cpu = platform.cpu, .os = platform.os, .extras = {extra}},
                                &host));
  for (const Project& other : project.alternatives)
    builds.push_back(build_of(catalog, {named.project, &other}, platform, &host));
  for (Build& build : builds) {
    if (options.all_count)
      std::erase_if(build.packages,
                    [&](const Package& package) { return !named.package(package.name); });
    // NVIDIA's images make exceptions for professional GPUs, which a tag does not show.
    if (build.image &&
        std::ranges::none_of(host.gpus, [](const Gpu& gpu) { return takes_compat(gpu) == false; }))
      build.image->requirements.clear();
  }
  return std::move(*std::ranges::max_element(
      builds, {}, [&](const Build& build) { return merit_of(catalog, build, host, options); }));
}

}  // namespace gpuwhy
