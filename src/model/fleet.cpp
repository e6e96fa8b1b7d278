#include "model/fleet.h"

#include "base/node_list.h"

namespace gpuwhy {

std::string describe(UncheckedNode::Reason reason) {
  constexpr std::array kPhrases{"no snapshot", "a damaged snapshot",
                                "GPUs hidden by the scheduler"};
  return kPhrases.at(static_cast<size_t>(reason));
}

Strings names_of(const std::vector<UncheckedNode>& nodes) {
  Strings names;
  for (const UncheckedNode& node : nodes)
    if (is_node_name(node.node)) names.push_back(node.node);
  return names;
}

std::map<UncheckedNode::Reason, Strings> by_reason(const std::vector<UncheckedNode>& nodes) {
  std::map<UncheckedNode::Reason, Strings> names;
  for (const UncheckedNode& node : nodes) names[node.reason].push_back(node.node);
  for (auto& entry : names) sort_nodes(entry.second);
  return names;
}

Strings nodes_with(const FleetReport& report, Verdict worst) {
  Strings nodes;
  for (const NodeGroup& group : report.groups)
    if (!group.described && !group.verdicts.empty() && std::ranges::min(group.verdicts) == worst)
      append(nodes, group.nodes);
  sort_nodes(nodes);
  return nodes;
}

Strings nodes_of(const FleetReport& report, const Finding& finding) {
  Strings nodes;
  for (const NodeGroup& group : report.groups)
    if (std::ranges::any_of(
            group.results, [&](int id) { return std::ranges::binary_search(finding.results, id); }))
      append(nodes, group.nodes);
  sort_nodes(nodes);
  return nodes;
}

std::string exclude_list(Strings nodes) {
  std::erase_if(nodes, [](const std::string& name) { return !is_node_name(name); });
  return fold_nodes(std::move(nodes));
}

}  // namespace gpuwhy
