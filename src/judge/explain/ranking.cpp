#include "judge/explain/ranking.h"
#include "catalog/messages.h"

namespace gpuwhy {
namespace {

constexpr size_t kMostCandidates = 4;
constexpr size_t kMostQuotes = 3;

void quote(const Symptom& symptom, Finding& finding) {
  auto& evidence = finding.evidence;
  const auto is_quote = [](const Evidence& one) {
    return one.source.is(Source::Kind::line) && one.source.detail.empty();
  };
  const auto end = std::ranges::find_if_not(evidence, is_quote);
  if (std::cmp_less(end - evidence.begin(), kMostQuotes) &&
      std::ranges::count(evidence, symptom.quote.fact, &Evidence::fact) == 0)
    evidence.insert(end, symptom.quote);
}

Severity severity_of(const Finding& finding, const Symptom& symptom) {
  if (finding.code == Code::harmless_warning || (finding.code == Code::no_gpu && symptom.vague))
    return Severity::note;
  // Words of trouble on a line that need not have stopped anything do not earn "fails".
  const bool is_faint = symptom.loose && symptom.vague && symptom.detail("fatal").empty();
  return is_fine(finding.code) || only_slows(finding.code) || is_faint ? Severity::warning
                                                                       : Severity::error;
}

bool is_optional(const Reading& reading) { return !reading.symptom->detail("optional").empty(); }

bool is_uncertain(const Reading& reading) {
  return reading.symptom->vague || reading.symptom->loose;
}

/// The job has a proven fault, or all that there is besides warnings is an unrelated exception.
bool fails_for_another_reason(const std::vector<Reading>& readings) {
  bool unrelated = false;
  bool related = false;
  for (const Reading& reading : readings) {
    const Code code =
        reading.proven() ? reading.options[0].conclusion.finding.code : Code::not_checked;
    if (is_fine(code) && code != Code::harmless_warning && !is_optional(reading)) return true;
    if (!reading.symptom->detail("raised").empty())
      (reading.symptom->may_follow ? related : unrelated) = true;
    else if (!is_optional(reading) && code != Code::harmless_warning && !only_slows(code))
      related = true;
  }
  return unrelated && !related;
}

struct Ranker : Ranking {
  void add_proven(const Reading& reading) {
    Conclusion conclusion = reading.options[0].conclusion;
    Finding& finding = conclusion.finding;
    Conclusions& list = finding.code == Code::harmless_warning ? harmless : established;
    for (const Suspect& suspect : reading.symptom->causes) add_once(outranked, suspect.code);
    const auto same = std::ranges::find_if(list, [&](const Conclusion& other) {
      return other.finding.code == finding.code &&
             (&list == &established || other.finding.message == finding.message);
    });
    if (same != list.end()) return quote(*reading.symptom, same->finding);
    finding.severity = severity_of(finding, *reading.symptom);
    finding.evidence.insert(finding.evidence.begin(), reading.symptom->quote);
    if (list.size() < 2 * kMostCandidates) list.push_back(std::move(conclusion));
  }

  /// True if a cause that is already ranked accounts for the symptom.
  bool absorb(const Reading& reading, Conclusions& list) {
    const auto cause = std::ranges::find_if(
        list, [&](const Conclusion& known) { return reading.symptom->allows(known.finding.code); });
    if (cause != list.end()) quote(*reading.symptom, cause->finding);
    return cause != list.end();
  }

