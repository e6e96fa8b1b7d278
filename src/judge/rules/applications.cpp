// What an application decides for itself, and what reaches it from the way that it is started.
#include "base/version.h"
#include "catalog/releases.h"
#include "judge/engine.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

Answer module_missing(const Case& c) {
  const std::string& module = c.package.demands.missing_module;
  if (module.empty()) return refuted_by_files(c);
  Finding finding{.message = strf("{} needs {}, which is not installed", c.package.name, module),
                  .evidence = {{"its Python is " + c.build.python.executable, c.package.path}},
                  .remedy = steps(strf("Install {} in that environment. ROCm's own modules are "
                                       "under /opt/rocm/share, and have to be of its version.",
                                       module))};
  if (!package_of(c.catalog, module).empty()) {
    Strings command{"gpuwhy", "plan", module};
    append(command, profile_named(module).publishing.companions);
    append(command, Strings{"--env", c.build.python.prefix, "--apply"});
    finding.remedy = steps(
        "Install the build that suits this machine, before its other requirements.", {command});
  }
  return holds(std::move(finding));
}

Answer disabled_by_setting(const Case& c) {
  const Demands& demands = c.package.demands;
  const bool is_dropped = !demands.off && c.gpu && c.gpu->integrated.is(true) &&
                          !has(demands.integrated_allowed, c.arch().value_or(Arch()).gfx);
  const std::optional<Switch>& off = is_dropped ? demands.off_for_integrated : demands.off;
  if (!off || !c.gpu) return unknown();
  const std::string what = is_dropped           ? "integrated GPUs"
                           : off->value.empty() ? "the GPU"
                                                : title(c.backend.value);
  Finding finding{.message = off->shown.empty() ? strf("{} does not use {} unless {} is set",
                                                       c.package.name, what, off->variable)
                                                : strf("{} keeps {} from using {}", off->shown,
                                                       c.package.name, what),
                  .evidence = {c.gpu_evidence()}};
  if (off->variable.empty())
    finding.remedy = {strf("Take {} off its command line.", off->shown), change::Restart{}};
  else
    finding.remedy = off->value.empty() ? unset_variable("Unset it.", off->variable)
                                        : set_variable("Turn that on.", off->variable, off->value);
  // Ollama's installer leaves ROCm out where it does not see the card.
  if (c.on_vulkan() && !c.detour && !is_dropped && off->shown.empty() &&
      starts_with_any(c.gpu->arch.value.gfx, {"gfx1030", "gfx11", "gfx12"}))
    finding.remedy.text += strf(" Or install its ROCm back end. {}", c.profile().for_rocm);
  if (!off->variable.empty() && !off->shown.empty())
    finding.evidence.push_back(c.variable_evidence(off->variable));
  return holds(std::move(finding));
}

Finding not_reaching(const Launch& launch, const std::string& name) {
  const std::string where = lookup(launch.unreached, name);
  const std::string who = !launch.unit.empty() ? launch.unit : "this process";
  return {.message = strf("{} does not reach {}: it is set only in {}", name, who, where)};
}

Answer not_in_service(const Case& c) {
  if (!c.build.launch || !c.gpu) return unknown();
  const Launch& launch = *c.build.launch;
  if (!launch.obstacle.empty()) return lacking(launch.obstacle, {}, "Mend that, and check again.");
  if (!launch.variables_unread.empty())
    return lacking("the variables that it is started with are not all known",
                   {{launch.variables_unread, c.build.target}},
                   "Name its running process, as root: sudo gpuwhy check pid:NUMBER.");
  Findings found;
  for (size_t i = 0; i < kCodeCount && !launch.unreached.empty(); ++i) {
    const auto effect = static_cast<Code>(i);
    if (effect == Code::backend_not_loaded || !explains(Code::variable_not_in_service, effect))
      continue;
    for (const Finding& fault : ask(effect, c).findings)
      for (const std::string& name : variables_of(fault.remedy.change)) {
        if (!launch.unreached.contains(name) || !is_error(fault) || !found.empty()) continue;
        Finding& finding = found.emplace_back(not_reaching(launch, name));
        finding.evidence = {{"without it, " + fault.message, c.package.path}};
        finding.remedy = fault.remedy;
      }
  }
  if (!found.empty()) return holds_if_any(std::move(found), unknown());
  for (const auto& [name, where] : launch.unreached)
    if (name != "LD_LIBRARY_PATH")
      found.emplace_back(not_reaching(launch, name)).severity =
          where == "your shell" ? Severity::note : Severity::warning;
  return holds_if_any(std::move(found), unknown());
}

