// `plan --apply`: installing a plan, and seeing to it that a new shell can use the result.
#pragma once

#include "cli/commands.h"

namespace gpuwhy {

/// --mirror as a URL or an absolute folder; empty if it was not given.
std::string mirror_of(const Context& context);

/// Fails unless the environment is the user's own, and they can be asked or need not be.
Result<void> check_may_change(const Context& context, const Build& build);

Result<Reply> apply_plan(const Context& context, const PlanReport& report, const Build& existing,
                         std::vector<Host> hosts);

}  // namespace gpuwhy
