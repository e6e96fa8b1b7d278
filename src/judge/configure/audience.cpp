#include "judge/configure/audience.h"

#include <set>

#include "base/node_list.h"
#include "base/version.h"
#include "judge/rules/rule.h"
#include "model/vendors.h"

namespace gpuwhy {

std::vector<const Gpu*> gpus_to_build_for(const Host& host) {
  const bool has_card = std::ranges::any_of(
      host.gpus, [](const Gpu& gpu) { return is_card(gpu) && info_of(gpu.vendor).usual; });
  std::vector<const Gpu*> gpus;
  for (const Gpu& gpu : host.gpus)
    if (info_of(gpu.vendor).usual && (host.described || !has_card || !gpu.integrated.is(true)))
      gpus.push_back(&gpu);
  return gpus;
}

void Audience::add(const Host& host) {
  std::set<Vendor> vendors;
  for (const Gpu* gpu : gpus_to_build_for(host)) vendors.insert(gpu->vendor);
  if (vendors.empty()) return;
  if (vendors.size() == 1) by_only_vendor_[*vendors.begin()].push_back(host.name);
  if (host.system.cpu.known()) by_cpu_[host.system.cpu.value].push_back(host.name);
  // A Jetson's driver is not numbered like the others.
  if (const Fact<std::string>& driver = host.nvidia.module.version;
      vendors.contains(Vendor::nvidia) && driver.known() && !host.system.jetson.known())
    by_nvidia_driver_[driver.value].push_back(host.name);
}

Findings Audience::left_behind(const Catalog& catalog, const Toolkit& toolkit) const {
  Findings findings;
  for (const auto& [vendor, nodes] : by_only_vendor_)
    if (vendor != vendor_of(toolkit.backend))
      findings.push_back(
          {.code = Code::wrong_vendor_build,
           .severity = Severity::warning,
           .message = strf("this {} build will not use the {} GPUs of {}", title(toolkit.backend),
                           title(vendor), brief_nodes(nodes)),
           .remedy = steps(strf("Make a second build for them, with --backend {}.",
                                to_string(backend_of(vendor))))});

  const std::string needed =
      toolkit.backend == Backend::cuda ? catalog.driver_for_cuda(toolkit.version.value) : "";
  Strings outdated;
  std::vector<Evidence> drivers;
  for (const auto& [driver, nodes] : by_nvidia_driver_) {
    if (Version(driver).part(0) >= Version(needed).part(0)) continue;
    append(outdated, nodes);
    drivers.push_back({"the driver is " + driver, brief_nodes(nodes)});
  }
  if (!outdated.empty())
    findings.push_back(
        {.code = Code::driver_too_old,
         .severity = Severity::warning,
         .message = strf("a build with CUDA {} needs driver {} or later, and will not run on {}",
                         toolkit.version.value, needed, brief_nodes(outdated)),
         .evidence = drivers,
         .remedy = steps("Upgrade the driver there, or point CUDA_HOME at an older toolkit.")});

  if (by_cpu_.size() > 1) {
    Finding& finding = findings.emplace_back(
        Finding{.code = Code::platform_mismatch,
                .severity = Severity::warning,
                .message = "the machines have different CPUs, and a build runs on only one",
                .remedy = steps("Build once on a machine of each CPU.")});
    for (const auto& [cpu, nodes] : by_cpu_)
      finding.evidence.push_back({"the CPU is " + cpu, brief_nodes(nodes)});
  }
  return findings;
}

}  // namespace gpuwhy
