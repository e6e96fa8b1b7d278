// Each symptom is read by itself and ranked, beside what the rules find unprompted.
#include "judge/explain/explain.h"

#include "catalog/messages.h"
#include "judge/advice/advise.h"
#include "judge/explain/circumstances.h"
#include "judge/explain/ranking.h"

namespace gpuwhy {
namespace {

/// Variables that were set for the program alone show only in the text.
void adopt_variables(const Paste& paste, Host& host) {
  for (const auto& [name, value] : paste.host.variables) host.variables[name] = value;
}

/// A driver's version shows that there is a GPU, even where its row of the table was left out.
void add_unlisted_gpu(Host& host) {
  const Fact<std::string>& driver = host.nvidia.module.version;
  if (!driver.known() || host.has_gpu(Vendor::nvidia)) return;
  Gpu& gpu = host.gpus.emplace_back(Gpu{.vendor = Vendor::nvidia});
  gpu.name.set_unknown(driver.source);
}

/// The rules name files and the environment as their sources.
void cite_lines(const Paste& paste, bool on_files, Finding& finding) {
  for (Evidence& evidence : finding.evidence) {
    if (evidence.source.is(Source::Kind::metadata) && !on_files) evidence.source = "the catalog";
    if (!evidence.source.is(Source::Kind::variable)) continue;
    if (const auto line = paste.variables.find(evidence.source.detail);
        line != paste.variables.end())
      evidence = line->second;
  }
}

/// Some programs try each driver library and GPU in turn, and then name those that they will use.
bool was_passed_over(const Symptom& symptom, const Paste& paste) {
  const auto seen = paste.sees_gpu.find(symptom.package);
  return profile_named(symptom.package).probes_in_turn && seen != paste.sees_gpu.end() &&
         symptom.quote.source.line < seen->second.source.line;
}

/// A look for another vendor's library, after which the program went on.
bool is_probe(const Symptom& symptom, const Paste& paste) {
  if (!symptom.backend || !symptom.detail("fatal").empty()) return false;
  const std::string vendor = to_string(vendor_of(*symptom.backend));
  if (!paste.is_about("amd|nvidia|intel+!" + vendor) || *symptom.backend == Backend::cpu)
    return false;
  const size_t line = symptom.quote.source.line;
  const bool ends_otherwise = std::ranges::any_of(paste.symptoms, [&](const Symptom& later) {
    return later.quote.source.line > line && !later.detail("raised").empty() && !later.may_follow;
  });
  return ends_otherwise || paste.last_found > line || paste.is_about("tries-each-vendor");
}

/// Trouble that is not fatal, and after which the GPU is found or put to work.
bool was_overcome(const Symptom& symptom, const Paste& paste) {
  const size_t line = symptom.quote.source.line;
  if (!symptom.loose)
    return symptom.vague && !symptom.detail("optional").empty() && symptom.detail("died").empty() &&
           paste.last_used > line;
  if (!symptom.detail("fatal").empty()) return false;
  const bool is_of_finding =
      symptom.allows(Code::cpu_only_build) || symptom.allows(Code::driver_not_loaded);
  return paste.last_used > line || (is_of_finding && paste.last_found > line);
}

/// A vague message does not count where the paste shows the opposite, or shows that it is about a
/// vendor whose GPU is not there.
bool is_belied(const Reading& reading, const Paste& paste, const Host& host) {
  const Symptom& symptom = *reading.symptom;
  if (was_passed_over(symptom, paste) || is_probe(symptom, paste) || was_overcome(symptom, paste))
    return true;
  // A row with a condition has said itself what else the text may show.
  if (!symptom.vague || symptom.loose || reading.proven() || !symptom.detail("when").empty())
    return false;
  const bool about_finding =
      symptom.allows(Code::cpu_only_build) || symptom.allows(Code::driver_not_loaded);
  const bool found =
      symptom.package.empty() ? !paste.sees_gpu.empty() : paste.sees_gpu.contains(symptom.package);
  const bool other_vendor = symptom.backend && !host.has_gpu(vendor_of(*symptom.backend)) &&
                            std::ranges::any_of(host.gpus, is_judged);
  return about_finding && (found || other_vendor);
}

/// Whether a finding rests only on what the paste states. Variables, GPUs and the origin of a
/// package may all have been left out.
bool is_firm(const Conclusion& conclusion, const Host& host) {
  const Code code = conclusion.finding.code;
  if (code == Code::conflicting_packages) return true;
  const auto is_stated = [](const Package* package) {
    return package->backend.state == FactState::known;
  };
  if (has(std::array{Code::hsa_override_needed, Code::igpu_selected, Code::visible_devices}, code))
    return false;
  if (code == Code::arch_not_in_build && !host.has_gpu(Vendor::nvidia)) return false;
  if (code == Code::wrong_vendor_build && !host.has_gpu(Vendor::nvidia) &&
      std::ranges::all_of(host.gpus, [](const Gpu& gpu) { return gpu.integrated.is(true); }))
    return false;
  return std::ranges::all_of(conclusion.origin.packages, is_stated);
}

/// What the rules found that no message calls for.
Conclusions unprompted(const Judgement& rules, const Host& host, bool on_files) {
  Conclusions found;
  for (size_t i = 0; i < rules.report.findings.size(); ++i) {
    Conclusion conclusion{rules.report.findings[i], rules.origins[i]};
    Finding& finding = conclusion.finding;
    const Cause* cause = find_cause(finding.code);
    if (finding.severity == Severity::note ||
        (is_windows(host) && cause && !cause->arises_elsewhere))
      continue;
    if (!on_files && !is_firm(conclusion, host)) {
      finding.certainty = Certainty::candidate;
      finding.severity = Severity::warning;
    }
    found.push_back(std::move(conclusion));
  }
  return found;
}

std::string summary_of(const Explanation& explanation, const Symptom* unexplained) {
  const Findings& findings = explanation.report.findings;
  if (!explanation.answered && unexplained)
    return strf("The error on {} was not recognised as a GPU problem.",
                to_string(unexplained->quote.source));
  if (!explanation.answered)
    return findings.empty() ? "Nothing in this text was recognised as a GPU problem."
                            : "No error was recognised, but the facts in the text leave a doubt.";
  if (findings.empty()) return "The text shows nothing wrong.";
  const Finding& first = findings[0];
  if (first.code == Code::harmless_warning) return "Nothing that was recognised is a fault.";
  if (first.certainty == Certainty::candidate)
    return "The cause is not certain; these fit the text, likeliest first.";
  if (first.code == Code::partial_offload) return "Only part of the model is on the GPU.";
  if (is_fine(first.code)) return "The program failed, though the GPU and its software work.";
  return first.severity == Severity::error ? "The cause was found."
                                           : "No error was recognised, but note this.";
}

Verdict verdict_on_text(const Findings& findings, const Paste& paste, Verdict by_rules) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(findings, test); };
  if (has_error(findings)) return Verdict::fails;
  if (any([](const Finding& f) { return f.code == Code::no_gpu; })) return Verdict::no_gpu;
  if (any([](const Finding& f) {
        return f.leaves_unknown || f.certainty == Certainty::candidate ||
               f.code == Code::partial_offload;
      }))
    return Verdict::unknown;
  // Finding a GPU is not using it: only that outweighs a complaint, and nothing outweighs dying.
  const bool has_doubt = std::ranges::any_of(paste.symptoms, [&](const Symptom& symptom) {
    return !symptom.detail("died").empty() ||
           (symptom.loose && symptom.quote.source.line > paste.last_used &&
            !is_probe(symptom, paste));
  });
  const bool is_jobs_own =
      any([](const Finding& f) { return is_fine(f.code) && f.code != Code::harmless_warning; });
  // Nor is a text that complains, or has a traceback, healthy where nothing accounts for that.
  const bool is_unaccounted =
      paste.is_about("complaint") && !any([](const Finding& f) { return is_fine(f.code); });
  if ((has_doubt && !is_jobs_own) || is_unaccounted) return Verdict::unknown;
  const bool ran = std::ranges::any_of(
      paste.symptoms, [](const Symptom& symptom) { return !symptom.detail("ran").empty(); });
  if (ran || !paste.sees_gpu.empty() || paste.last_used > 0) return Verdict::runs;
  // A warning that was left out still casts doubt on facts that the rules pass.
  const bool warned = std::ranges::any_of(
      paste.symptoms, [](const Symptom& symptom) { return !symptom.detail("optional").empty(); });
  return by_rules == Verdict::runs && !warned ? Verdict::runs : Verdict::unknown;
}

