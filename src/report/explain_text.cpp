#include "report/text.h"

#include "base/format.h"

namespace gpuwhy {
namespace {

std::string heading_of(const Finding& finding) {
  return (finding.certainty == Certainty::candidate ? "perhaps " : "") + finding.message;
}

/// "torch 2.5.1 on NVIDIA T4 (sm_75)", for each package that the text or the machine shows.
std::string subjects_of(const CheckReport& report) {
  Strings subjects;
  for (const CheckResult& result : report.results)
    if (!result.version.empty())
      add_once(subjects, strf("{} {}{}", result.package, result.version,
                              result.gpu_name.empty() ? "" : " on " + result.gpu_name));
  return prose_list(subjects, 4);
}

/// Candidates for one symptom all quote it. It is shown once.
std::vector<Finding> without_repeats(std::vector<Finding> findings) {
  std::vector<Evidence> shown;
  for (Finding& finding : findings) {
    if (finding.certainty == Certainty::candidate)
      std::erase_if(finding.evidence, [&](const Evidence& one) { return has(shown, one); });
    append(shown, finding.evidence);
  }
  return findings;
}

/// What failed, where the first finding is an error.
std::string failure_of(const CheckReport& report) {
  const Finding& first = report.findings[0];
  const auto stage = stage_of(first.code);
  std::string who = "the program";
  std::string gpu = "the GPU";
  for (const CheckResult& result : report.results) {
    if (!has(first.results, result.id) || who != "the program") continue;
    who = trim(result.package + " " + result.version);
    if (!result.gpu_name.empty()) gpu = "the " + result.gpu_name;
  }
  std::string sentence = strf("{} cannot use {}", who, gpu);
  if (!stage || first.code == Code::no_wheel_for_python)
    sentence = "it could not be built or installed";
  if (stage == Stage::install && first.code != Code::no_wheel_for_python)
    sentence = who + " is not installed correctly";
  if (has(std::array{Code::gpu_fault, Code::gpu_communication, Code::feature_unsupported},
          first.code))
    sentence = strf("{} failed on {}", who, gpu);
  return sentence +
         (first.certainty == Certainty::candidate ? ", and the text does not settle why" : "");
}

/// The likeliest, and the others by name. The step that tells them apart comes before the fix, as
/// one for the wrong cause can do harm.
Shown show_candidates(Page& page, const Findings& findings) {
  Shown shown{findings.data()};
  Finding likeliest = findings[0];
  likeliest.message = heading_of(likeliest);
  show_cause(page.gap(), likeliest);
  Fix fix = likeliest.fix;
  for (const Finding& finding : findings) {
    const bool decides = finding.code == Code::not_checked && !finding.fix.commands.empty();
    if (&finding == findings.data() || (!decides && finding.certainty != Certainty::candidate))
      continue;
    shown.push_back(&finding);
    if (decides)
      fix.text =
          strf("First run '{}' where it fails, to be sure of the cause. If it is the first one: {}",
               finding.fix.commands[0], fix.text);
    else
      page.line(strf("  or else {} [{}]", finding.message, to_string(finding.code)));
  }
  show_fix(page, fix);
  return shown;
}

}  // namespace

void show_explanation(Page& page, const std::string& summary, const CheckReport& report) {
  const Findings& findings = report.findings;
  const bool job_failed = std::ranges::any_of(findings, [](const Finding& finding) {
    return has(std::array{Code::out_of_memory, Code::application_bug, Code::partial_offload},
               finding.code);
  });
  if (!findings.empty() && is_error(findings[0]))
    show_verdict(page, report.verdict, failure_of(report));
  else if (job_failed)
    page.line(summary, Tone::strong);
  else
    show_verdict(page, report.verdict,
                 lower(summary.substr(0, 1)) + std::string(trim(summary.substr(1), ".")));

  if (page.verbose()) {
    for (Finding finding : without_repeats(findings)) {
      finding.message = heading_of(finding);
      show_in_full(page, finding);
    }
    page.gap();
    if (const std::string subjects = subjects_of(report); !subjects.empty())
      page.line("Read: " + subjects + ".", Tone::faint);
    for (const std::string& assumption : report.assumptions)
      page.line("Assumed: " + assumption + ".", Tone::faint);
    return;
  }
  if (findings.empty()) return;
  Shown shown;
  if (findings[0].certainty == Certainty::candidate) {
    shown = show_candidates(page, findings);
  } else {
    for (const Finding& finding : findings)
      if (finding.severity == findings[0].severity && finding.certainty == Certainty::established)
        shown.push_back(&finding);
    show_faults(page, shown);
  }
  page.line(more_in_verbose(findings, shown, "the evidence"), Tone::faint);
}

}  // namespace gpuwhy
