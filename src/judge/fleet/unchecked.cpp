#include "judge/fleet/unchecked.h"

#include "base/node_list.h"

namespace gpuwhy {
namespace {

std::string hidden_cards(const Host& host, Vendor vendor,
                         const std::function<bool(const Gpu&)>& counts) {
  const bool nvidia = vendor == Vendor::nvidia;
  const Visibility visible = visible_devices(host, vendor);
  const bool sees_one = std::ranges::any_of(
      visible.devices, [&](const VisibleDevice& device) { return counts(host.gpus[device.gpu]); });
  // A job's container has only the nodes that the scheduler gave it.
  const bool job_container = !host.scheduler.empty() && host.system.container.known();
  const DeviceNode* withheld = nullptr;
  bool opens_one = false;
  for (const DeviceNode& node : host.nodes) {
    if (node.path.starts_with("/dev/nvidia") != nvidia) continue;
    const bool of_one_gpu = is_digit(node.path.empty() ? ' ' : node.path.back());
    if (node.access == Access::blocked && !of_one_gpu) return "the job may not use " + node.path;
    opens_one |= of_one_gpu && node.access == Access::ok;
    if (!withheld && of_one_gpu &&
        (node.access == Access::blocked || (job_container && node.access == Access::missing)))
      withheld = &node;
  }
  if (sees_one && (opens_one || !withheld)) return {};
  const std::string mask = lookup(host.variables, visible.hidden_by);
  if (!visible.hidden_by.empty())
    return !host.scheduler.empty() || withheld || mask == "NoDevFiles"
               ? strf("the job has {}={}", visible.hidden_by, mask)
               : "";
  if (withheld)
    return withheld->access == Access::blocked ? "the job may not use " + withheld->path
                                               : "the job's container lacks " + withheld->path;
  return !nvidia && host.amd.hidden_nodes > 0 ? "the kernel hides the GPUs from the job" : "";
}

Remedy remedy_for(UncheckedNode::Reason reason) {
  if (reason == UncheckedNode::Reason::gpus_hidden)
    return steps(
        "Run 'gpuwhy host --json' in a job that is given the GPUs. With Slurm, add --gres=gpu:1, "
        "or "
        "--gres=gpu:N for all N of a node.");
  return steps("Run 'gpuwhy host --json' on those nodes again.");
}

}  // namespace

std::string hidden_by_scheduler(const Host& host) {
  const bool has_card = std::ranges::any_of(host.gpus, is_card);
  for (const Vendor vendor : usual_vendors()) {
    const auto counts = [&](const Gpu& gpu) {
      return gpu.vendor == vendor && (!has_card || is_card(gpu));
    };
    if (host.described || std::ranges::none_of(host.gpus, counts)) continue;
    if (std::string how = hidden_cards(host, vendor, counts); !how.empty()) return how;
  }
  return {};
}

Findings unchecked_findings(const std::vector<UncheckedNode>& nodes) {
  constexpr size_t kMostEvidence = 6;
  Findings findings;
  for (const auto& [reason, names] : by_reason(nodes)) {
    Finding finding = not_checked(strf("{} {} not checked: {}", brief_nodes(names),
                                       names.size() == 1 ? "was" : "were", describe(reason)),
                                  {}, "");
    finding.severity = Severity::warning;
    finding.remedy = remedy_for(reason);
    std::map<std::string, Strings> by_detail;
    for (const UncheckedNode& node : nodes)
      if (node.reason == reason) by_detail[node.detail].push_back(node.node);
    for (const auto& [detail, sources] : by_detail)
      if (finding.evidence.size() < kMostEvidence)
        finding.evidence.push_back({detail, brief_nodes(sources)});
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace gpuwhy
