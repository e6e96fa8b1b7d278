// Asks the rules about one case, and works out the state of each stage.
#pragma once

#include "judge/rules/rule.h"

namespace gpuwhy {

/// In the order of their codes.
const Rules& all_rules();

/// What the rule for one cause answers; unknown if it has none.
Answer ask(Code cause, const Case& subject);

struct Ruling {
  Findings findings;  ///< without those that another explains or outranks
  Stages stages;
};

Ruling apply_rules(const Case& subject, const std::vector<Code>& ignored = {});

}  // namespace gpuwhy
