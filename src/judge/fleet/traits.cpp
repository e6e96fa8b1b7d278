#include "judge/fleet/traits.h"

#include <set>

#include "base/node_list.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

std::map<std::string, size_t> models_of(const Host& host) {
  std::map<std::string, size_t> counts;
  for (const Gpu& gpu : host.gpus)
    if (is_judged(gpu)) ++counts[describe(gpu)];
  return counts;
}

size_t visible_count(const Host& host) {
  std::set<size_t> visible;
  for (const Vendor vendor : served_vendors())
    for (const VisibleDevice& device : visible_devices(host, vendor).devices)
      if (is_judged(host.gpus[device.gpu])) visible.insert(device.gpu);
  return visible.size();
}

std::string gpus_of(const Host& host) {
  Strings parts;
  for (const auto& [model, count] : models_of(host))
    parts.push_back(count == 1 ? model : strf("{} x {}", count, model));
  if (parts.empty()) return host.gpus_listed.known() ? "none" : "unknown";
  return join(parts, " + ") +
         (is_partly_visible(host) ? strf(", {} visible", visible_count(host)) : "");
}

std::string driver_of(const Host& host) {
  Strings parts;
  for (const VendorInfo& row : all_vendors()) {
    const KernelModule* module = module_of(host, row.vendor);
    if (!module || !host.has_gpu(row.vendor)) continue;
    if (module->loaded.is(false))
      parts.emplace_back("not loaded");
    else if (module->version.known())
      parts.push_back(module->version.value);
    else if (row.vendor != Vendor::nvidia && module->loaded.is(true))
      parts.emplace_back(row.kernel_module);  // the kernel's own, which has no version
  }
  return join(parts, " + ");
}

std::set<std::string> codes_of(const CheckReport& report, const NodeGroup& group) {
  std::set<std::string> codes;
  for (const Finding& finding : report.findings)
    if (finding.severity <= Severity::warning || finding.leaves_unknown)
      for (const int id : group.results)
        if (std::ranges::binary_search(finding.results, id)) codes.insert(to_string(finding.code));
  return codes;
}

std::string contrast(const CheckReport& report, const NodeGroup& odd, const NodeGroup& usual) {
  Strings parts;
  for (const auto& [name, value] : odd.traits)
    if (const std::string other = lookup(usual.traits, name);
        value != other && !value.empty() && !other.empty())
      parts.push_back(strf("{} {} instead of {}", name, value, other));
  const std::set<std::string> shared = codes_of(report, usual);
  for (const std::string& code : codes_of(report, odd))
    if (!shared.contains(code)) parts.push_back(code);
  if (parts.empty() && odd.verdicts != usual.verdicts) parts.emplace_back("other verdicts");
  return parts.empty() ? "" : strf("unlike {}: {}", brief_nodes(usual.nodes), join(parts, "; "));
}

}  // namespace

bool is_partly_visible(const Host& host) {
  const size_t visible = visible_count(host);
  return visible > 0 && std::cmp_not_equal(visible, std::ranges::count_if(host.gpus, is_judged));
}

StringMap traits_of(const Host& host) {
  return {{"GPUs", gpus_of(host)},
          {"driver", driver_of(host)},
          {"CPU", host.system.cpu.value},
          {"glibc", host.system.glibc.absent() ? "absent" : host.system.glibc.value},
          {"system", std::string(before(host.system.distribution.value, " "))}};
}

void mark_odd_groups(FleetReport& report, const std::vector<Host>& hosts) {
  constexpr size_t kTimesAsManyPeers = 2;
  constexpr size_t kTimesAsManyOthers = 10;
  std::map<Strings, const NodeGroup*> usual_for;
  for (size_t i = 0; i < report.groups.size(); ++i) {
    NodeGroup& group = report.groups[i];
    if (group.described) continue;
    Strings models;
    for (const auto& entry : models_of(hosts[i])) models.push_back(entry.first);
    const auto [peers, alone] = usual_for.try_emplace(models, &group);
    const NodeGroup& usual = alone ? report.groups[0] : *peers->second;
    // A partition with other GPUs is not odd for being smaller than the largest.
    constexpr size_t kMostStrays = 3;
    if (alone && group.nodes.size() > kMostStrays) continue;
    if (group.nodes.size() * (alone ? kTimesAsManyOthers : kTimesAsManyPeers) <= usual.nodes.size())
      group.oddity = contrast(report.check, group, usual);
  }
}

}  // namespace gpuwhy
