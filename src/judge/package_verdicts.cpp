#include "judge/package_verdicts.h"

#include "judge/as_started.h"
#include "judge/bystanders.h"
#include "judge/engine.h"
#include "judge/fallback.h"
#include "judge/hip_runtime.h"
#include "judge/model_fit.h"
#include "judge/variants.h"

namespace gpuwhy {
namespace {

using Verdicts = std::vector<PackageVerdict>;

std::vector<Case> cases_for(const Case& base) {
  std::vector<Case> cases;
  const auto add = [&](const Gpu* gpu, const VisibleDevice* device) {
    if (std::ranges::find(cases, gpu, &Case::gpu) != cases.end()) return;
    cases.push_back(base);
    cases.back().gpu = gpu;
    cases.back().device = device;
  };
  for (const VisibleDevice& device : base.visible.devices)
    add(&base.host.gpus[device.gpu], &device);
  for (const size_t dropped : base.visible.dropped)
    if (!cases.empty() && is_card(base.host.gpus[dropped])) add(&base.host.gpus[dropped], nullptr);
  if (!cases.empty()) return cases;
  if (!base.visible.hidden_by.empty()) {
    // Only the GPUs that it would have without the masks are of interest.
    Host unmasked = base.host;
    unmasked.variables.clear();
    for (const VisibleDevice& device :
         visible_to(unmasked, base.backend.value, base.visible.limits).devices)
      add(&base.host.gpus[device.gpu], nullptr);
    if (!cases.empty()) return cases;
  }
  // It sees no GPU, so each that it might have seen is asked why not.
  const Gpu* main = main_gpu(base.host);
  const auto is_own = [&](const Gpu& gpu) {
    return base.backend.known() && serves(base.backend.value, gpu.vendor);
  };
  if (main && is_own(*main)) add(main, nullptr);
  for (const Gpu& gpu : base.host.gpus)
    if (is_own(gpu) && (is_judged(gpu) || cases.empty())) add(&gpu, nullptr);
  if (cases.empty()) add(main, nullptr);
  return cases;
}

std::vector<Code> ignored_for(const Package& package, const CheckOptions& options) {
  std::vector<Code> codes;
  for (const auto& [code, name] : options.ignore)
    if (name.empty() || name == normalize_name(package.name) || name == package.distribution)
      codes.push_back(code);
  return codes;
}

PackageVerdict judge_case(const Case& c, const CheckOptions& options) {
  std::vector<Code> ignored = ignored_for(c.package, options);
  append(ignored, overruled_by_launch(c));
  Ruling ruling = apply_rules(c, ignored);
  const auto fit = verdict_of(ruling.stages, true) != Verdict::fails ||
                           ruling.stages.back() == StageState::failed
                       ? fit_of(c)
                       : std::nullopt;
  return {.package = &c.package,
          .gpu = c.gpu,
          .backend = c.backend.known() ? std::optional(c.backend.value) : std::nullopt,
          .stages = ruling.stages,
          .findings = std::move(ruling.findings),
          .fit = fit};
}

void set_aside(PackageVerdict& result, Severity severity) {
  result.counted = false;
  for (Finding& finding : result.findings) finding.severity = std::max(finding.severity, severity);
}

/// Ignoring the finding that shows a package to be a bystander does not make it count.
void excuse_bystander(const std::vector<Case>& cases, const CheckOptions& options,
                      PackageVerdict& result) {
  const Case& any = cases[0];
  std::optional<Severity> excuse = excuse_for(any, result.findings);
  const auto own = std::ranges::find(cases, result.gpu, &Case::gpu);
  if (!excuse && result.verdict() < Verdict::no_gpu && !options.ignore.empty() &&
      own != cases.end())
    excuse = excuse_for(any, judge_case(*own, {}).findings);
  if (excuse) return set_aside(result, *excuse);
  if (result.verdict() == Verdict::runs && is_unasked_for(any))
    for (Finding& finding : result.findings) finding.severity = Severity::note;
}

/// On Windows. A finding about the integrated GPU already says all of this, and is used instead.
Finding unknown_default_of_hip(Finding finding, Verdicts& results) {
  for (PackageVerdict& result : results) {
    const auto own = std::ranges::find(result.findings, Code::igpu_selected, &Finding::code);
    if (own == result.findings.end()) continue;
    own->leaves_unknown = true;
    return *own;
  }
  const auto best = std::ranges::max_element(results, {}, &PackageVerdict::verdict);
  finding.message = "it runs on only some of the GPUs, and which one HIP picks first is not known";
  finding.remedy = steps(how_to_select_on_windows(*best->gpu));
  return finding;
}

/// Stands for the GPU that would be used, where that is one of `results` and they differ.
PackageVerdict unknown_default(const Visibility& visible, const Host& host, Verdicts& results) {
  Finding finding{
      .code = Code::default_gpu_unknown,
      .severity = Severity::warning,
      .message = "it runs on only some of the GPUs, and which one CUDA picks first is not known",
      .leaves_unknown = true};
  for (const PackageVerdict& result : results)
    finding.evidence.push_back(
        {"there is " + describe(*result.gpu), result.gpu->arch.source, true});
  Strings good;
  for (const VisibleDevice& device : visible.devices)
    if (const auto result =
            std::ranges::find(results, &host.gpus[device.gpu], &PackageVerdict::gpu);
        result->verdict() == Verdict::runs)
      good.push_back(std::to_string(device.ordinal));
  change::SetVariables variables{{{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}};
  if (!good.empty()) variables.values.emplace_back("CUDA_VISIBLE_DEVICES", join(good, ","));
  finding.remedy = {"Number the GPUs as nvidia-smi does, and choose among them.", variables};
  if (is_windows(host) && results[0].backend == Backend::rocm)
    finding = unknown_default_of_hip(std::move(finding), results);
  return {.package = results[0].package,
          .backend = results[0].backend,
          .stages = only_stage(Stage::device, StageState::unknown),
          .findings = {finding}};
}

void choose_default_gpu(const Visibility& visible, const Host& host, Verdicts& results) {
  const auto same_as_first = [&](const PackageVerdict& result) {
    return result.verdict() == results[0].verdict();
  };
  if (std::ranges::all_of(results, same_as_first) &&
      (!visible.order_known || visible.devices.empty()))
    return;
  for (size_t i = visible.order_known ? 1 : 0; i < results.size(); ++i)
    set_aside(results[i], Severity::warning);
  if (!visible.order_known) results.push_back(unknown_default(visible, host, results));
}

/// It tries each GPU, and uses those that work.
void keep_best_gpus(Verdicts& results) {
  const Verdict best = std::ranges::max_element(results, {}, &PackageVerdict::verdict)->verdict();
  for (PackageVerdict& result : results)
    if (result.verdict() != best) set_aside(result, Severity::warning);
}

/// A package fails with what it runs on, and does not repeat its findings.
PackageVerdict on_top_of(const PackageVerdict& parent, const Package& package,
                         const std::vector<Case>& cases, const CheckOptions& options) {
  const auto own = std::ranges::find(cases, parent.gpu, &Case::gpu);
  PackageVerdict result{&package, parent.gpu, parent.backend, parent.stages};
  if (parent.verdict() != Verdict::fails && own != cases.end()) result = judge_case(*own, options);
  for (const Finding& finding : parent.findings) {
    const auto repeated = std::erase_if(result.findings, [&](const Finding& f) {
      return f.code == finding.code && f.severity >= finding.severity;
    });
    if (repeated > 0 || parent.verdict() < Verdict::no_gpu) result.inherited.push_back(finding);
  }
  for (size_t stage = 0; stage < kStageCount; ++stage)
    result.stages.at(stage) = std::min(result.stages.at(stage), parent.stages.at(stage));
  if (!parent.counted) set_aside(result, Severity::warning);
  return result;
}

/// They are a GPU to only some packages. Beside the others, one that also serves CPUs decides if it
/// works on them, and is no error if it does not.
void weigh_integrated_graphics(Verdicts& verdicts) {
  const auto is_idle = [](const PackageVerdict& one) {
    return one.counted && one.verdict() == Verdict::no_gpu;
  };
  if (std::ranges::none_of(verdicts, is_idle)) return;
  bool is_used = false;
  for (PackageVerdict& one : verdicts) {
    if (one.gpu && one.package->also_for_cpu && one.package->parent.empty() &&
        one.verdict() != Verdict::runs)
      set_aside(one, Severity::warning);
    is_used = is_used || (one.counted && one.gpu);
  }
  for (PackageVerdict& one : verdicts)
    if (is_used && is_idle(one)) one.counted = false;
}

/// As it was judged, if it has been.
const Package* parent_of(const Package& package, const Build& build, const Verdicts& earlier) {
  if (package.parent.empty()) return nullptr;
  for (const PackageVerdict& verdict : earlier)
    if (verdict.package->name == package.parent) return verdict.package;
  return build.package(package.parent);
}

class PackageJudge {
 public:
  PackageJudge(const Catalog& catalog, const BuildIndex& index, const Host& host,
               const CheckOptions& options)
      : catalog_(catalog), index_(index), build_(index.build()), host_(host), options_(options) {}

  void add(const Package& whole, std::deque<Package>& variants) {
    const Landing landing = landing_of(whole);
    Package* narrowed = whole.variants.empty()
                            ? nullptr
                            : &variants.emplace_back(as_variant(whole, landing.variant));
    if (narrowed && landing.among_several) narrowed->through = title(narrowed->backend.value);
    std::ranges::move(verdicts_of(narrowed ? *narrowed : whole, landing, options_),
                      std::back_inserter(all_));
  }

  Verdicts take() { return std::move(all_); }

 private:
  Landing landing_of(const Package& whole) const {
    if (whole.variants.empty()) return {};
    if (profile_of(whole.framework).fallback == Fallback::never || build_.kind == TargetKind::model)
      return {choose_variant(whole, parent_of(whole, build_, all_), host_)};
    // What the user ignores, and how large the model is, do not change what the application does.
    CheckOptions plain{.all_count = true, .paste = options_.paste};
    for (const Code code : {Code::out_of_memory, Code::partial_offload, Code::backend_not_loaded})
      plain.ignore.push_back({code});
    std::deque<Package> tried;
    return follow_fallback(build_, whole, host_, [&](size_t variant) {
      return verdicts_of(tried.emplace_back(as_variant(whole, variant)), {variant}, plain);
    });
  }

  Verdicts verdicts_of(const Package& package, const Landing& landing,
                       const CheckOptions& options) const {
    const Package* parent = parent_of(package, build_, all_);
    const Loads loads = index_.loads_of(package, landing.variant);
    const Fact<Backend>& backend = parent ? parent->backend : package.backend;
    const Visibility visible = visible_to(host_, backend.known() ? backend.value : Backend::cpu,
                                          limits_of(catalog_, parent ? *parent : package));
    Case base{catalog_, host_,   build_,  package, loads,
              backend,  visible, nullptr, nullptr, options.paste};
    base.index = &index_;
    if (landing.detour) base.detour = &*landing.detour;
    const std::vector<Case> cases = cases_for(base);

    Verdicts results;
    for (const PackageVerdict& below : parent ? all_ : std::span<const PackageVerdict>())
      if (below.package == parent) results.push_back(on_top_of(below, package, cases, options));
    if (results.empty()) {
      for (const Case& subject : cases) results.push_back(judge_case(subject, options));
      if (profile_of(package.framework).fallback == Fallback::always)
        keep_best_gpus(results);
      else
        choose_default_gpu(visible, host_, results);
    }
    if (!options.all_count)
      for (PackageVerdict& result : results) excuse_bystander(cases, options, result);
    return results;
  }

  const Catalog& catalog_;
  const BuildIndex& index_;
  const Build& build_;
  const Host& host_;
  const CheckOptions& options_;
  Verdicts all_;
};

}  // namespace

Verdicts judge_packages(const Catalog& catalog, const BuildIndex& index, const Host& host,
                        const CheckOptions& options, std::deque<Package>& variants) {
  const Build& build = index.build();
  PackageJudge judge(catalog, index, host, options);
  for (const Package& package : build.packages)
    if (options.all_count || !is_there_for_the_cpu(package, build, host))
      judge.add(package, variants);
  Verdicts verdicts = judge.take();
  if (!options.all_count && !main_gpu(host)) weigh_integrated_graphics(verdicts);
  return verdicts;
}

}  // namespace gpuwhy
