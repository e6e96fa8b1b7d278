// Sorting a stream of nodes into groups, of which only the first node is kept.
#pragma once

#include <functional>
#include <unordered_map>

#include "model/host.h"

namespace gpuwhy {

/// Equal for two machines only if no rule can tell them apart. It is the whole snapshot, less what
/// only identifies the machine. `machine_ids` are those of the builds to be judged.
std::string likeness(Host host, const Strings& machine_ids);

struct LikeNodes {
  Host host;  ///< the first of them, named after them all
  Strings nodes;
};

std::vector<Host> hosts_of(const std::vector<LikeNodes>& groups);

class NodeSorter {
 public:
  /// Nodes of one kind make a group. `kind_of` is given a node with no name, and is not asked again
  /// about one of the same likeness. It is called from several threads at once.
  explicit NodeSorter(std::function<std::string(const Host&)> kind_of, Strings machine_ids = {})
      : kind_of_(std::move(kind_of)), machine_ids_(std::move(machine_ids)) {}

  void add(Host host);
  /// Largest first.
  std::vector<LikeNodes> take();

 private:
  struct Waiting {
    Host host;
    std::string name;
    std::string likeness;
    std::string kind;
  };

  void sort_waiting();
  /// One past the last, for a new group. `judged` is the first waiting node of that likeness.
  size_t group_for(const Waiting& node, const Waiting& judged);

  std::vector<Waiting> waiting_;
  std::function<std::string(const Host&)> kind_of_;
  Strings machine_ids_;
  std::vector<LikeNodes> groups_;
  std::unordered_map<std::string, size_t> by_kind_;
  std::unordered_map<std::string, size_t> by_likeness_;
  size_t remembered_bytes_ = 0;
};

}  // namespace gpuwhy
