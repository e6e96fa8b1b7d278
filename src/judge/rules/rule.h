// What a rule is, and what it can answer.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

struct Answer {
  enum class Status { holds, refuted, unknown };
  Status status = Status::unknown;
  /// If it is refuted, on what ground: `passed` for evidence, `assumed` or `skipped`.
  StageState ground = StageState::passed;
  /// If it holds, the faults. If it is unknown and a symptom asks, how the fault would read. The
  /// engine gives them the rule's code.
  Findings findings;
  /// The facts without which no verdict can be given.
  Findings lacks;
};

Answer holds(Finding finding);
/// As a candidate: the facts speak for it, and do not prove it.
Answer suspected(Finding finding);
/// `otherwise` if there are no findings.
Answer holds_if_any(Findings findings, Answer otherwise);

Answer refuted();
/// The user described the thing, and it is taken to be in order.
Answer assumed();
Answer inapplicable();

/// It cannot be told. That costs nothing, unless the rule is a required one.
Answer unknown();
/// It cannot be told, so no verdict can be given; `settle` says what would let it be.
Answer lacking(std::string what, std::vector<Evidence> evidence, std::string settle);
/// As `lacking`, where the cause is an area that a captured root lacks.
Answer not_captured(const Case& subject, const std::string& area, std::string what);
/// It cannot be told, and this is how it would read. An empty message or remedy stands for that of
/// data/causes.tsv.
Answer possibly(Finding draft);

/// For a fault that the package's files would show.
Answer refuted_by_files(const Case& subject);
/// For a rule about the package's own GPU, where there is none, or it is not known which that is.
Answer without_own_gpu(const Case& subject);

Finding not_checked(std::string what, std::vector<Evidence> evidence, std::string settle);

struct Manual {
  Code code;
  Severity severity;
  std::string_view meaning;
  std::string_view fix;
};

enum class Duty {
  detector,    ///< it fires when it can, and costs nothing when it cannot
  required,    ///< its stage passes only if it is refuted
  on_symptom,  ///< only a message can raise it
};

/// The one place that establishes or refutes a cause, and builds its remedy.
struct Rule {
  Manual manual;
  Answer (*ask)(const Case&) = nullptr;  ///< null if no fact bears on it
  Duty duty = Duty::detector;
};
using Rules = std::vector<Rule>;

/// Answers in the place of a code's rule on one vendor's GPUs, or leaves it to that.
struct VendorRule {
  Vendor vendor;
  Code code;
  std::optional<Answer> (*ask)(const Case&);
};

using VendorRules = std::vector<VendorRule>;

}  // namespace gpuwhy
