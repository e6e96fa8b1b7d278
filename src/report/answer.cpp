#include "report/answer.h"

#include <set>
#include "base/format.h"

namespace gpuwhy {
namespace {

Tone tone_of(Severity severity) {
  if (severity == Severity::error) return Tone::bad;
  return severity == Severity::warning ? Tone::caution : Tone::strong;
}

/// What a paste said, or else the first that the message does not give already.
const Evidence* telling_evidence(const Finding& finding) {
  const Evidence* chosen = nullptr;
  for (const Evidence& evidence : finding.evidence) {
    if (evidence.source.is(Source::Kind::line) && evidence.source.detail.empty()) return &evidence;
    if (!chosen && !evidence.routine && !contains(finding.message, evidence.fact))
      chosen = &evidence;
  }
  return chosen;
}

/// Without those that an earlier one's commands cure.
Shown still_to_mend(Shown findings) {
  bool has_commands = false;
  std::erase_if(findings, [&](const Finding* finding) {
    return std::exchange(has_commands, has_commands || !finding->fix.commands.empty() ||
                                           !finding->fix.edits.empty()) &&
           finding->mended_by_earlier;
  });
  return findings;
}

}  // namespace

Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::fails) return Tone::bad;
  return verdict == Verdict::runs ? Tone::good : Tone::caution;
}

void show_verdict(Page& page, Verdict verdict, std::string_view sentence) {
  page.put(to_string(verdict), tone_of(verdict)).put(": ").line(sentence, Tone::strong);
}

void show_message(Page& page, const Finding& finding) {
  page.put(strf("{}[{}]", to_string(finding.severity), to_string(finding.code)),
           tone_of(finding.severity))
      .put(": ")
      .line(finding.message);
}

void show_cause(Page& page, const Finding& finding) {
  show_message(page, finding);
  if (const Evidence* evidence = telling_evidence(finding)) page.line("  " + evidence->fact);
}

void show_fix(Page& page, const Fix& fix, const std::string& lead) {
  if (fix.text.empty() && fix.commands.empty()) return;
  page.gap().paragraph(lead, fix.text.empty() ? "Run this." : fix.text);
  for (const std::string& line : edit_lines(fix)) page.put("    ").line(line, Tone::strong);
  for (const std::string& command : fix.commands) page.put("    ").line(command, Tone::strong);
}

void show_causes(Page& page, const Shown& findings) {
  if (!findings.empty()) page.gap();
  std::set<std::string> said;
  for (const Finding* finding : still_to_mend(findings))
    if (said.insert(finding->message).second) show_cause(page, *finding);
}

Fix joint_fix(const Shown& findings) {
  Fix all;
  for (const Finding* finding : still_to_mend(findings)) all.add(finding->fix);
  return all;
}

void show_faults(Page& page, const Shown& findings) {
  show_causes(page, findings);
  show_fix(page, joint_fix(findings));
}

void show_own_fix(Page& page, const Finding& finding) {
  page.field("fix", finding.fix.text);
  for (const std::string& line : edit_lines(finding.fix))
    page.verbatim("", "  " + line, Tone::strong);
  for (const std::string& command : finding.fix.commands)
    page.verbatim("", "  " + command, Tone::strong);
}

void show_in_full(Page& page, const Finding& finding) {
  show_message(page.gap(), finding);
  std::string_view label = "evidence";
  for (const Evidence& evidence : finding.evidence) {
    page.field(std::exchange(label, ""), evidence.fact);
    if (!evidence.source.empty())
      page.verbatim("", "  from " + to_string(evidence.source), Tone::faint);
  }
  show_own_fix(page, finding);
  if (is_error(finding)) page.verbatim("more", "gpuwhy explain " + to_string(finding.code));
}

Shown show_findings(Page& page, const Findings& findings) {
  Shown shown;
  const bool errors = has_error(findings);
  for (const Finding& finding : findings)
    if (page.verbose() || is_error(finding) ||
        (!errors && (finding.severity == Severity::warning || finding.leaves_unknown)))
      shown.push_back(&finding);
  if (!page.verbose()) show_faults(page, shown);
  for (const Finding* finding : page.verbose() ? shown : Shown()) show_in_full(page, *finding);
  return shown;
}

std::string more_in_verbose(const Findings& all, const Shown& shown, std::string what) {
  Strings parts{std::move(what)};
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    const auto is_such = [&](const Finding* finding) { return finding->severity == severity; };
    const auto some = std::ranges::count_if(shown, is_such);
    if (const auto rest = std::ranges::count(all, severity, &Finding::severity) - some)
      parts.push_back(
          counted(static_cast<uint64_t>(rest), (some ? "more " : "") + to_string(severity)));
  }
  return strf("-v shows {}.", prose_list(parts));
}

}  // namespace gpuwhy
