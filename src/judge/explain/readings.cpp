#include "judge/explain/readings.h"

#include "base/demangle.h"
#include "base/path.h"
#include "catalog/messages.h"
#include "judge/engine.h"
#include "judge/explain/circumstances.h"
#include "judge/explain/hints.h"
#include "judge/explain/priors.h"

namespace gpuwhy {
namespace {

/// Whether a finding is about the package that printed the symptom, or one that runs on it.
bool concerns(const Clues& c, const Finding& finding, const Package& package) {
  const std::string& name = c.symptom.package;
  if (!name.empty()) return package.name.starts_with(name) || package.parent == name;
  const bool is_about_backend = stage_of(finding.code) == Stage::backend;
  if (const auto backend = c.symptom_backend())
    return package.backend.is(*backend) || !package.parent.empty() ||
           (!is_about_backend && !package.backend.known());
  const Package* likeliest = c.package();
  return !is_about_backend || (likeliest && likeliest->name == package.name);
}

/// A build for the wrong GPU or parent lacks only GPU libraries and its parent's.
bool can_lack(const Clues& c, Code cause) {
  const std::string library = base_name(c.symptom.detail("library"));
  if (library.empty() || (cause != Code::wrong_vendor_build && cause != Code::companion_mismatch))
    return true;
  return c.symptom_backend() || std::ranges::any_of(all_profiles(), [&](const Profile& profile) {
           return profile.interface.has_library && profile.interface.has_library(library);
         });
}

/// A finding explains a message about a library only if it can have to do with that library.
bool fits_library(const Clues& c, const Finding& finding) {
  const std::string library = base_name(c.symptom.detail("library"));
  if (library.empty()) return true;
  if (finding.code == Code::wrong_vendor_build || finding.code == Code::companion_mismatch)
    return is_error(finding);
  const std::string family(before(library_stem(library), "_"));
  return finding.libraries.empty() ||
         std::ranges::any_of(finding.libraries,
                             [&](const std::string& name) { return name.starts_with(family); });
}

/// What `check` reports, if that is this cause of this symptom.
std::optional<Conclusion> reported(const Clues& c, const Judgement& rules, Code code) {
  const CheckReport& report = rules.report;
  for (size_t i = 0; i < report.findings.size(); ++i) {
    const Finding& finding = report.findings[i];
    const auto counts = [&](int id) { return report.results[static_cast<size_t>(id)].counted; };
    const auto is_concerned = [&](const Package* package) {
      return concerns(c, finding, *package);
    };
    if (finding.code == code && std::ranges::any_of(finding.results, counts) &&
        fits_library(c, finding) && std::ranges::any_of(rules.origins[i].packages, is_concerned))
      return Conclusion{finding, rules.origins[i]};
  }
  return std::nullopt;
}

struct Weighed {
  Support support = Support::refuted;
  Finding finding;
  bool held = false;
};

/// A GPU that only prose names may be on some other machine.
bool rests_on_prose(const Finding& finding, const Paste& paste) {
  return paste.mentioned_gpu.known() &&
         std::ranges::count(finding.evidence, paste.mentioned_gpu.source, &Evidence::source) > 0;
}

Weighed weigh_in(const Case& subject, const Clues& clues, Code code, bool on_files) {
  Answer answer = ask(code, subject);
  const auto fitting = std::ranges::find_if(
      answer.findings, [&](const Finding& finding) { return fits_library(clues, finding); });
  const bool holds = answer.status == Answer::Status::holds;
  if (holds && fitting != answer.findings.end()) {
    const bool firm =
        fitting->certainty == Certainty::established && !rests_on_prose(*fitting, clues.paste);
    return {firm ? Support::shown : Support::likely, std::move(*fitting), true};
  }
  const bool ruled_out =
      answer.ground == StageState::passed || (on_files && answer.ground == StageState::skipped);
  if (answer.status == Answer::Status::refuted && ruled_out) return {};

  Weighed weighed{Support::possible};
  if (!holds && !answer.findings.empty()) weighed.finding = std::move(answer.findings[0]);
  if (const Circumstance* row = leaning_on(code, clues.paste)) {
    weighed.support = row->lean == Circumstance::Lean::likely ? Support::likely : Support::unlikely;
  } else if (const auto hint = hint_on(code, subject)) {
    weighed.support = hint->speaks_for ? Support::likely : Support::unlikely;
    if (hint->evidence) add_once(weighed.finding.evidence, *hint->evidence);
  }
  return weighed;
}

/// Where the vendor is not known, only what is so for each of them counts.
void keep_common(Weighed& common, const Weighed& other) {
  if (other.support == Support::refuted) {
    common.support = std::min(common.support, Support::likely);
    return;
  }
  common.support = std::min(common.support, other.support);
  common.held = common.held && other.held;
  Finding& finding = common.finding;
  if (finding.message != other.finding.message) finding.message.clear();
  if (finding.remedy.text != other.finding.remedy.text ||
      finding.remedy.identity() != other.finding.remedy.identity())
    finding.remedy = {};
  std::erase_if(finding.evidence,
                [&](const Evidence& one) { return !has(other.finding.evidence, one); });
}

bool is_of_vendor(const Cause& cause, const Case& subject) {
  return !cause.vendor || !subject.backend.known() || subject.backend.is(Backend::cpu) ||
         serves(subject.backend.value, *cause.vendor);
}

Weighed weigh(const std::vector<const Case*>& subjects, const Clues& clues, Code code,
              bool on_files) {
  std::vector<Weighed> all;
  for (const Case* subject : subjects) all.push_back(weigh_in(*subject, clues, code, on_files));
  std::ranges::stable_sort(all, std::greater(), &Weighed::support);
  for (size_t i = 1; i < all.size(); ++i) keep_common(all[0], all[i]);
  return std::move(all[0]);
}

Remedy general_remedy(const Cause& cause) {
  Remedy remedy = steps(cause.fix, cause.commands);
  remedy.linux_only = !cause.arises_elsewhere || !cause.windows_fix.empty();
  return remedy;
}

/// The words for a cause that a rule has not proved: the message's own, the rule's, or the table's.
void put_in_words(Finding& finding, bool held, const Cause& cause, const Symptom& symptom) {
  const bool is_usual = symptom.usual_cause() == cause.code;
  const bool has_remedy = !finding.remedy.text.empty() || !finding.remedy.as<std::monostate>();
  if (is_usual && !symptom.meaning.empty() && (!held || finding.message.empty()))
    finding.message = symptom.meaning;
  if (finding.message.empty()) finding.message = cause.claim;
  if (is_usual && !symptom.fix.empty() && (!held || !has_remedy)) {
    finding.remedy = steps(symptom.fix);
    finding.remedy.linux_only = !symptom.detail("linux").empty();
  } else if (!has_remedy) {
    finding.remedy = general_remedy(cause);
  }
}

Conclusion conclusion_of(const Clues& c, const Cause& cause, Weighed weighed) {
  const Symptom& symptom = c.symptom;
  Finding& finding = weighed.finding;
  finding.code = cause.code;
  finding.certainty = Certainty::established;  // until it is ranked
  put_in_words(finding, weighed.held, cause, symptom);
  // What was only supposed has no source, and the message itself is quoted anyway.
  std::erase_if(finding.evidence, [&](const Evidence& evidence) {
    return evidence.source.empty() || evidence.source == symptom.quote.source;
  });
  if (const std::string symbol = symptom.detail("symbol"); demangle(symbol) != symbol)
    finding.evidence.insert(finding.evidence.begin(),
                            {"the symbol is " + demangle(symbol), symptom.quote.source});
  Origin origin{.build = &c.build, .host = &c.host, .guessed = symptom.package.empty()};
  if (const Package* package = c.package()) origin.packages = {package};
  return {std::move(finding), origin};
}

class Reader {
 public:
  Reader(const Clues& clues, const Judgement& rules, bool on_files)
      : clues_(clues), rules_(rules), on_files_(on_files), scenes_(scenes_of(clues)) {}

