#include "judge/fleet/fleet.h"

#include "base/node_list.h"
#include "judge/advice/advise.h"
#include "judge/advice/launchers.h"
#include "judge/fleet/traits.h"
#include "judge/fleet/unchecked.h"

namespace gpuwhy {
namespace {

Strings machine_ids(const std::vector<Build>& builds) {
  Strings ids;
  for (const Build& build : builds) add_once(ids, build.machine_id);
  return ids;
}

/// Advice is worked out for each group, and is often the same for several.
void merge_equal_findings(Findings& findings) {
  std::map<std::tuple<Code, std::string, std::string, Strings, Strings>, size_t> index;
  Findings merged;
  for (Finding& finding : findings) {
    const auto [slot, added] = index.try_emplace({finding.code, finding.message, finding.fix.text,
                                                  finding.fix.commands, edit_lines(finding.fix)},
                                                 merged.size());
    if (added)
      merged.push_back(std::move(finding));
    else
      append(merged[slot->second].results, finding.results);
  }
  for (Finding& finding : merged) {
    std::ranges::sort(finding.results);
    finding.results.erase(std::unique(finding.results.begin(), finding.results.end()),
                          finding.results.end());
  }
  findings = std::move(merged);
}

/// They get results too, so that no reader of those alone takes them to have passed.
void add_unchecked(FleetReport& report, bool counted) {
  CheckReport& check = report.check;
  Findings findings = unchecked_findings(report.unchecked);
  auto finding = findings.begin();
  for (const auto& entry : by_reason(report.unchecked)) {
    for (const std::string& target : report.targets) {
      const int id = static_cast<int>(check.results.size());
      check.results.push_back(
          {.id = id, .target = target, .host = fold_nodes(entry.second), .counted = counted});
      finding->results.push_back(id);
    }
    finding->fix = write_down(finding->remedy);
    ++finding;
  }
  if (!counted || findings.empty()) return;
  append(check.findings, findings);
  std::ranges::stable_sort(check.findings, {}, &Finding::severity);
  check.verdict = std::min(check.verdict, Verdict::unknown);
}

void add_assumptions(FleetReport& report) {
  std::map<std::string, size_t> groups_of;
  Strings repeated;
  Strings partly_seen;
  for (const NodeGroup& group : report.groups) {
    for (const std::string& node : group.nodes)
      if (++groups_of[node] == 2) repeated.push_back(node);
    if (group.partly_visible) append(partly_seen, group.nodes);
  }
  if (!repeated.empty())
    report.check.assumptions.push_back(
        strf("the differing snapshots named {} all count, and the worst decides",
             brief_nodes(repeated)));
  if (!partly_seen.empty())
    report.check.assumptions.push_back(
        strf("jobs on {} use the GPUs that were visible; the others were not checked",
             brief_nodes(partly_seen)));
}

}  // namespace

FleetJudge::FleetJudge(const Catalog& catalog, const std::vector<Build>& builds,
                       CheckOptions options)
    : catalog_(catalog),
      builds_(builds),
      options_(std::move(options)),
      sorter_([this](const Host& host) { return outcome_on(host); }, machine_ids(builds)) {}

/// Nodes that differ in what no finding mentions, such as a kernel or a bus address, come out
/// equal.
std::string FleetJudge::outcome_on(const Host& host) const {
  Strings parts;
  for (const auto& trait : traits_of(host)) parts.push_back(trait.second);
  const CheckReport report = judge(catalog_, builds_, {host}, options_).report;
  for (const CheckResult& result : report.results)
    parts.push_back(strf("{} {} {} {} {}", result.package, result.gpu.value_or(-1), result.gpu_name,
                         to_string(result.verdict), result.counted));
  for (const CheckResult& result : report.results)
    for (const StageState state : result.stages) parts.push_back(to_string(state));
  for (const Finding& finding : report.findings) {
    const Remedy& remedy = finding.remedy;
    append(parts, Strings{to_string(finding.code), to_string(finding.severity), finding.message,
                          remedy.text, remedy.identity()});
    for (const int id : finding.results) parts.push_back(std::to_string(id));
  }
  append(parts, report.assumptions);
  return join(parts, std::string_view("\0", 1));
}

void FleetJudge::add(Host host) {
  if (std::string how = hidden_by_scheduler(host); !how.empty())
    hidden_.push_back({host.name, UncheckedNode::Reason::gpus_hidden, std::move(how)});
  else
    sorter_.add(std::move(host));
}

FleetReport FleetJudge::finish(const std::vector<UncheckedNode>& unread) {
  FleetReport report{.unchecked = unread};
  append(report.unchecked, hidden_);
  std::ranges::stable_sort(report.unchecked, natural_less, &UncheckedNode::node);
  for (const Build& build : builds_) report.targets.push_back(build.target);

  const std::vector<LikeNodes> groups = sorter_.take();
  const std::vector<Host> hosts = hosts_of(groups);
  Judgement judgement = judge(catalog_, builds_, hosts, options_);
  const std::vector<size_t> ends = judgement.ends;
  report.check = advise(catalog_, std::move(judgement));
  merge_equal_findings(report.check.findings);

  size_t id = 0;
  auto end = ends.begin();
  for (const LikeNodes& like : groups) {
    NodeGroup& group = report.groups.emplace_back(
        NodeGroup{like.nodes, like.host.described, traits_of(like.host)});
    group.partly_visible = is_partly_visible(like.host);
    for (size_t target = 0; target < builds_.size(); ++target, ++end) {
      const std::span results(report.check.results.data() + id, *end - id);
      group.verdicts.push_back(overall_verdict(results));
      for (; id < *end; ++id) group.results.push_back(static_cast<int>(id));
    }
  }
  mark_odd_groups(report, hosts);
  add_unchecked(report, !options_.ignores(Code::not_checked));
  add_assumptions(report);
  return report;
}

}  // namespace gpuwhy
