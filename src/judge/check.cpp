#include "judge/check.h"

#include <numeric>

#include "catalog/releases.h"
#include "judge/as_started.h"
#include "judge/assumptions.h"
#include "judge/engine.h"
#include "judge/package_verdicts.h"
#include "judge/project_on.h"
#include "model/project.h"

namespace gpuwhy {
namespace {

/// Findings with one cause are one finding, whichever packages and GPUs they arose on.
class Collector {
 public:
  void add(const Finding& finding, const Origin& origin, const Package* package, int result) {
    // What to install depends on the environment and the machine, and a variable may be kept in
    // the environment. Other remedies depend on neither.
    const bool installs = finding.remedy.installs();
    const bool is_kept = !variables_of(finding.remedy.change).empty() &&
                         !origin.build->python.activation.script.empty();
    const auto [slot, added] = index_.try_emplace(
        {finding.code, finding.message, finding.remedy.identity(),
         installs || is_kept ? origin.build : nullptr, installs ? origin.host : nullptr},
        findings_.size());
    if (added) {
      findings_.push_back(finding);
      origins_.push_back(origin);
    }
    Finding& merged = findings_[slot->second];
    merged.severity = std::min(merged.severity, finding.severity);
    if (merged.results.empty() || merged.results.back() != result) merged.results.push_back(result);
    constexpr size_t kMostEvidence = 6;
    for (const Evidence& evidence : finding.evidence)
      if (merged.evidence.size() < kMostEvidence &&
          std::ranges::find(merged.evidence, evidence.fact, &Evidence::fact) ==
              merged.evidence.end())
        merged.evidence.push_back(evidence);
    if (Origin& first = origins_[slot->second]; package && first.build == origin.build)
      add_once(first.packages, package);
  }

  void move_into(Judgement& judgement) {
    std::vector<size_t> order(findings_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](size_t i) { return std::pair(findings_[i].severity, findings_[i].code); });
    for (const size_t i : order) {
      judgement.report.findings.push_back(std::move(findings_[i]));
      judgement.origins.push_back(std::move(origins_[i]));
    }
  }

 private:
  std::map<std::tuple<Code, std::string, std::string, const Build*, const Host*>, size_t> index_;
  Findings findings_;
  std::vector<Origin> origins_;
};

CheckResult& new_result(const Build& build, const Host& host, CheckReport& report) {
  return report.results.emplace_back(CheckResult{
      .id = static_cast<int>(report.results.size()), .target = build.target, .host = host.name});
}

Strings served_archs(const Package& package) {
  const auto groups = baseline(package.libraries, vendor_of(package.backend.value));
  Strings archs = arch_names(common_archs(groups, CodeKind::native));
  for (const Arch& arch : common_archs(groups, CodeKind::ptx))
    archs.push_back(to_string(arch) +
                    (arch.suffix || package.demands.exact_sm ? " (PTX)" : " and later (PTX)"));
  return archs;
}

/// A pinned release is another wheel on each CPU and system. Null where the build stands as it is.
const Build* for_cpu_of(const Catalog& catalog, const Build& build, const Host& host,
                        OtherCpus& made) {
  const std::string& cpu = host.system.cpu.known() ? host.system.cpu.value : build.cpu.value;
  const Os os = host.system.os.known() && !is_macos(host) ? host.system.os.value : build.os;
  if (build.kind != TargetKind::release || (build.cpu.is(cpu) && build.os == os)) return nullptr;
  const auto release = find_release(catalog.for_system(os), build.target, cpu);
  if (!release) return nullptr;
  Build& other = made[{&build, cpu + to_string(os)}];
  if (other.packages.empty()) other = build_of(catalog.for_system(os), *release);
  other.target = build.target;
  return &other;
}

/// An image can be refused whatever it holds.
Findings refusals_of_image(const Catalog& catalog, const Build& build, const Host& host) {
  const Package none;
  const Loads loads;
  const Fact<Backend> cuda{FactState::assumed, Backend::cuda};
  const Visibility visible;
  Findings findings;
  for (const Gpu& gpu : host.gpus) {
    const Case subject{catalog, host, build, none, loads, cuda, visible, &gpu};
    append(findings, ask(Code::image_requirement, subject).findings);
    // What is wrong with the machine's own libraries may be nothing to this image.
    for (Finding& finding : ask(Code::driver_library_mismatch, subject).findings)
      if (finding.certainty == Certainty::candidate) findings.push_back(std::move(finding));
  }
  return findings;
}

/// People run faster-whisper or vLLM, not what those run on; and torch, not its extensions.
std::string spokesman_of(const Package& package, const BuildIndex& index) {
  if (const Package* user = index.user_of(package)) return user->installed_as();
  const Package* parent = index.build().package(package.parent);
  return parent && profile_named(package.name).publishing.brings.empty() ? parent->installed_as()
                                                                         : "";
}

/// One build on one machine.
class BuildJudge {
 public:
  BuildJudge(const Catalog& catalog, const Origin& origin, const CheckOptions& options,
             Judgement& judgement, Collector& collector)
      : catalog_(catalog),
        origin_(origin),
        build_(*origin.build),
        index_(build_),
        inside_(as_started(build_, *origin.host)),
        host_(inside_ ? *inside_ : *origin.host),
        options_(options),
        judgement_(judgement),
        collector_(collector) {}

  void run() {
    const int first = static_cast<int>(judgement_.report.results.size());
    for (const PackageVerdict& verdict :
         judge_packages(catalog_, index_, host_, options_, judgement_.variants))
      add_package(verdict);
    if (build_.packages.empty()) add_empty();
    if (!options_.ignores(Code::not_checked)) add_notes(first);
  }