Answer stays_on_cpu(const Case& c) {
  if (!c.build.launch || !c.build.launch->observed || !c.same_machine() || !c.serves_gpu())
    return unknown();
  const Observed& observed = *c.build.launch->observed;
  if (!observed.devices.empty()) return refuted();
  if (!observed.has_started ||
      (!c.is_native() && !profile_named(c.package.name).takes_gpu_at_start))
    return unknown();
  return holds({.message = strf(
                    "{} is running on the CPU, although nothing in its files keeps it from the GPU",
                    c.package.name),
                .evidence = {{"neither it nor its children have the GPU open",
                              strf("/proc/{}/fd", c.build.launch->pid)}},
                .remedy = {"It may have started before the driver was ready. If it stays on the "
                           "CPU, give its log to 'gpuwhy explain'.",
                           change::Restart{}}});
}

Answer on_vulkan_instead(const Case& c) {
  constexpr int kOldestForCuda = 50;
  const bool cuda_would_do =
      c.gpu->vendor == Vendor::nvidia && c.gpu->arch.value.sm >= kOldestForCuda;
  const std::string own = title(backend_of(c.gpu->vendor));
  if (!c.detour && !cuda_would_do) return unknown();
  if (!c.detour)
    return holds(
        {.severity = Severity::warning,
         .message = strf("{} has only Vulkan for this GPU, which is usually slower than {}",
                         c.package.name, own),
         .evidence = {c.backend_evidence()},
         .remedy = replace_build(strf("Install the {} build.", own))});
  // On AMD's GPUs, neither is the faster as a rule.
  return holds(
      {.severity = cuda_would_do ? Severity::warning : Severity::note,
       .message = strf("{} uses Vulkan, and not {}: {}", c.package.name, own, c.detour->message),
       .evidence = c.detour->evidence,
       .remedy = c.detour->remedy});
}

Answer slow_path(const Case& c) {
  if (c.on_vulkan()) return on_vulkan_instead(c);
  const int wanted = c.package.demands.fast_from_cuda;
  const Fact<std::string>& cuda = c.package.runtime_version;
  if (wanted == 0 || !c.on(Vendor::nvidia) || !cuda.known() ||
      Version(cuda.value).part(0) >= wanted ||
      c.gpu->arch.value.sm < c.catalog.oldest_sm_for(strf("{}.0", wanted)))
    return unknown();
  const std::string needed = c.catalog.driver_for_cuda(std::to_string(wanted));
  const bool driver_will_do = !c.driver_version().known() ||
                              Version(c.driver_version().value).part(0) >= Version(needed).part(0);
  const std::string build = strf("a build of {} for CUDA {}", c.package.parent, wanted);
  return holds(
      {.severity = Severity::warning,
       .message = strf("{} turns its fast kernels off, as its {} is for CUDA {} and not {}",
                       c.package.name, c.package.parent, cuda.value, wanted),
       .evidence = {{"its source asks for CUDA " + std::to_string(wanted), c.package.path, true}},
       .remedy = driver_will_do ? Remedy{strf("Install {}.", build),
                                         change::ReplaceBuild{strf("cu{}*", wanted)}}
                                : steps(strf("Upgrade the driver to {} or later, then install {}.",
                                             needed, build))});
}

}  // namespace

Rules application_rules() {
  return {
      {{Code::python_module_missing, Severity::error,
        "A Python module through which the application finds or uses the GPU is not in its "
        "environment.",
        "Install it there."},
       module_missing},
      {{Code::gpu_disabled_by_setting, Severity::error,
        "One of the application's own flags or variables keeps it off the GPU, or it leaves this "
        "kind of GPU alone until one is set.",
        "Change that setting, and start it again."},
       disabled_by_setting},
      {{Code::variable_not_in_service, Severity::error,
        "A variable is set in your shell, or in a line that systemd ignores, and the service or "
        "process does not have it. It is an error only if the GPU cannot be used without it.",
        "Set it in a drop-in, with `Environment=` under `[Service]`, then reload systemd and "
        "restart the service."},
       not_in_service},
      {{Code::backend_not_loaded, Severity::error,
        "A running application has loaded its model and has no GPU open, although no fault was "
        "found in its files.",
        "Start it again. If it stays on the CPU, give its log to `gpuwhy explain`."},
       stays_on_cpu},
      {{Code::slow_path, Severity::warning,
        "The application uses the GPU in a slower way than it could: through Vulkan where CUDA "
        "would serve, or with its own kernels turned off.",
        "Install the build that the message names, or mend what keeps it from the faster way."},
       slow_path},
  };
}

}  // namespace gpuwhy
