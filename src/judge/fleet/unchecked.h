// The nodes of a fleet that get no verdict.
#pragma once

#include "judge/rules/rule.h"
#include "model/fleet.h"

namespace gpuwhy {

/// How a scheduler kept a vendor's GPUs from the job that took the snapshot; empty if it did not.
/// Such a snapshot says nothing about a job that is given them.
std::string hidden_by_scheduler(const Host& host);

/// A warning for each reason, in the order of by_reason().
Findings unchecked_findings(const std::vector<UncheckedNode>& nodes);

}  // namespace gpuwhy
