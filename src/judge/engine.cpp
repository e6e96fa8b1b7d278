#include "judge/engine.h"

#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

Answer first_answer(const Rule& rule, const Case& subject) {
  static const VendorRules vendors_own = [] {
    VendorRules all;
    for (const auto family : kVendorRuleFamilies) append(all, family());
    return all;
  }();
  for (const VendorRule& own : vendors_own)
    if (own.code == rule.manual.code && subject.gpu && subject.gpu->vendor == own.vendor)
      if (auto answer = own.ask(subject)) return std::move(*answer);
  return rule.ask ? rule.ask(subject) : unknown();
}

Answer ask(const Rule& rule, const Case& subject) {
  Answer answer = first_answer(rule, subject);
  for (Finding& finding : answer.findings) finding.code = rule.manual.code;
  return answer;
}

/// A fact that a rule lacked.
struct Gap {
  Code about;
  std::optional<Finding> finding;  // none if a required rule gave no reason
};

class Tally {
 public:
  Tally(const Case& subject, const std::vector<Code>& ignored)
      : subject_(subject), ignored_(ignored) {
    ruling_.stages.fill(StageState::skipped);
  }

  void add(const Rule& rule, Answer answer) {
    const Code code = rule.manual.code;
    for (Finding& lack : answer.lacks) gaps_.push_back({code, std::move(lack)});
    if (answer.status == Answer::Status::holds)
      std::ranges::move(answer.findings, std::back_inserter(faults_));
    if (rule.duty != Duty::required) return;
    if (answer.status != Answer::Status::unknown)
      lower(code, answer.ground);
    else if (answer.lacks.empty())
      gaps_.push_back({code});
  }

  Ruling finish() {
    settle_faults();
    // Those with a reason come first, so that no general one repeats them.
    std::ranges::stable_partition(gaps_, [](const Gap& gap) { return gap.finding.has_value(); });
    for (Gap& gap : gaps_) settle_gap(gap);
    for (size_t stage = 0; stage < kStageCount; ++stage)
      if (moot_.at(stage) && ruling_.stages.at(stage) > StageState::unknown && !waived_.at(stage))
        ruling_.stages.at(stage) = StageState::skipped;
    return std::move(ruling_);
  }

 private:
  using PerStage = std::array<bool, kStageCount>;

  static void mark(PerStage& flags, Code code) {
    if (const auto stage = stage_of(code)) flags.at(static_cast<size_t>(*stage)) = true;
  }

  void lower(Code code, StageState state) { lower_stage(ruling_.stages, code, state); }

  void waive(Code code) {
    lower(code, StageState::assumed);
    mark(waived_, code);
  }

  bool follows_from_error(Code code) const {
    return std::ranges::any_of(faults_, [&](const Finding& cause) {
      return is_error(cause) && explains(cause.code, code);
    });
  }

  static bool is_outranked(const Finding& fault, const std::vector<const Finding*>& standing) {
    return std::ranges::any_of(standing, [&](const Finding* first) {
      const bool as_grave =
          stage_of(first->code) == stage_of(fault.code) && first->severity <= fault.severity;
      return outranks(first->code, fault.code) && (is_error(*first) || as_grave);
    });
  }

  /// An ignored fault still hides what follows from it, and nothing else.
  void settle_faults() {
    std::vector<const Finding*> standing;
    for (const Finding& fault : faults_) {
      const bool decides = is_error(fault) || fault.leaves_unknown;
      if (follows_from_error(fault.code)) {
        if (decides) mark(moot_, fault.code);
      } else if (!has(ignored_, fault.code) && !has(ignored_, fault.formerly)) {
        standing.push_back(&fault);
      } else if (decides) {
        waive(fault.code);
      }
    }
    for (const Finding* fault : standing) {
      if (is_outranked(*fault, standing)) {
        if (is_error(*fault)) mark(moot_, fault->code);
        continue;
      }
      if (is_error(*fault)) lower(fault->code, StageState::failed);
      if (fault->leaves_unknown) lower(fault->code, StageState::unknown);
      ruling_.findings.push_back(*fault);
    }
  }

  void settle_gap(Gap& gap) {
    if (follows_from_error(gap.about)) return mark(moot_, gap.about);
    const auto reason = std::ranges::find_if(faults_, [&](const Finding& fault) {
      return fault.leaves_unknown && explains(fault.code, gap.about);
    });
    const bool has_reason = !gap.finding && reason != faults_.end();
    if (has_reason && follows_from_error(reason->code)) return mark(moot_, gap.about);
    if (has(ignored_, gap.about) || has(ignored_, has_reason ? reason->code : Code::not_checked))
      return waive(gap.about);
    lower(gap.about, StageState::unknown);

    Findings& shown = ruling_.findings;
    // Once the verdict is certain, what else could not be checked is beside the point.
    if (has_reason || has_error(shown)) return;
    if (gap.finding)
      shown.push_back(std::move(*gap.finding));
    else if (std::ranges::none_of(shown, &Finding::leaves_unknown))
      shown.push_back(not_checked(strf("gpuwhy cannot rule out the fault '{}' for {}",
                                       to_string(gap.about), describe(subject_.package)),
                                  {}, "Run 'gpuwhy verify', or your own workload."));
  }

  const Case& subject_;
  const std::vector<Code>& ignored_;
  Findings faults_;
  std::vector<Gap> gaps_;
  PerStage moot_{};
  PerStage waived_{};
  Ruling ruling_;
};

}  // namespace

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto family : kRuleFamilies) append(all, family());
    std::ranges::sort(all, {}, [](const Rule& rule) { return rule.manual.code; });
    return all;
  }();
  return rules;
}

Answer ask(Code cause, const Case& subject) {
  for (const Rule& rule : all_rules())
    if (rule.manual.code == cause) return ask(rule, subject);
  return unknown();
}

Ruling apply_rules(const Case& subject, const std::vector<Code>& ignored) {
  Tally tally(subject, ignored);
  // With no software named, the only question is whether the model fits.
  const bool is_model = subject.build.kind == TargetKind::model;
  for (const Rule& rule : all_rules())
    if (rule.duty != Duty::on_symptom && (!is_model || stage_of(rule.manual.code) == Stage::memory))
      tally.add(rule, ask(rule, subject));
  return tally.finish();
}

}  // namespace gpuwhy
