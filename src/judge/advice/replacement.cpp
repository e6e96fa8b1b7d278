// Another build in the place of one that cannot run, with all that is tied to it.
#include "base/version.h"
#include "catalog/releases.h"
#include "judge/advice/project_fixes.h"
#include "judge/advice/proposal.h"
#include "judge/plan/changes.h"
#include "judge/plan/plan.h"

namespace gpuwhy {
namespace {

bool has_identified_gpu(const Host& host) {
  return std::ranges::any_of(host.gpus, [](const Gpu& gpu) { return gpu.arch.known(); });
}

/// Those of the finding that the catalog has, and whatever it has that runs on them.
Strings packages_to_plan(const Catalog& catalog, const Origin& origin) {
  Strings names;
  for (const Package* package : origin.packages)
    if (!package_of(catalog, package->name).empty()) add_once(names, package->name);
  for (const Package& package : origin.build->packages)
    if (has(names, package.parent) && !package_of(catalog, package.name).empty())
      add_once(names, package.name);
  return names;
}

/// Asks for the builds that are nearest to the installed ones, and are not those.
void stay_near(const Origin& origin, Wishes& wishes) {
  for (Request& request : wishes.requests) {
    const Package* package = origin.build->package(request.package);
    if (!package) continue;
    request.near = public_version(package->version);
    if (package->backend.value != Backend::cpu &&
        origin.host->has_gpu(vendor_of(package->backend.value)))
      request.avoid_runtime = package->runtime_version.value;
  }
}

/// A plan's builds, and what becomes of the other packages that run on them.
struct Move {
  Build result;
  Strings labels;
  std::vector<const Package*> carried;  // their own requirements make them move too
  Strings left_behind;                  // they came with an old build, and may not with the new
  Strings doubtful;                     // compiled against the old version, and silent about it
};

Move move_of(const Catalog& catalog, const Plan& plan, const Build& build) {
  Move move{{.target = build.target,
             .kind = TargetKind::release,
             .os = build.os,
             .drives = build.drives,
             .cpu = build.cpu,
             .python = build.python,
             .image = build.image,
             .launch = build.launch}};
  for (const PlannedPackage& planned : plan.packages) {
    const std::string pin = strf("{}=={}+{}", planned.name, planned.version, planned.variant);
    if (const auto release =
            find_release(catalog, pin, build.cpu.known() ? build.cpu.value : "x86_64")) {
      move.labels.push_back(replace_all(pin, "==", " "));
      append(move.result.packages, build_of(catalog, *release).packages);
    }
  }
  const Build fresh = move.result;
  for (const Package& package : build.packages) {
    const Package* parent = fresh.package(package.parent);
    const Tie tie = profile_of(package.framework).tie;
    const bool comes_with_another = std::ranges::any_of(build.packages, [&](const Package& other) {
      return fresh.package(other.name) && requirement_on(other, package.installed_as());
    });
    if (!parent || fresh.package(package.name) || tie == Tie::released_with) continue;
    const auto pin = requirement_on(package, parent->name);
    if (comes_with_another) {
      if (tie == Tie::compiled_against) move.left_behind.push_back(package.installed_as());
    } else if (pin && !satisfies(parent->version, pin->limits).value_or(true))
      move.carried.push_back(&package);
    else if (tie == Tie::compiled_against &&
             !Version(parent->version).shares(Version(build.package(package.parent)->version), 2))
      move.doubtful.push_back(package.installed_as());
    else
      move.result.packages.push_back(package);
  }
  return move;
}

class Replacer {
 public:
  Replacer(const Catalog& catalog, const Origin& origin, Machines& machines, Wishes wishes)
      : catalog_(catalog),
        origin_(origin),
        build_(*origin.build),
        machines_(machines),
        wishes_(std::move(wishes)) {
    stay_near(origin, wishes_);
    if (!build_.project) return;
    // A project that needs no other index is the easier to keep.
    const auto ask_pypi_alone = [&](bool alone) {
      for (Request& request : wishes_.requests) request.only_pypi = alone;
    };
    ask_pypi_alone(true);
    const PlanReport report =
        plan_for(machines.all.empty() ? std::vector{*origin.host} : with_gpus());
    ask_pypi_alone(report.findings.empty() && report.plans.size() == 1 &&
                   !is_much_older(report.plans[0]));
  }

