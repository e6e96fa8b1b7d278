// The shape that every command's answer has: the verdict, the causes, one fix, and a last line.
#pragma once

#include "model/finding.h"
#include "report/page.h"

namespace gpuwhy {

using Shown = std::vector<const Finding*>;

Tone tone_of(Verdict verdict);
/// "fails: torch cannot use the GPU".
void show_verdict(Page& page, Verdict verdict, std::string_view sentence);

/// "error[code]: message".
void show_message(Page& page, const Finding& finding);
/// The message, and the one fact that adds most to it.
void show_cause(Page& page, const Finding& finding);
void show_fix(Page& page, const Fix& fix, const std::string& lead = "Fix: ");
/// The causes, then one fix for them all.
void show_faults(Page& page, const Shown& findings);
void show_causes(Page& page, const Shown& findings);
Fix joint_fix(const Shown& findings);
/// Under a finding that has a fix of its own.
void show_own_fix(Page& page, const Finding& finding);
/// With its evidence, their sources and its own fix.
void show_in_full(Page& page, const Finding& finding);

/// All in full on a verbose page. Otherwise the gravest kind that there is, short of notes unless
/// they are why there is no verdict. Gives those that it showed.
Shown show_findings(Page& page, const Findings& findings);

/// "-v shows the evidence, 1 warning and 2 notes."; `what` comes first in the list.
std::string more_in_verbose(const Findings& all, const Shown& shown, std::string what);

}  // namespace gpuwhy