/// The rules' own results, but a package whose message is explained by an error fails.
void link_results(CheckReport& report, const std::vector<Origin>& origins) {
  for (size_t i = 0; i < report.findings.size(); ++i) {
    Finding& finding = report.findings[i];
    for (const Package* package : origins[i].packages)
      for (const CheckResult& result : report.results)
        if (finding.results.empty() && result.package == package->installed_as())
          finding.results.push_back(result.id);
  }
  for (CheckResult& result : report.results) {
    // What the rules found may have been left out, as the text leaves it in doubt.
    std::ranges::replace(result.stages, StageState::failed, StageState::unknown);
    if (result.verdict == Verdict::fails) result.verdict = Verdict::unknown;
    for (const Finding& finding : report.findings) {
      if (!is_error(finding) || !has(finding.results, result.id)) continue;
      result.verdict = Verdict::fails;
      lower_stage(result.stages, finding.code, StageState::failed);
    }
  }
}

}  // namespace

Findings Explanation::causes() const {
  Findings found;
  for (const Finding& finding : report.findings)
    if (finding.code != Code::not_checked && finding.code != Code::harmless_warning)
      found.push_back(finding);
  return found;
}

Explanation explain(const Catalog& catalog, const Paste& paste, const Here* here) {
  const bool on_files = here && here->build.kind != TargetKind::paste;
  std::vector<Host> hosts{here ? here->host : paste.host};
  std::vector<Build> builds{here ? here->build : paste.build};
  Host& host = hosts[0];
  Build& build = builds[0];
  if (host.name.empty()) host.name = "the pasted machine";
  if (build.target.empty()) build.target = "the pasted text";
  adopt_variables(paste, host);
  if (!here) add_unlisted_gpu(host);

  // A package that printed a message is no bystander, so it is judged as if it had been named.
  const Judgement rules = judge(catalog, builds, hosts, {.paste = &paste});
  const Judgement strict = judge(catalog, builds, hosts, {.all_count = true, .paste = &paste});
  std::vector<Reading> readings;
  for (const Symptom& symptom : paste.symptoms) {
    Reading reading = read_symptom({catalog, paste, host, build, symptom},
                                   symptom.package.empty() ? rules : strict, on_files);
    if (!is_belied(reading, paste, host)) readings.push_back(std::move(reading));
  }
  Conclusions others = unprompted(rules, host, on_files);
  const Ranking ranking =
      rank(std::move(readings), std::ranges::any_of(others, &Conclusion::is_error));

  Judgement judgement{{.results = rules.report.results}};
  std::erase_if(judgement.report.results, [](const CheckResult& r) { return r.package.empty(); });
  for (Conclusion& conclusion : arrange(ranking, std::move(others), paste, host, on_files)) {
    cite_lines(paste, on_files, conclusion.finding);
    if (build.packages.empty()) conclusion.finding.results.clear();
    judgement.report.findings.push_back(std::move(conclusion.finding));
    judgement.origins.push_back(std::move(conclusion.origin));
  }
  link_results(judgement.report, judgement.origins);
  if (!here) prepare_for_advice(paste, host, build);
  Explanation explanation{advise(catalog, std::move(judgement))};
  CheckReport& report = explanation.report;
  if (!on_files)
    for (Finding& finding : report.findings) word_for_setting(paste, finding);
  const bool has_cause = !explanation.causes().empty();
  const bool stumped = ranking.unexplained && !has_cause;
  const Verdict by_rules = here ? Verdict::unknown : rules.report.verdict;
  report.verdict = stumped ? Verdict::unknown : verdict_on_text(report.findings, paste, by_rules);
  if (ranking.contradicted)
    report.assumptions.emplace_back(
        on_files
            ? "something that files do not show differed when it failed, as they rule out its "
              "usual causes"
            : "parts of the text are from different runs, as its facts rule out the usual causes");
  const bool only_suspected = ranking.established.empty() && ranking.candidates.empty() &&
                              ranking.harmless.empty() && report.verdict == Verdict::unknown;
  explanation.answered = !stumped && !only_suspected;
  explanation.summary = summary_of(explanation, ranking.unexplained);
  return explanation;
}

}  // namespace gpuwhy