  Proposal propose(const std::string& text) {
    std::optional<Plan> plan = shared_plan();
    const bool serves_all = plan || machines_.all.size() < 2;
    const bool needs_own = !serves_all && !build_.python.executable.empty() && !build_.image;
    if (!plan) {
      const PlanReport report = plan_for({*origin_.host}, needs_own);
      if (!report.findings.empty()) return {without_plan(text, report.findings[0])};
      if (report.plans.empty()) return {{text}};
      plan = report.plans[0];
    }
    Move move = move_of(catalog_, *plan, build_);
    if (needs_own) return in_own_environment(text, std::move(*plan), std::move(move));
    append(plan->changes.remove, move.left_behind);
    Fix fix = fix_from(text, plan->changes);
    fix.add(
        {strf("The nearest that {} is {}.",
              machines_.all.size() > 1 && serves_all ? "runs on all these machines" : "will run",
              prose_list(move.labels))});
    if (!serves_all)
      fix.add({build_.project
                   ? "No one build serves all these machines, so give each kind a file or an extra "
                     "of its own."
                   : "No one build serves all these machines, so use it for this one only."});
    Strings carried;
    for (const Package* package : move.carried) carried.push_back(package->installed_as());
    if (!carried.empty())
      fix.add({strf("It takes {} with it; check again afterwards.", prose_list(carried))});
    if (!move.doubtful.empty())
      fix.add({strf("{} may then have to be installed again; check again afterwards.",
                    prose_list(move.doubtful, 3))});
    for (const std::string& note : plan->notes) fix.add({note});
    fix.add({"", plan->settings});
    fix.add({"", plan->exports});
    return {fix, variable_changes(*plan), std::move(move.result)};
  }

 private:
  static Fix without_plan(const std::string& text, const Finding& why) {
    if (why.code == Code::manual_install)
      return {"pip has no build for this GPU. " + why.remedy.text};
    return {strf("{} However, {}. {}", text, why.message, why.remedy.text)};
  }

  /// Replacing the build where it is would take it from machines that need it.
  Proposal in_own_environment(const std::string& text, Plan plan, Move move) const {
    Changes& changes = plan.changes;
    const PythonEnvironment& python = build_.python;
    changes.installer = python.installer == Installer::uv ? Installer::uv : Installer::pip;
    changes.base_python = python.executable;
    changes.new_venv =
        strf("{}-{}", python.installer == Installer::system ? ".venv" : python.prefix,
             plan.packages.at(0).variant);
    changes.python =
        changes.new_venv + (build_.os == Os::windows ? "/Scripts/python.exe" : "/bin/python");
    Fix fix = fix_from(text, changes);
    fix.add(
        {strf("No one build serves all these machines, so this makes another environment, with {}. "
              "Install your other packages there too.",
              prose_list(move.labels))});
    for (const std::string& note : plan.notes) fix.add({note});
    fix.add({"", plan.exports});
    return {fix, variable_changes(plan), std::move(move.result)};
  }

  PlanReport plan_for(const std::vector<Host>& hosts, bool afresh = false) const {
    const PlanOptions options{
        .existing = afresh || build_.kind == TargetKind::release ? nullptr : &build_,
        .python = build_.python.version.value,
        .cpu = build_.cpu.known() ? build_.cpu.value : "x86_64",
        .asks_for_driver = std::ranges::all_of(
            hosts, [](const Host& host) { return host.described || host.pasted; }),
        .names_indexes = build_.kind == TargetKind::release,
        .has_other_machines = machines_.all.size() > 1};
    PlanReport report = make_plans(catalog_, wishes_, hosts, options);
    if (report.plans.empty()) return report;
    Wishes with_ties = wishes_;
    for (const Package* package : move_of(catalog_, report.plans[0], build_).carried)
      with_ties.others.push_back(
          strf("{}!={}", package->installed_as(), public_version(package->version)));
    return with_ties.others == wishes_.others ? report
                                              : make_plans(catalog_, with_ties, hosts, options);
  }

  std::vector<Host> with_gpus() const {
    std::vector<Host> hosts;
    std::ranges::copy_if(machines_.all, std::back_inserter(hosts), has_identified_gpu);
    return hosts;
  }

  bool is_much_older(const Plan& plan) const {
    return Version(Version(plan.packages.at(0).version).head(2)) <
           Version(Version(wishes_.requests.at(0).near).head(2));
  }

  /// One that every machine with a GPU can use, as they all share the environment.
  std::optional<Plan> shared_plan() {
    if (machines_.all.size() < 2) return std::nullopt;
    Strings names{build_.target};
    for (const Request& request : wishes_.requests) names.push_back(request.package);
    const auto [slot, added] = machines_.shared_plans.try_emplace(names);
    if (!added) return slot->second;
    const PlanReport report = plan_for(with_gpus());
    if (report.findings.empty() && report.plans.size() == 1) slot->second = report.plans[0];
    return slot->second;
  }

