#include "judge/rules/rule.h"

namespace gpuwhy {

Answer holds(Finding finding) {
  Answer answer{Answer::Status::holds};
  answer.findings.push_back(std::move(finding));
  return answer;
}

Answer suspected(Finding finding) {
  finding.certainty = Certainty::candidate;
  return holds(std::move(finding));
}

Answer holds_if_any(Findings findings, Answer otherwise) {
  if (findings.empty()) return otherwise;
  return {.status = Answer::Status::holds, .findings = std::move(findings)};
}

Answer refuted() { return {Answer::Status::refuted, StageState::passed}; }
Answer assumed() { return {Answer::Status::refuted, StageState::assumed}; }
Answer inapplicable() { return {Answer::Status::refuted, StageState::skipped}; }
Answer unknown() { return {}; }

Answer lacking(std::string what, std::vector<Evidence> evidence, std::string settle) {
  return {.lacks = {not_checked(std::move(what), std::move(evidence), std::move(settle))}};
}

Answer not_captured(const Case& subject, const std::string& area, std::string what) {
  return lacking(
      std::move(what), {{area + " is not in the copy of the machine's files", subject.host.name}},
      "Run gpuwhy on that machine, or give --host what 'gpuwhy host --json' prints there.");
}

Answer possibly(Finding draft) { return {.findings = {std::move(draft)}}; }

Answer refuted_by_files(const Case& subject) { return subject.has_files() ? refuted() : unknown(); }

Answer without_own_gpu(const Case& subject) {
  if (!subject.gpu) return inapplicable();
  const bool is_wrong_build = subject.backend.known() && has(served_vendors(), subject.gpu->vendor);
  return is_wrong_build ? inapplicable() : unknown();
}

Finding not_checked(std::string what, std::vector<Evidence> evidence, std::string settle) {
  return {.code = Code::not_checked,
          .severity = Severity::note,
          .message = std::move(what),
          .evidence = std::move(evidence),
          .remedy = steps(std::move(settle)),
          .leaves_unknown = true};
}

}  // namespace gpuwhy
