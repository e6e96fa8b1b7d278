// Fixes that install something, before they are tried.
#pragma once

#include <span>

#include "judge/advice/launchers.h"
#include "judge/check.h"
#include "model/plan.h"

namespace gpuwhy {

/// A fix, and how the facts would change, as far as that can be told.
struct Proposal {
  Fix fix;
  std::vector<Change> settings;    ///< of variables and groups
  std::optional<Build> installed;  ///< the new builds, and what stays on top of them
};

/// The other machines that are to use the same environment, and what has been planned for them all.
struct Machines {
  std::span<const Host> all;
  std::map<Strings, std::optional<Plan>> shared_plans;  ///< by the target, then its packages
};

Fix fix_from(std::string text, const Changes& changes);

/// Empty for PyPI, and where it cannot be told.
std::string index_of_installed(const Catalog& catalog, const Build& build, const Package& package);

Fix reinstall_fix(const Catalog& catalog, const std::string& text, const change::Reinstall& again,
                  const Build& build);
Fix install_fix(const std::string& text, const Strings& requirements, const Build& build);
Fix match_parent_fix(const Catalog& catalog, const std::string& text, const Build& build,
                     const Package& package);
Fix supply_libraries(const Catalog& catalog, const Strings& sonames, const Package& package,
                     const Setting& setting);
/// `variant` is a pattern that the first package's new build has to fit, or empty.
Proposal replace_builds(const Catalog& catalog, const std::string& text, const Origin& origin,
                        Machines& machines, const std::string& variant);

}  // namespace gpuwhy
