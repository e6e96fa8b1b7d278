// Each command's result, for a person.
#pragma once

#include "model/build.h"
#include "model/fleet.h"
#include "model/plan.h"
#include "model/verification.h"
#include "report/answer.h"

namespace gpuwhy {

/// With `strict`, warnings are faults.
void show_check(Page& page, const CheckReport& report, const std::vector<Build>& builds,
                bool strict = false);
/// What each package loads, with the reason that each file was chosen.
void show_load_trees(Page& page, const Build& build);
/// What was checked, and either what was assumed or what -v would add.
void show_conclusion(Page& page, const CheckReport& report, const std::vector<Build>& builds,
                     const Shown& shown);

void show_fleet(Page& page, const FleetReport& report, const std::vector<Build>& builds);
void show_explanation(Page& page, const std::string& summary, const CheckReport& report);
void show_host(Page& page, const Host& host);
/// `applying` leaves out what to do next.
void show_plans(Page& page, const PlanReport& report, bool applying = false);
void show_verification(Page& page, const VerifyReport& report);

/// A fragment of pyproject.toml for uv.
std::string pyproject_fragment(const Plan& plan);

/// ".venv (venv, Python 3.11; from VIRTUAL_ENV)".
std::string describe(const Build& build);

}  // namespace gpuwhy
