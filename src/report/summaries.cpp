#include "report/summaries.h"

#include <set>

#include "base/escape.h"
#include "base/node_list.h"

namespace gpuwhy {
namespace {

struct TraitColumn {
  const char* heading;
  const char* trait;
};

/// The driver, whatever else tells rows apart, and the GPUs.
std::vector<TraitColumn> trait_columns(const FleetReport& report) {
  std::vector<TraitColumn> columns{{"Driver", "driver"}};
  for (const TraitColumn column :
       {TraitColumn{"CPU", "CPU"}, {"glibc", "glibc"}, {"System", "system"}}) {
    std::set<std::string> values;
    for (const NodeGroup& group : report.groups) values.insert(lookup(group.traits, column.trait));
    values.erase("");
    if (values.size() > 1) columns.push_back(column);
  }
  columns.push_back({"GPUs", "GPUs"});
  return columns;
}

}  // namespace

sheet::Cell verdict_of(const CheckReport& report) {
  Strings counts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note})
    if (const auto count = std::ranges::count(report.findings, severity, &Finding::severity))
      counts.push_back(counted(static_cast<uint64_t>(count), to_string(severity)));
  return {"Verdict: " + to_string(report.verdict) +
              (counts.empty() ? "" : " (" + join(counts, ", ") + ")"),
          sheet::mark_of(report.verdict)};
}

sheet::Cell verdict_of(const Inspection& inspection) {
  const Verdict verdict = inspection.verdict();
  std::string outcome = verdict == Verdict::runs ? "met" : "unknown";
  if (verdict == Verdict::fails) outcome = "not met";
  return {strf("Required {}: {}", join(arch_names(inspection.required), ", "), outcome),
          sheet::mark_of(verdict)};
}

bool varies(const CheckReport& report, std::string CheckResult::* member) {
  return std::ranges::any_of(report.results, [&](const CheckResult& result) {
    return result.*member != report.results[0].*member;
  });
}

std::string node_tally(const FleetReport& report) {
  Strings parts;
  std::set<std::string> seen;
  const auto add = [&](const Strings& nodes, const char* label) {
    const size_t earlier = seen.size();
    seen.insert(nodes.begin(), nodes.end());
    if (seen.size() > earlier) parts.push_back(strf("{} {}", seen.size() - earlier, label));
  };
  add(nodes_with(report, Verdict::fails), "failing");
  add(nodes_with(report, Verdict::unknown), "unknown");
  Strings unchecked;
  for (const UncheckedNode& node : report.unchecked) unchecked.push_back(node.node);
  add(unchecked, "not checked");
  add(nodes_with(report, Verdict::no_gpu), "with no GPU");
  add(nodes_with(report, Verdict::runs), "passing");
  return strf("{}: {}", counted(seen.size(), "node"), join(parts, ", "));
}

sheet::Table fleet_matrix(const FleetReport& report, const Strings& headings,
                          const std::function<std::string(const Strings&)>& label) {
  using namespace sheet;
  Table table{{{{"Nodes"}, {"Count"}}}};
  for (const std::string& target : headings) table.rows[0].push_back({target});
  const std::vector<TraitColumn> columns = trait_columns(report);
  for (const TraitColumn& column : columns) table.rows[0].push_back({column.heading});
  for (const NodeGroup& group : report.groups) {
    Row& row =
        table.rows.emplace_back(Row{{label(group.nodes)}, {std::to_string(group.nodes.size())}});
    for (const Verdict verdict : group.verdicts)
      row.push_back({to_string(verdict), mark_of(verdict)});
    for (const TraitColumn& column : columns) row.push_back({lookup(group.traits, column.trait)});
  }
  for (const auto& [reason, nodes] : by_reason(report.unchecked)) {
    Row& row = table.rows.emplace_back(Row{{label(nodes)}, {std::to_string(nodes.size())}});
    row.insert(row.end(), report.targets.size(), {"not checked", Mark::doubt});
    row.resize(table.rows[0].size());
    row.back().text = "(" + describe(reason) + ")";
  }
  return table;
}

Strings odd_nodes(const FleetReport& report) {
  Strings lines;
  for (const NodeGroup& group : report.groups)
    if (!group.oddity.empty())
      lines.push_back(strf("{}, {}", brief_nodes(group.nodes), group.oddity));
  return lines;
}

std::vector<Exclusion> exclusions(const FleetReport& report) {
  const std::string all = exclude_list(nodes_with(report, Verdict::fails));
  if (all.empty()) return {};
  const auto command = [](const std::string& list) {
    return "sbatch --exclude=" + shell_word(list);
  };
  std::vector<Exclusion> found{{"To keep jobs off the failing nodes:", command(all)}};
  for (size_t target = 0; target < report.targets.size(); ++target) {
    Strings nodes;
    for (const NodeGroup& group : report.groups)
      if (!group.described && group.verdicts[target] == Verdict::fails) append(nodes, group.nodes);
    if (const std::string own = exclude_list(nodes); !own.empty() && own != all)
      found.push_back({strf("For {} alone:", report.targets[target]), command(own)});
  }
  return found;
}

Strings targets_of(const CheckReport& report, const Finding& finding) {
  Strings targets;
  for (const int id : finding.results)
    add_once(targets, report.results.at(static_cast<size_t>(id)).target);
  return varies(report, &CheckResult::target) ? targets : Strings();
}

}  // namespace gpuwhy
