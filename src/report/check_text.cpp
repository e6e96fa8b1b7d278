#include "base/escape.h"
#include "base/format.h"
#include "report/headline.h"
#include "report/summaries.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

bool is_on_any(const CheckReport& report, const Finding& finding, const auto& test) {
  return std::ranges::any_of(
      finding.results, [&](int id) { return test(report.results.at(static_cast<size_t>(id))); });
}

/// Those that the verdict rests on, or that bear on software that runs.
Shown in_view(const CheckReport& report) {
  const bool any_gpu_may_be_used =
      std::ranges::count(report.findings, Code::default_gpu_unknown, &Finding::code) > 0;
  const auto counts = [&](const CheckResult& result) {
    return result.counted ||
           (any_gpu_may_be_used && result.verdict == Verdict::fails && matters(report, result));
  };
  Shown shown;
  for (const Finding& finding : report.findings) {
    if (!is_on_any(report, finding, counts)) continue;
    const bool warns = finding.severity == Severity::warning;
    bool decides = is_error(finding);
    if (report.verdict == Verdict::unknown)
      decides = finding.leaves_unknown || (warns && any_gpu_may_be_used);
    if (report.verdict > Verdict::unknown)
      decides = warns || (report.verdict == Verdict::no_gpu && finding.code == Code::not_checked);
    if (decides) shown.push_back(&finding);
  }
  return shown;
}

/// One for each target on each machine, as one's commands may undo another's. Like ones are joined.
void show_fixes(Page& page, const CheckReport& report, const Shown& shown) {
  const bool targets = varies(report, &CheckResult::target);
  const bool hosts = varies(report, &CheckResult::host);
  std::map<std::string, Shown> by_owner;
  Strings owners;
  for (const Finding* finding : shown)
    for (const int id : finding->results) {
      const CheckResult& result = report.results.at(static_cast<size_t>(id));
      const std::string owner = strf("{}{}{}", targets ? result.target : "",
                                     targets && hosts ? " on " : "", hosts ? result.host : "");
      if (!by_owner.contains(owner)) owners.push_back(owner);
      add_once(by_owner[owner], finding);
    }
  std::vector<std::pair<Fix, Strings>> fixes;
  for (const std::string& owner : owners) {
    const Fix fix = joint_fix(by_owner[owner]);
    auto same = std::ranges::find_if(fixes, [&](const auto& other) {
      return other.first.commands == fix.commands && other.first.edits == fix.edits &&
             (!fix.commands.empty() || !fix.edits.empty() || other.first.text == fix.text);
    });
    if (same == fixes.end()) same = fixes.insert(same, {fix, {}});
    same->second.push_back(owner);
  }
  for (const auto& [fix, whose] : fixes)
    show_fix(page, fix, fixes.size() > 1 ? strf("Fix for {}: ", prose_list(whose, 3)) : "Fix: ");
}

/// For each package, on each kind of GPU.
void show_stages(Page& page, const CheckReport& report) {
  std::vector<Strings> rows{{"", "verdict"}};
  for (size_t stage = 0; stage < kStageCount; ++stage)
    rows[0].push_back(to_string(static_cast<Stage>(stage)));
  const bool targets = varies(report, &CheckResult::target);
  const bool hosts = varies(report, &CheckResult::host);
  for (const CheckResult& result : report.results) {
    const std::string here =
        strf("{}{}{}", targets ? result.target + " on " : "", hosts ? result.host + ", " : "",
             result.gpu ? strf("GPU {}, {}", *result.gpu, result.gpu_name) : "the machine");
    Strings& row = rows.emplace_back(Strings{
        std::string(trim(result.package + " " + result.version)), to_string(result.verdict)});
    for (const StageState state : result.stages)
      row.push_back(state == StageState::skipped ? "-" : to_string(state));
    row.push_back("on " + here + (result.counted ? "" : "; does not decide the verdict"));
  }
  page.gap().table(rows, 2);
}