  /// Nothing if it cannot be the cause, whatever run the facts are from.
  std::optional<Possibility> option_for(const Suspect& suspect) const {
    const Cause& cause = *find_cause(suspect.code);
    if (!can_lack(clues_, cause.code)) return std::nullopt;
    if (!on_linux() && !cause.arises_elsewhere && clues_.symptom.detail("anywhere").empty())
      return Possibility{Support::refuted, conclusion_of(clues_, cause, {})};
    if (auto found = reported(clues_, rules_, cause.code))
      return Possibility{Support::shown, std::move(*found), true};
    const bool is_only_cause = clues_.symptom.causes.size() == 1;
    if (!is_only_cause && is_out_of_setting(cause)) return std::nullopt;
    std::vector<const Case*> subjects;
    for (const Scene& scene : scenes_)
      if (is_of_vendor(cause, scene.subject())) subjects.push_back(&scene.subject());
    if (subjects.empty()) return std::nullopt;

    Weighed weighed = weigh(subjects, clues_, cause.code, on_files_);
    if (weighed.support == Support::refuted &&
        (is_only_cause || (suspect.mark == Suspect::Mark::despite_facts && !on_files_)))
      weighed.support = Support::possible;
    const Support support = weighed.support;
    return Possibility{support, conclusion_of(clues_, cause, std::move(weighed))};
  }

