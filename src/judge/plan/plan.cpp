#include "judge/plan/plan.h"

#include "base/version.h"
#include "catalog/releases.h"
#include "judge/assumptions.h"
#include "judge/plan/changes.h"
#include "judge/plan/share.h"

namespace gpuwhy {
namespace {

void add_notes(const Choice& choice, Plan& plan) {
  const Release& release = *choice.pick.release;
  if (release.is_inferred())
    plan.notes.push_back(strf(
        "The catalog's row for {} is inferred, not seen ({}); run 'gpuwhy check' after installing.",
        release.label(), replace_all(trim(after(release.basis, ":")), "row", "that it exists")));
  if (!release.needs.empty() && release.backend != Backend::cpu)
    plan.notes.push_back(strf("{} also needs {}.", release.label(), release.needs));
  if (!choice.pick.env.empty())
    add_once(plan.notes,
             "The override has the GPU run a sibling's code. It is widely used, though AMD does "
             "not support it.");
}

void ask_for_driver(const Catalog& catalog, const Release& release, const Machine& machine,
                    bool in_fleet, Plan& plan) {
  if (release.backend != Backend::cuda || machine.backend != Backend::cuda ||
      machine.host.nvidia.module.version.known())
    return;
  const std::string driver = driver_needed(catalog, build_of(catalog, release).packages[0],
                                           machine.host.gpus[0].arch.value);
  // --driver would stand for the drivers of all the other nodes too.
  if (!driver.empty())
    plan.notes.push_back(
        strf("{} needs NVIDIA driver {} or later; {}.", release.label(), driver,
             in_fleet ? "none was seen on " + machine.host.name : "give yours with --driver"));
}

int cuda_in_use(const Build& existing, const Wishes& wishes) {
  for (const Package& package : existing.packages) {
    const bool stays = std::ranges::find(wishes.requests, package.name, &Request::package) ==
                       wishes.requests.end();
    if (stays && package.parent.empty() && package.framework != Framework::generic &&
        package.backend.is(Backend::cuda))
      return Version(package.runtime_version.value).part(0);
  }
  return 0;
}

Plan plan_from(const Catalog& catalog, const Wishes& wishes, const Selection& selection,
               const Machine& machine, const PlanOptions& options, bool in_fleet) {
  Plan plan{.hosts = {machine.host.name},
            .python_version = options.python,
            .changes = changes_in(options.existing, options.installer),
            .notes = machine.notes};
  for (const Choice& choice : selection.choices) {
    const Release& release = *choice.pick.release;
    plan.packages.push_back({distribution_of(release), release.version, release.backend,
                             release.variant, release.basis});
    for (const auto& companion : choice.request.companions)
      plan.packages.push_back({companion.first, lookup(release.companions, companion.first),
                               release.backend, release.variant, release.basis});
    if (release.backend == Backend::rocm) plan.env.insert(machine.env.begin(), machine.env.end());
    plan.env.insert(choice.pick.env.begin(), choice.pick.env.end());
    add_notes(choice, plan);
    if (options.asks_for_driver) ask_for_driver(catalog, release, machine, in_fleet, plan);
  }
  for (const std::string& text : wishes.others) {
    const auto requirement =
        contains(text, "/") && !contains(text, "@") ? std::nullopt : parse_requirement(text);
    plan.packages.push_back({requirement ? requirement->name : text});
  }
  append(plan.notes, selection.notes);
  add_installs(catalog, selection.choices, wishes.others, machine, options.existing, plan.changes);
  if (!plan.changes.conda_install.empty())
    plan.notes.emplace_back(
        "conda-forge's builds are not in the catalog; run 'gpuwhy check' after installing.");
  if (!plan.changes.new_venv.empty())
    plan.notes.emplace_back(
        "The system's Python belongs to its package manager, so this makes a venv.");
  const auto on_gpu = [](const PlannedPackage& package) {
    return package.backend && package.backend != Backend::cpu;
  };
  if (machine.backend == Backend::cpu && !selection.choices.empty() &&
      std::ranges::none_of(plan.packages, on_gpu))
    plan.notes.emplace_back(
        "There is no NVIDIA or AMD GPU here. To plan for another machine, use --gpu or --host.");
  return plan;
}

}  // namespace

PlanReport make_plans(const Catalog& catalog, const Wishes& wishes, const std::vector<Host>& hosts,
                      const PlanOptions& options) {
  PlanReport report;
  std::vector<Machine> machines;
  for (const Host& host : hosts) {
    Machine machine = machine_for(catalog, host, options.cpu, options.python);
    if (options.existing) machine.cuda_in_use = cuda_in_use(*options.existing, wishes);
    if (machine.backend == Backend::cpu && !host.gpus_listed.known()) {
      report.findings.push_back({.code = Code::no_plan,
                                 .message = strf("the GPUs of {} could not be listed", host.name),
                                 .evidence = {{to_string(host.gpus_listed.source), host.name}},
                                 .remedy = steps("Name the GPU with --gpu.")});
      continue;
    }
    machines.push_back(std::move(machine));
  }
  const bool is_fleet = hosts.size() > 1 && std::ranges::none_of(hosts, &Host::described);
  const std::vector<Selection> selections = select_shared(catalog, wishes.requests, machines);
  for (size_t i = 0; i < machines.size(); ++i) {
    const Machine& machine = machines[i];
    const Selection& selection = selections[i];
    for (const Finding& finding : selection.findings)
      if (std::ranges::find(report.findings, finding.message, &Finding::message) ==
          report.findings.end())
        report.findings.push_back(finding);
    if (selection.choices.size() < wishes.requests.size()) continue;

    Plan plan = plan_from(catalog, wishes, selection, machine, options, is_fleet);
    const auto same = std::ranges::find_if(report.plans, [&](const Plan& other) {
      return other.env == plan.env && commands_for(other.changes) == commands_for(plan.changes);
    });
    if (same == report.plans.end()) {
      report.plans.push_back(std::move(plan));
      continue;
    }
    same->hosts.push_back(machine.host.name);
    for (const std::string& note : plan.notes) add_once(same->notes, note);
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

std::vector<Manual> plan_manuals() {
  return {{Code::no_plan, Severity::error,
           "No build in the catalog meets the version limits and runs on the machine's GPUs, "
           "driver and glibc.",
           "Make the smallest change that the finding gives."},
          {Code::manual_install, Severity::warning,
           "A GPU build exists, but no package index has it. The plan installs one that runs on "
           "the CPU.",
           "Follow the finding's steps to use the GPU."}};
}

}  // namespace gpuwhy