std::string checked(const std::vector<Build>& builds) {
  Strings names;
  for (const Build& build : builds) names.push_back(describe(build));
  return strf("Checked {}.", prose_list(names, 3));
}

void show_served(Page& page, const CheckReport& report) {
  for (const CheckResult& result : report.results)
    if (result.counted && !result.serves.empty()) {
      page.line(strf("{} is built for {}.", result.package, join(result.serves, ", ")));
      return;
    }
}

/// To its user that is as good as a fault, so the fix is shown.
bool is_slow(const Shown& shown) {
  return std::ranges::any_of(shown, [](const Finding* finding) {
    return finding->code == Code::slow_path || stage_of(finding->code) == Stage::memory;
  });
}

void show_fit(Page& page, const CheckReport& report) {
  Strings lines;
  for (const CheckResult& result : report.results)
    if (const auto& fit = result.fit; fit && result.verdict == Verdict::runs && fit->kv_bytes &&
                                      fit->needed_bytes <= fit->available_bytes)
      add_once(lines,
               strf("{} fits{}: with a context of {} it needs {}, and there is room for {}.",
                    fit->model, varies(report, &CheckResult::host) ? " on " + result.host : "",
                    fit->context, byte_size(fit->needed_bytes), byte_size(fit->available_bytes)));
  for (const std::string& line : lines) page.line(line);
}

void show_applications(Page& page, const CheckReport& report, const std::vector<Build>& builds) {
  Strings others;
  for (const Application& application : report.applications.value_or(std::vector<Application>()))
    if (std::ranges::find(builds, application.target, &Build::target) == builds.end() &&
        application.target != builds[0].python.prefix)
      others.push_back(strf("{}{} (gpuwhy check {})", application.name,
                            application.running ? ", running" : "",
                            shell_word(application.target)));
  if (!others.empty()) page.line(strf("Also here: {}.", join(others, "; ")));
}

}  // namespace

std::string describe(const Build& build) {
  return strf("{} ({}{}{}{})", build.target, to_string(build.kind),
              build.os == Os::windows ? " for Windows" : "",
              build.python.version.known() ? ", Python " + build.python.version.value : "",
              build.chosen_by.empty() ? "" : "; from " + build.chosen_by);
}

void show_check(Page& page, const CheckReport& report, const std::vector<Build>& builds,
                bool strict) {
  show_headline(page, report);
  for (const std::string& notice : report.notices) page.line(notice, Tone::caution);
  show_fit(page, report);
  show_applications(page, report, builds);
  const Shown shown = in_view(report);
  if (page.verbose()) {
    show_stages(page, report);
    for (const Build& build : builds) show_load_trees(page, build);
    for (const Finding& finding : report.findings) show_in_full(page, finding);
  } else if (report.verdict <= Verdict::unknown || (!strict && is_slow(shown))) {
    show_causes(page, shown);
    show_fixes(page, report, shown);
  } else if (strict) {
    return show_conclusion(page, report, builds, show_findings(page, report.findings));
  } else {
    for (const Finding* finding : shown) show_message(page, *finding);
    if (shown.empty()) show_served(page, report);
  }
  show_conclusion(page, report, builds, shown);
}

void show_conclusion(Page& page, const CheckReport& report, const std::vector<Build>& builds,
                     const Shown& shown) {
  if (!page.verbose()) {
    const bool only_warned = report.verdict > Verdict::unknown && !shown.empty() && !is_slow(shown);
    page.line(
        strf("{} {}", checked(builds),
             more_in_verbose(report.findings, shown, only_warned ? "what to do" : "the evidence")),
        Tone::faint);
    return;
  }
  page.gap();
  for (const Build& build : builds) page.line("Checked " + describe(build) + ".", Tone::faint);
  for (const std::string& assumption : report.assumptions)
    page.line("Assumed: " + assumption + ".", Tone::faint);
}

}  // namespace gpuwhy