 private:
  void add_package(const PackageVerdict& verdict) {
    CheckResult& result = new_result(build_, host_, judgement_.report);
    result.package = verdict.package->installed_as();
    result.version = verdict.package->version;
    result.verdict = verdict.verdict();
    result.counted = verdict.counted;
    result.backend = verdict.backend;
    result.stages = verdict.stages;
    result.through = verdict.package->through;
    result.fit = verdict.fit;
    result.spoken_for_by = spokesman_of(*verdict.package, index_);
    if (build_.kind != TargetKind::model && host_.described &&
        !host_.nvidia.module.version.known() && verdict.gpu &&
        verdict.gpu->vendor == Vendor::nvidia && verdict.package->backend.is(Backend::cuda))
      result.needs_driver =
          driver_needed(catalog_, *verdict.package, verdict.gpu->arch.value, host_);
    if (verdict.gpu) {
      result.gpu = static_cast<int>(verdict.gpu - host_.gpus.data());
      result.gpu_name = describe(*verdict.gpu);
    }
    if (result.verdict == Verdict::no_gpu) result.serves = served_archs(*verdict.package);
    for (const Finding& finding : verdict.inherited)
      collector_.add(worded_for(build_, finding), origin_, nullptr, result.id);
    for (const Finding& finding : verdict.findings)
      collector_.add(worded_for(build_, finding), origin_, verdict.package, result.id);
  }

  void add_empty() {
    CheckResult& result = new_result(build_, host_, judgement_.report);
    result.stages = only_stage(Stage::backend, StageState::unknown);
    collector_.add(
        not_checked(build_.launch && !build_.launch->obstacle.empty()
                        ? build_.launch->obstacle
                        : "no package with GPU code was found in " + build_.target,
                    {{"it was read as: " + to_string(build_.kind),
                      build_.chosen_by.empty() ? build_.target : build_.chosen_by, true}},
                    std::string(info_of(build_.kind).if_empty)),
        origin_, nullptr, result.id);
    for (const Finding& finding : refusals_of_image(catalog_, build_, host_)) {
      if (options_.ignores(finding.code)) continue;
      if (is_error(finding)) lower_stage(result.stages, finding.code, StageState::failed);
      collector_.add(finding, origin_, nullptr, result.id);
    }
    result.verdict = verdict_of(result.stages, false);
  }

  void add_notes(int result) {
    Strings notes = build_.notes;
    append(notes, host_.notes);
    if (const std::string other = use_for_idle_gpu(
            host_, std::span(judgement_.report.results).subspan(static_cast<size_t>(result)));
        !other.empty())
      add_once(judgement_.report.notices, other);
    for (const std::string& note : notes)
      collector_.add({.code = Code::not_checked, .severity = Severity::note, .message = note},
                     origin_, nullptr, result);
  }

  const Catalog& catalog_;
  const Origin& origin_;
  const Build& build_;
  const BuildIndex index_;
  const std::optional<Host> inside_;
  const Host& host_;
  const CheckOptions& options_;
  Judgement& judgement_;
  Collector& collector_;
};

}  // namespace

bool CheckOptions::ignores(Code code) const {
  return std::ranges::any_of(
      ignore, [&](const Ignored& entry) { return entry.code == code && entry.package.empty(); });
}

Verdict overall_verdict(std::span<const CheckResult> results) {
  std::optional<Verdict> worst;
  for (const CheckResult& result : results)
    if (result.counted) worst = std::min(worst.value_or(Verdict::runs), result.verdict);
  return worst.value_or(Verdict::unknown);
}

Judgement judge(const Catalog& catalog, const std::vector<Build>& builds,
                const std::vector<Host>& hosts, const CheckOptions& options) {
  Judgement judgement{.hosts = hosts, .options = options};
  CheckReport& report = judgement.report;
  Collector collector;
  for (const Host& given : hosts) {
    for (const Build& named : builds) {
      const Build* other =
          named.project
              ? &judgement.projects.emplace_back(project_on(catalog, named, given, options))
              : for_cpu_of(catalog, named, given, judgement.other_cpus);
      const Build& build = other ? *other : named;
      auto adapted = with_system_of(build.os, given);
      const Host& host =
          adapted ? judgement.other_systems.emplace_back(std::move(*adapted)) : given;
      const Origin origin{&build, &host};
      const size_t first = report.results.size();
      BuildJudge(catalog, origin, options, judgement, collector).run();
      const auto results = std::span(report.results).subspan(first);
      judgement.ends.push_back(report.results.size());
      for (const std::string& assumption : assumptions_for(catalog, build, host, results))
        add_once(report.assumptions, assumption);
      for (const std::string& condition : conditions_for(build, host, results))
        add_once(report.conditions, hosts.size() > 1 && has(build.conditions, condition) &&
                                            condition.starts_with("with ")
                                        ? strf("{} on {}", condition, host.name)
                                        : condition);
      for (const std::string& notice : build.project ? build.project->notices : Strings())
        add_once(report.notices, notice);
      if (build.launch && !build.launch->stands_in.empty()) {
        add_once(report.notices, build.launch->stands_in);
        add_once(report.assumptions,
                 strf("process {} is as its unit would start it", build.launch->pid));
      }
    }
  }
  collector.move_into(judgement);
  report.verdict = overall_verdict(report.results);
  return judgement;
}

}  // namespace gpuwhy
