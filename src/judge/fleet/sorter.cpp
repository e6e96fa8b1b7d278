#include "judge/fleet/sorter.h"

#include "base/node_list.h"
#include "base/parallel.h"
#include "model/documents.h"

namespace gpuwhy {

std::string likeness(Host host, const Strings& machine_ids) {
  host.name.clear();
  if (!has(machine_ids, host.machine_id)) host.machine_id.clear();
  const bool selects_by_uuid = std::ranges::any_of(host.variables, [](const auto& entry) {
    return contains(lower(entry.second), "gpu-") || contains(lower(entry.second), "mig-");
  });
  for (Gpu& gpu : host.gpus) {
    if (selects_by_uuid) break;
    gpu.uuid.clear();
    for (Device& device : gpu.devices) device.uuid.clear();
  }
  return digest_of(host);
}

std::vector<Host> hosts_of(const std::vector<LikeNodes>& groups) {
  std::vector<Host> hosts;
  hosts.reserve(groups.size());
  for (const LikeNodes& group : groups) hosts.push_back(group.host);
  return hosts;
}

void NodeSorter::add(Host host) {
  constexpr size_t kMostWaiting = 128;
  std::string name = std::exchange(host.name, "");
  waiting_.push_back({std::move(host), std::move(name)});
  if (waiting_.size() == kMostWaiting) sort_waiting();
}

void NodeSorter::sort_waiting() {
  parallel_for(waiting_.size(),
               [&](size_t i) { waiting_[i].likeness = likeness(waiting_[i].host, machine_ids_); });
  std::map<std::string_view, Waiting*> first_of;
  std::vector<Waiting*> unseen;
  for (Waiting& node : waiting_)
    if (!node.host.described && !by_likeness_.contains(node.likeness) &&
        first_of.emplace(node.likeness, &node).second)
      unseen.push_back(&node);
  parallel_for(unseen.size(), [&](size_t i) { unseen[i]->kind = kind_of_(unseen[i]->host); });
  for (Waiting& node : waiting_) {
    const auto first = first_of.find(node.likeness);
    const size_t group = group_for(node, first == first_of.end() ? node : *first->second);
    if (group == groups_.size()) groups_.push_back({std::move(node.host)});
    groups_[group].nodes.push_back(std::move(node.name));
  }
  waiting_.clear();
}

size_t NodeSorter::group_for(const Waiting& node, const Waiting& judged) {
  constexpr size_t kMostRemembered = size_t{32} << 20;
  if (node.host.described) return groups_.size();
  if (const auto known = by_likeness_.find(node.likeness); known != by_likeness_.end())
    return known->second;
  const size_t group = by_kind_.try_emplace(judged.kind, groups_.size()).first->second;
  if (remembered_bytes_ <= kMostRemembered) {
    remembered_bytes_ += node.likeness.size();
    by_likeness_.emplace(node.likeness, group);
  }
  return group;
}

std::vector<LikeNodes> NodeSorter::take() {
  sort_waiting();
  for (LikeNodes& group : groups_) {
    sort_nodes(group.nodes);
    group.host.name = fold_nodes(group.nodes);
  }
  // The order in which nodes answered changes from run to run, and must not show.
  std::ranges::stable_sort(groups_, [](const LikeNodes& a, const LikeNodes& b) {
    if (a.host.described || b.host.described) return b.host.described && !a.host.described;
    return a.nodes.size() != b.nodes.size() ? a.nodes.size() > b.nodes.size()
                                            : natural_less(a.nodes[0], b.nodes[0]);
  });
  by_kind_.clear();
  by_likeness_.clear();
  return std::move(groups_);
}

}  // namespace gpuwhy
