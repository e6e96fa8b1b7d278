// Many machines, judged in groups.
#pragma once

#include "model/documents.h"

namespace gpuwhy {

struct UncheckedNode {
  enum class Reason { no_snapshot, damaged_snapshot, gpus_hidden };
  std::string node;  ///< "task 3" or "line 7 of FILE" where the input does not name it
  Reason reason = Reason::no_snapshot;
  std::string detail;  ///< what it printed, or what is wrong
};
GPUWHY_ENUM_NAMES(UncheckedNode::Reason, "no-snapshot", "damaged-snapshot", "gpus-hidden")

/// Follows "not checked: ".
std::string describe(UncheckedNode::Reason reason);

/// Of those that have one.
Strings names_of(const std::vector<UncheckedNode>& nodes);

/// The names of the nodes, by why they were not checked.
std::map<UncheckedNode::Reason, Strings> by_reason(const std::vector<UncheckedNode>& nodes);

/// Nodes with the same traits, verdicts and findings.
struct NodeGroup {
  Strings nodes;
  bool described = false;         ///< from --gpu, so no scheduler knows it
  StringMap traits;               ///< "GPUs", "driver", "CPU", "glibc", "system"
  std::vector<Verdict> verdicts;  ///< one per target
  std::vector<int> results;
  std::string oddity;  ///< how it differs from most nodes of its kind; empty if it does not
  bool partly_visible = false;  ///< some of its GPUs were, and some were not
};

struct FleetReport {
  CheckReport check;  ///< a result's host is a folded list of nodes
  Strings targets;
  std::vector<NodeGroup> groups;  ///< largest first
  std::vector<UncheckedNode> unchecked;
};

/// The nodes on which this is the worst verdict of any target, sorted.
Strings nodes_with(const FleetReport& report, Verdict worst);

/// The nodes of the groups on which a finding arose.
Strings nodes_of(const FleetReport& report, const Finding& finding);

/// The value for `sbatch --exclude`. Names that Slurm or a shell would misread are left out.
std::string exclude_list(Strings nodes);

std::string write_report(const FleetReport& report, const Stamp& stamp);

}  // namespace gpuwhy
