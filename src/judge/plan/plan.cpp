#include "judge/plan/plan.h"

#include "base/version.h"
#include "catalog/releases.h"
#include "judge/advice/launchers.h"
#include "judge/assumptions.h"
#include "judge/plan/changes.h"
#include "judge/plan/share.h"
#include "model/variable_lines.h"

namespace gpuwhy {
namespace {

void add_notes(const Choice& choice, bool on_search_path, Plan& plan) {
  const Release& release = *choice.pick.release;
  if (release.is_inferred())
    plan.background.push_back(strf(
        "{} has not been examined; gpuwhy goes by its build scripts and the releases next to it.",
        release.label()));
  if (!release.taken_from.empty())
    plan.notes.push_back(strf(
        "gpuwhy does not know {} {}, and takes it to be like {}; check it once it is installed.",
        release.package, release.version, release.taken_from));
  if (choice.pick.is_guess)
    plan.notes.push_back(release.label() +
                         " has not been examined, so check it once it is installed.");
  if (!choice.pick.weakness.empty())
    plan.notes.push_back(strf("{} {}.", release.label(), choice.pick.weakness));
  if (release.may_not_exist)
    plan.notes.push_back(release.label() + " may not have been published.");
  if (!release.needs.empty() && release.backend != Backend::cpu && !on_search_path)
    plan.notes.push_back(strf("{} also needs {}.", release.package, release.needs));
  if (!choice.pick.env.empty())
    add_once(plan.notes,
             "The GPU has to pass for a similar model, which many do but AMD does not support.");
}

void add_settings(const Machine& machine, const PlanOptions& options, bool one_of_several,
                  Plan& plan) {
  for (const Change& change : variable_changes(plan)) {
    const Fix fix = write_down({std::holds_alternative<change::ExtendSearchPath>(change)
                                    ? "NVIDIA's libraries have to be on the library search path."
                                    : "",
                                change},
                               {options.existing, &machine.host, one_of_several});
    const bool lasts = fix.place == Place::environment;
    append(lasts ? plan.settings : plan.exports,
           lasts || fix.place == Place::powershell ? fix.commands : lines_for_now(change));
    if (!fix.text.empty()) add_once(plan.notes, fix.text);
  }
}

/// The oldest that will do, where the machine's is not known.
std::string driver_to_ask_for(const Catalog& catalog, const Selection& selection,
                              const Machine& machine) {
  std::string newest;
  if (machine.backend != Backend::cuda || machine.host.nvidia.module.version.known()) return newest;
  for (const Choice& choice : selection.choices) {
    const Build build = build_of(catalog, *choice.pick.release, true);
    for (const Gpu& gpu : machine.host.gpus)
      if (std::string needed =
              driver_needed(catalog, build.packages[0], gpu.arch.value, machine.host);
          choice.pick.release->backend == Backend::cuda && Version(needed) > Version(newest))
        newest = std::move(needed);
  }
  return newest;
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

bool is_from_conda(const Build& existing, const std::string& name) {
  const Package* package = existing.package(name);
  return package && existing.installer_of(*package) == Installer::conda;
}

Plan plan_from(const Catalog& catalog, const Wishes& wishes, const Selection& selection,
               const Machine& machine, const PlanOptions& options) {
  Plan plan{.hosts = {machine.host.name},
            .python_version = options.python,
            .changes = changes_in(options.existing, options.installer),
            .notes = machine.notes};
  plan.changes.names_indexes |= options.names_indexes;
  if (is_windows(machine.host) && !machine.host.pasted) plan.changes.os = Os::windows;
  for (const Choice& choice : selection.choices) {
    const Release& release = *choice.pick.release;
    plan.packages.push_back({distribution_of(release), release.version, release.backend,
                             release.variant, release.basis});
    for (const auto& companion : choice.request.companions)
      plan.packages.push_back({companion.first,
                               std::string(trim(lookup(release.companions, companion.first), "*")),
                               release.backend, release.variant, release.basis});
    if (release.backend == Backend::rocm) plan.env.insert(machine.env.begin(), machine.env.end());
    plan.env.insert(choice.pick.env.begin(), choice.pick.env.end());
    const bool by_pip = options.existing && plan.changes.new_venv.empty() &&
                        !is_from_conda(*options.existing, release.package);
    const Strings folders =
        by_pip ? search_folders_for(catalog, release, *options.existing) : Strings();
    append(plan.search_folders, folders);
    add_notes(choice, !folders.empty(), plan);
  }
  for (const std::string& text : wishes.others) {
    const auto requirement =
        contains(text, "/") && !contains(text, "@") ? std::nullopt : parse_requirement(text);
    const std::string name = requirement ? requirement->name : text;
    plan.packages.push_back({.name = name, .works_through = profile_named(name).publishing.brings});
  }
  append(plan.notes, selection.notes);
  append(plan.notes, wishes.notes);
  if (!plan.changes.caution.empty()) plan.notes.push_back(plan.changes.caution);
  append(plan.background, selection.background);
  add_installs(catalog, selection.choices, wishes.others, machine, options.existing, plan.changes);
  if (!plan.changes.conda_install.empty())
    plan.notes.emplace_back("conda-forge's build may differ, so check it once it is installed.");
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
  Strings drivers;             // one for each plan
  std::vector<Strings> needy;  // the machines that need each
  for (size_t i = 0; i < machines.size(); ++i) {
    const Machine& machine = machines[i];
    const Selection& selection = selections[i];
    for (const Finding& finding : selection.findings)
      if (std::ranges::find(report.findings, finding.message, &Finding::message) ==
          report.findings.end())
        report.findings.push_back(finding);
    if (selection.choices.size() < wishes.requests.size()) continue;

    Plan plan = plan_from(catalog, wishes, selection, machine, options);
    const std::string driver =
        options.asks_for_driver ? driver_to_ask_for(catalog, selection, machine) : "";
    if (is_fleet && !driver.empty())
      plan.notes.push_back(strf("It needs NVIDIA driver {} or later; none was seen on {}.", driver,
                                machine.host.name));
    add_settings(machine, options, hosts.size() > 1 || options.has_other_machines, plan);
    const auto same = std::ranges::find_if(report.plans, [&](const Plan& other) {
      return other.env == plan.env && commands_for(other.changes) == commands_for(plan.changes);
    });
    if (same == report.plans.end()) {
      report.plans.push_back(std::move(plan));
      drivers.push_back(driver);
      needy.push_back({machine.host.name});
      continue;
    }
    same->hosts.push_back(machine.host.name);
    const auto at = static_cast<size_t>(same - report.plans.begin());
    if (Version(driver) > Version(drivers[at])) {
      drivers[at] = driver;
      needy[at].clear();
    }
    if (driver == drivers[at]) needy[at].push_back(machine.host.name);
    for (const std::string& note : plan.notes) add_once(same->notes, note);
    for (const std::string& note : plan.background) add_once(same->background, note);
  }
  for (size_t i = 0; i < drivers.size() && !is_fleet; ++i) {
    if (drivers[i].empty()) continue;
    const bool older_serves_another = std::ranges::any_of(hosts, [&](const Host& host) {
      const auto& version = host.nvidia.module.version;
      return version.known() && Version(version.value) < Version(drivers[i]);
    });
    report.plans[i].notes.push_back(
        strf("{} needs NVIDIA driver {} or later.",
             older_serves_another ? strf("On {}, it", prose_list(needy[i])) : "It", drivers[i]));
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

std::vector<Manual> plan_manuals() {
  return {{Code::no_plan, Severity::error,
           "No build that gpuwhy knows meets the version limits and runs on the machine's GPUs, "
           "driver and glibc.",
           "Make the smallest change that the finding gives."},
          {Code::manual_install, Severity::warning,
           "A GPU build exists, but no package index has it. The plan installs one that runs on "
           "the CPU.",
           "Follow the finding's steps to use the GPU."}};
}

}  // namespace gpuwhy
