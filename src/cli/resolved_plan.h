// A plan for all that the resolver would install.
#pragma once

#include "judge/plan/plan.h"
#include "run/resolve.h"

namespace gpuwhy {

/// Holds each framework that comes with the requirements to older releases, until all of it runs.
Result<PlanReport> resolved_plans(const Catalog& catalog, const Strings& requirements,
                                  const std::vector<Host>& hosts, const PlanOptions& options,
                                  const Resolver& resolver);

}  // namespace gpuwhy