  const Catalog& catalog_;
  const Origin& origin_;
  const Build& build_;
  Machines& machines_;
  Wishes wishes_;
};

/// The newest major version of CUDA that the machine's driver and GPUs all take; 0 if there is
/// none.
int newest_cuda_for(const Catalog& catalog, const Host& host) {
  const Fact<std::string>& driver = host.nvidia.module.version;
  for (const int major : {13, 12}) {
    const std::string cuda = std::to_string(major);
    const bool dropped = std::ranges::any_of(host.gpus, [&](const Gpu& gpu) {
      return gpu.vendor == Vendor::nvidia && gpu.arch.value.sm < catalog.oldest_sm_for(cuda + ".0");
    });
    // With no driver known, the older is right on more machines.
    const bool runs = driver.known() ? Version(driver.value).part(0) >=
                                           Version(catalog.driver_for_cuda(cuda, host)).part(0)
                                     : major == 12;
    if (host.has_gpu(Vendor::nvidia) && runs && !dropped) return major;
  }
  return 0;
}

/// Its other builds have only PTX for the GPU too, from the last toolkit of their major version.
bool needs_newer_driver(const Catalog& catalog, const Package& package, const Host& host,
                        int major) {
  Version needed;
  for (const CudaToolkit& row : catalog.cuda_toolkits)
    if (Version(row.cuda).part(0) == major) needed = Version(row.driver);
  const Fact<std::string>& driver = host.nvidia.module.version;
  return driver.known() && Version(driver.value).part(0) < needed.part(0) &&
         std::ranges::any_of(
             host.gpus,
             [&](const Gpu& gpu) {
               return coverage_of(package, gpu.arch.value).kind == Coverage::Kind::jit ||
                      (profile_of(package.framework).ships_ptx &&
                       major < Version(catalog.cuda_toolkits.back().cuda).part(0));
             });
}

/// conda-forge names the builds of one package for their back ends, whether the catalog has it or
/// not.
std::optional<Fix> other_conda_build(const Catalog& catalog, const std::string& text,
                                     const Origin& origin) {
  const Build& build = *origin.build;
  const int major = newest_cuda_for(catalog, *origin.host);
  Changes changes = changes_in(&build, std::nullopt);
  for (const Package* package : origin.packages) {
    const Distribution* installed = build.distribution_of(*package);
    const bool has_it = package->backend.is(Backend::cuda) &&
                        Version(package->runtime_version.value).part(0) == major;
    if (installed && !installed->conda_name.empty() && !has_it &&
        !needs_newer_driver(catalog, *package, *origin.host, major))
      changes.conda_install.push_back(installed->conda_name + "=*=cuda*");
  }
  if (major == 0 || changes.conda_install.empty()) return std::nullopt;
  ask_conda_for_cuda(major, build, *origin.host, changes);
  return fix_from(
      strf("{} This asks conda-forge for one for CUDA {}; check again afterwards.", text, major),
      changes);
}

/// For software that no installer is known to have.
std::string where_to_get(const Origin& origin) {
  const Package& package = *origin.packages[0];
  const Profile& profile = profile_of(package.framework);
  const bool is_nvidia = origin.host->has_gpu(Vendor::nvidia);
  if (const Gpu* main = main_gpu(*origin.host); !main || main->vendor == Vendor::intel)
    return profile.for_intel.empty() ? "If the project publishes none, it has to be compiled."
                                     : std::string(profile.for_intel);
  if (origin.build->os == Os::windows && profile.is_native)
    return "Look for one among its own releases for Windows.";
  std::string words(is_nvidia ? profile.for_cuda : profile.for_rocm);
  if (words.empty()) return "If the project publishes none, it has to be compiled.";
  if (profile.has_vulkan_build && !package.backend.is(Backend::vulkan) &&
      (!is_nvidia || package.backend.is(Backend::cuda)))
    words += strf(" Its Vulkan back end also serves GPUs that {} does not.",
                  title(is_nvidia ? Backend::cuda : Backend::rocm));
  return words;
}

}  // namespace

Proposal replace_builds(const Catalog& catalog, const std::string& text, const Origin& origin,
                        Machines& machines, const std::string& variant) {
  const Build& build = *origin.build;
  if (origin.guessed || !has_identified_gpu(*origin.host)) return {{text}};
  if (auto fix = other_image(catalog, build, *origin.packages[0], *origin.host)) return {*fix};
  const Strings names = packages_to_plan(catalog, origin);
  if (names.empty())
    return {
        other_conda_build(catalog, text, origin).value_or(Fix{text + " " + where_to_get(origin)})};
  auto wishes = read_wishes(catalog, names, &build, {});
  const bool is_loose_file =
      build.python.search_path.empty() && info_of(build.kind).seen <= Seen::packed;
  if (!wishes || is_loose_file) return {{text}};
  if (!variant.empty()) wishes->requests.at(0).variant = variant;
  return Replacer(catalog, origin, machines, std::move(*wishes)).propose(text);
}

}  // namespace gpuwhy
