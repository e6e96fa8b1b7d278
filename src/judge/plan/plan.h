// The builds to install on each machine, and the commands that install them.
#pragma once

#include "judge/plan/requests.h"
#include "judge/rules/rule.h"
#include "model/plan.h"

namespace gpuwhy {

struct PlanOptions {
  const Build* existing = nullptr;  ///< the environment to install into, if there is one
  std::string python;               ///< "3.12"; empty for any
  std::string cpu;                  ///< for a machine that does not say
  std::optional<Installer> installer;
  bool asks_for_driver = true;      ///< where none is known, a note says which one the builds need
  bool names_indexes = false;       ///< even where PyPI has the build, as another may be installed
  bool has_other_machines = false;  ///< that use the environment, and are not planned for
};

/// Machines share builds where they can, and then a plan unless their variables differ. One with no
/// plan gets an error among the findings, which have remedies and no fixes yet.
PlanReport make_plans(const Catalog& catalog, const Wishes& wishes, const std::vector<Host>& hosts,
                      const PlanOptions& options);

/// The manuals of the codes that only planning gives.
std::vector<Manual> plan_manuals();

}  // namespace gpuwhy
