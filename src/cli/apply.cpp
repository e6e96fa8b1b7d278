#include "cli/apply.h"

#include <iostream>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "model/variable_lines.h"
#include "run/apply.h"

namespace gpuwhy {
namespace {

bool is_agreed() {
  std::cerr << "Go ahead? [y/N] " << std::flush;
  std::string answer;
  return std::getline(std::cin, answer) && one_of(lower(trim(answer)), {"y", "yes"});
}

/// As a new shell would find it once it has activated it.
Result<Targets> read_afresh(const Context& context, const Build& existing) {
  SurveyOptions options = context.survey(Detail::for_verdict);
  for (const char* marker : {"VIRTUAL_ENV", "CONDA_PREFIX"}) options.variables.erase(marker);
  return read_targets(options, {existing.python.prefix});
}

Result<void> keep(const Change& change, const Activation& activation) {
  const std::string line = line_for_later(change);
  if (has(activation.lines, line)) return {};
  tell(strf("Adding to {}: {}", activation.script, line));
  return add_line(activation.script, line);
}

/// What was installed may need its libraries found in a way that only its files show.
std::optional<Change> search_change(const CheckReport& report) {
  for (const Finding& finding : report.findings)
    if (is_error(finding) && finding.fix.place == Place::environment &&
        (finding.remedy.as<change::ExtendSearchPath>() ||
         finding.remedy.as<change::DropFromPath>()))
      return finding.remedy.change;
  return std::nullopt;
}

}  // namespace

std::string mirror_of(const Context& context) {
  const std::string& mirror = context.arguments.mirror;
  return contains(mirror, "://") || mirror.empty() ? mirror
                                                   : path_join(context.working_folder, mirror);
}

Result<void> check_may_change(const Context& context, const Build& build) {
  const PythonEnvironment& python = build.python;
  const bool users_own = build.kind != TargetKind::python ||
                         is_under(python.prefix, lookup(context.variables, "HOME"));
  if (python.installer == Installer::system || !users_own || python.prefix == "/")
    return fail(
        "{} is the system's Python, which --apply never changes; make a venv (python3 -m venv "
        ".venv) and run it again",
        build.target);
  if (build.os == Os::windows)
    return fail("{} is for Windows; leave out --apply, and run the commands there", build.target);
  if (python.executable.empty()) return fail("{} has no Python to install with", build.target);
  if (!context.arguments.yes && !is_terminal(kStandardInput))
    return fail(
        "--apply asks before it changes anything, and there is no terminal to ask on; add --yes");
  return {};
}

Result<Reply> apply_plan(const Context& context, const PlanReport& report, const Build& existing,
                         std::vector<Host> hosts) {
  Page page(false, context.arguments.verbose);
  show_plans(page, report, true);
  std::cerr << page.take() << '\n';
  if (!context.arguments.yes && !is_agreed()) {
    tell("Nothing was changed.");
    return Reply{"", Exit::fails};
  }
  const Plan& plan = report.plans[0];
  const Activation& activation = existing.python.activation;

  if (const auto done = apply_changes(plan.changes, mirror_of(context), tell); !done) {
    tell("gpuwhy: " + done.error().message);
    return Reply{"", Exit::fails};
  }
  for (const Change& change : variable_changes(plan)) {
    const bool is_kept = !has(plan.exports, lines_for_now(change)[0]);
    if (is_kept) GPUWHY_CHECK(keep(change, activation));
    if (is_kept || plan.env.empty()) continue;
    hosts[0].variables.insert(plan.env.begin(), plan.env.end());
    tell(strf("The check takes this as done; do it wherever you run the software: {}",
              line_for_later(change)));
  }
  constexpr int kMostChanges = 3;
  for (int round = 0;; ++round) {
    GPUWHY_TRY(targets, read_afresh(context, existing));
    const Activation& now = targets.builds[0].python.activation;
    const auto change =
        round < kMostChanges ? search_change(check_report(context, targets, hosts)) : std::nullopt;
    if (change) {
      GPUWHY_CHECK(keep(*change, now));
      continue;
    }
    if (now.lines != activation.lines)
      tell("In a shell that is already open, run: . " + shell_word(now.script));
    return check_reply(context, targets, hosts);
  }
}

}  // namespace gpuwhy