  void add_candidates(const Reading& reading) {
    const Symptom& symptom = *reading.symptom;
    const bool alone = reading.options.size() == 1 && !symptom.open && !reading.contradicted &&
                       reading.options[0].support >= Support::possible;
    // If the likeliest cause is in the program, the others are no ground for an alarm.
    const Severity lead = severity_of(reading.options[0].conclusion.finding, symptom);
    for (size_t i = 0; i < std::min(reading.options.size(), kMostCandidates); ++i) {
      Conclusion conclusion = reading.options[i].conclusion;
      Finding& finding = conclusion.finding;
      finding.certainty = alone ? Certainty::established : Certainty::candidate;
      finding.severity = std::max(lead, severity_of(finding, symptom));
      finding.evidence.insert(finding.evidence.begin(), symptom.quote);
      candidates.push_back(std::move(conclusion));
    }
    contradicted = contradicted || reading.contradicted;
  }
};

/// The one command that tells the candidates apart.
Finding deciding_step(const Conclusions& candidates, const Paste& paste, bool on_files) {
  Strings command = find_cause(candidates[0].finding.code)->decide;
  if (command.empty()) command = {"gpuwhy", on_files ? "verify" : "check"};
  if (const std::string target = lookup(paste.named, "target");
      command[0] == "gpuwhy" && !target.empty() && !on_files)
    command = {"gpuwhy", "check", target};
  if (command[0] == "gpuwhy" && paste.is_about("macos")) command = {"python", "-m", "pip", "list"};
  Finding finding = not_checked(
      candidates.size() > 1 ? "the text does not decide between these causes"
                            : "the text does not prove this cause",
      {},
      command[0] == "gpuwhy" ? "Run this where it fails, in the same environment."
                             : "Run this where it fails, and add its output to the text.");
  finding.remedy.commands = {command};
  return finding;
}

}  // namespace

Ranking rank(std::vector<Reading> readings, bool has_other_error) {
  Ranker ranker;
  // Some packages warn of what they lack in any program that imports them, and go on.
  if (fails_for_another_reason(readings)) std::erase_if(readings, is_optional);
  std::ranges::stable_sort(readings, {}, [](const Reading& reading) {
    const Symptom& symptom = *reading.symptom;
    return std::tuple(
        symptom.vague, symptom.loose, !symptom.detail("last").empty(), !reading.proven(),
        symptom.loose && is_optional(reading),
        reading.options.empty() || is_fine(reading.options[0].conclusion.finding.code));
  });
  const auto stack_is_fine = [&] {
    return !ranker.established.empty() && is_fine(ranker.established[0].finding.code);
  };
  for (const Reading& reading : readings) {
    if (!reading.proven()) continue;
    const bool follows = is_uncertain(reading) && !ranker.established.empty() &&
                         (ranker.absorb(reading, ranker.established) || stack_is_fine());
    if (!follows) ranker.add_proven(reading);
  }
  for (const Reading& reading : readings) {
    if (reading.proven() || ranker.absorb(reading, ranker.established) ||
        ranker.absorb(reading, ranker.candidates))
      continue;
    // What only slows a program does not account for its failing.
    const auto is_answer = [&](const Conclusion& known) {
      return !only_slows(known.finding.code) || is_optional(reading);
    };
    const bool answered = has_other_error || !ranker.candidates.empty() ||
                          std::ranges::any_of(ranker.established, is_answer);
    if (reading.options.empty())
      ranker.unexplained = reading.symptom;
    else if (is_uncertain(reading) ? !answered : ranker.candidates.size() <= kMostCandidates)
      ranker.add_candidates(reading);
  }
  return ranker;
}

Conclusions arrange(const Ranking& ranking, Conclusions others, const Paste& paste,
                    const Host& host, bool on_files) {
  Conclusions all = ranking.established;
  std::ranges::stable_partition(all, &Conclusion::is_error);
  Conclusions candidates = ranking.candidates;
  const Conclusions& leading = all.empty() ? candidates : all;
  const bool fine = !leading.empty() && is_fine(leading[0].finding.code);
  std::erase_if(others, [&](const Conclusion& other) {
    const auto same = [&](const Conclusion& known) {
      return known.finding.code == other.finding.code;
    };
    const bool has_answer = !all.empty() || !candidates.empty();
    return std::ranges::any_of(all, same) || (!on_files && std::ranges::any_of(candidates, same)) ||
           (!on_files && (fine || (!all.empty() && has(ranking.outranked, other.finding.code)))) ||
           (has_answer && !other.is_error());
  });
  // An error that is only suspected still comes before running out of memory.
  const bool suspects_error = !candidates.empty() && candidates[0].is_error();
  const auto place =
      suspects_error ? std::ranges::find_if_not(all, &Conclusion::is_error) : all.end();
  Conclusions middle = on_files ? others : candidates;
  append(middle, on_files ? candidates : others);
  all.insert(place, middle.begin(), middle.end());
  if (std::ranges::none_of(all, &Conclusion::is_error) && ranking.established.empty() &&
      candidates.empty())
    all.insert(all.begin(), ranking.harmless.begin(), ranking.harmless.end());
  const auto is_candidate = [](const Conclusion& c) {
    return c.finding.certainty == Certainty::candidate;
  };
  if (std::ranges::any_of(candidates, is_candidate))
    all.push_back({deciding_step(candidates, paste, on_files), {nullptr, &host}});
  else if (ranking.unexplained && !ranking.harmless.empty() && !all.empty() &&
           all[0].finding.code == Code::harmless_warning)
    all.push_back({not_checked("this error was not recognised", {ranking.unexplained->quote},
                               "It may have nothing to do with the GPU."),
                   {nullptr, &host}});
  return all;
}

}  // namespace gpuwhy