  bool is_out_of_setting(const Cause& cause) const {
    const Paste& paste = clues_.paste;
    if (cause.vendor && paste.is_about("intel+!amd+!nvidia")) return true;
    const Circumstance* row = leaning_on(cause.code, paste);
    return row && row->lean == Circumstance::Lean::never;
  }

  bool on_linux() const { return !is_windows(clues_.host) && !is_macos(clues_.host); }

 private:
  const Clues& clues_;
  const Judgement& rules_;
  const bool on_files_;
  const std::list<Scene> scenes_;
};

/// The facts rule every cause out, so some fact is of another run.
void fall_back_on(std::vector<Possibility> refuted, const Host& host, Reading& reading) {
  reading.contradicted = true;
  reading.options = std::move(refuted);
  const auto is_for_linux = [](const Possibility& option) {
    return !find_cause(option.conclusion.finding.code)->arises_elsewhere;
  };
  if (is_windows(host) && !std::ranges::all_of(reading.options, is_for_linux))
    std::erase_if(reading.options, is_for_linux);
}

/// The counts reorder the causes that the facts do not tell apart, where they differ by more than
/// the row's own order is worth.
void order_by_priors(const Paste& paste, std::vector<Possibility>& options) {
  constexpr double kWorthOfAPlace = 2;
  std::map<Code, double> scores;
  for (const Possibility& option : options) {
    const Code code = option.conclusion.finding.code;
    scores.emplace(code,
                   prior_of(code, paste) - kWorthOfAPlace * static_cast<double>(scores.size()));
  }
  std::ranges::stable_sort(options, std::greater(), [&](const Possibility& option) {
    return std::pair(option.support, scores.at(option.conclusion.finding.code));
  });
}

/// The last cause standing is the cause, if the message can have no others.
bool is_proved_by_elimination(const Reading& reading) {
  const Symptom& symptom = *reading.symptom;
  // A vague message may yet turn out to follow from another.
  if (reading.options.size() != 1 || symptom.open || symptom.vague) return false;
  return symptom.causes.size() == 1 ||
         (reading.options[0].support != Support::unlikely && !reading.contradicted);
}

}  // namespace

bool is_fine(Code code) {
  return has(std::array{Code::harmless_warning, Code::out_of_memory, Code::application_bug}, code);
}

bool only_slows(Code code) {
  return has(std::array{Code::ptx_jit, Code::partial_offload, Code::slow_path}, code);
}

Reading read_symptom(const Clues& clues, const Judgement& rules, bool on_files) {
  Reading reading{&clues.symptom};
  if (clues.symptom.causes.empty()) return reading;
  const Reader reader(clues, rules, on_files);
  std::vector<Possibility> refuted;
  std::vector<Code> taken;
  for (const Suspect& suspect : clues.symptom.causes) {
    auto option = has(taken, suspect.code) ? std::nullopt : reader.option_for(suspect);
    if (!option || (suspect.mark == Suspect::Mark::needs_fact && option->support < Support::likely))
      continue;
    taken.push_back(suspect.code);
    (option->support == Support::refuted ? refuted : reading.options).push_back(std::move(*option));
  }
  // A row that is for one setting has its causes in that setting's order already.
  const bool is_ordered =
      !clues.symptom.detail("when").empty() || !clues.symptom.detail("ordered").empty();
  std::ranges::stable_sort(reading.options, std::greater(), [&](const Possibility& option) {
    const bool by_row = is_ordered && option.support != Support::shown;
    return std::pair(by_row ? Support::possible : option.support, on_files && option.unprompted);
  });
  if (reading.proven()) reading.options.resize(1);
  if (!is_ordered && !on_files) order_by_priors(clues.paste, reading.options);
  if (reading.options.empty() && !refuted.empty())
    fall_back_on(std::move(refuted), clues.host, reading);
  if (is_proved_by_elimination(reading)) reading.options[0].support = Support::shown;
  return reading;
}

}  // namespace gpuwhy
