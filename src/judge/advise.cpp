#include "judge/advise.h"

#include "base/escape.h"
#include "base/version.h"
#include "catalog/releases.h"
#include "judge/advise_libraries.h"
#include "judge/advise_other_systems.h"
#include "judge/launchers.h"
#include "judge/plan/changes.h"
#include "judge/plan/plan.h"

namespace gpuwhy {
namespace {

std::string public_version(const std::string& version) { return std::string(before(version, "+")); }

/// The catalog's row for an installed package.
std::optional<Release> release_of(const Catalog& catalog, const Build& build,
                                  const Package& package) {
  const auto found = find_release(catalog, strf("{}=={}", package.name, package.version),
                                  build.cpu.known() ? build.cpu.value : "x86_64");
  return found ? std::optional(*found) : std::nullopt;
}

/// The index of the installed framework that has its own; it holds NVIDIA's wheels too.
std::string framework_index(const Catalog& catalog, const Build& build) {
  for (const Package& package : build.packages)
    if (profile_of(package.framework).publishing.tags_versions)
      if (const auto release = release_of(catalog, build, package)) return release->index;
  return {};
}

/// Installs the version of `name` that is recorded, from where it most likely came.
void add_reinstall(const Catalog& catalog, const Build& build, const std::string& name,
                   Changes& changes) {
  const Distribution* installed = build.distribution(name);
  if (installed && installed->installer == Installer::conda) {
    append(changes.conda_install, Strings{"--force-reinstall", conda_name(name)});
    return;
  }
  if (installed || changes.remove.empty()) add_once(changes.remove, name);
  const bool tagged = installed && contains(installed->version, "+");
  const std::string index =
      tagged || catalog.is_vendor_wheel(name) ? framework_index(catalog, build) : "";
  changes.steps.push_back(
      {index,
       {name + (installed && !installed->version.empty() ? "==" + installed->version : "")}});
}

Fix reinstall_fix(const Catalog& catalog, const std::string& text, const change::Reinstall& again,
                  const Build& build) {
  Changes changes = changes_in(&build, std::nullopt);
  if (!changes.new_venv.empty()) return {text};
  changes.remove = again.remove;
  for (const std::string& name : again.install) add_reinstall(catalog, build, name, changes);
  return fix_from(text, changes);
}

Fix install_fix(const std::string& text, const Strings& requirements, const Build& build) {
  Changes changes = changes_in(&build, std::nullopt);
  if (!changes.new_venv.empty()) return {text};
  changes.steps.push_back({"", requirements});
  return fix_from(text, changes);
}

InstallStep step_to_match(const Catalog& catalog, const Build& build, const Package& package,
                          const Package& parent) {
  if (const auto release = release_of(catalog, build, parent);
      release && release->companions.contains(package.name))
    return {release->index, {tagged_requirement(*release, package.name)}};
  // With its parent held where it is, the installer looks for a release that accepts that.
  const Distribution* installed = build.distribution(parent.name);
  InstallStep step{"",
                   {package.installed_as(),
                    strf("{}=={}", parent.name, installed ? installed->version : parent.version)}};
  // An extension that accepts any parent ships source, or a wheel for just one.
  const auto pin = requirement_on(package, parent.name);
  if (profile_of(package.framework).tie == Tie::compiled_against &&
      (!pin || satisfies(parent.version, pin->limits).value_or(true)))
    append(step.requirements, Strings{"--no-binary", package.installed_as(), "--no-build-isolation",
                                      "--no-cache-dir"});
  return step;
}

Fix match_parent_fix(const Catalog& catalog, const std::string& text, const Build& build,
                     const Package& package) {
  Changes changes = changes_in(&build, std::nullopt);
  const Package* parent = build.package(package.parent);
  if (!parent || parent->version.empty() || !changes.new_venv.empty()) return {text};
  if (build.installer_of(package) == Installer::conda) {
    changes.conda_install = {package.name,
                             conda_name(parent->name) + "==" + public_version(parent->version)};
  } else {
    changes.remove = {package.installed_as()};
    changes.steps = {step_to_match(catalog, build, package, *parent)};
  }
  return fix_from(text, changes);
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

Fix planned_fix(const Catalog& catalog, const std::string& advice, const Plan& plan) {
  Strings labels;
  for (const PlannedPackage& package : plan.packages)
    if (!package_of(catalog, package.name).empty())
      labels.push_back(strf("{} {}+{}", package.name, package.version, package.variant));
  Strings sentences{advice, strf("The nearest that runs here is {}.", prose_list(labels))};
  append(sentences, plan.notes);
  Fix fix = fix_from(join(sentences, " "), plan.changes);
  for (const auto& [name, value] : plan.env) fix.commands.push_back(export_line(name, value));
  return fix;
}

Fix replacement_fix(const Catalog& catalog, const std::string& text, const Origin& origin) {
  const Build& build = *origin.build;
  const auto is_identified = [](const Gpu& gpu) { return gpu.arch.known(); };
  if (origin.guessed || std::ranges::none_of(origin.host->gpus, is_identified)) return {text};
  Strings names;
  for (const Package* package : origin.packages)
    if (!package_of(catalog, package->name).empty()) names.push_back(package->name);
  if (names.empty()) return {text + " If the project publishes none, it has to be compiled."};
  auto wishes = read_wishes(catalog, names, &build, {});
  const bool is_loose_file =
      build.python.search_path.empty() && info_of(build.kind).seen <= Seen::packed;
  if (!wishes || is_loose_file) return {text};
  stay_near(origin, *wishes);
  const PlanOptions options{.existing = build.kind == TargetKind::release ? nullptr : &build,
                            .python = build.python.version.value,
                            .cpu = build.cpu.known() ? build.cpu.value : "x86_64",
                            .asks_for_driver = false};
  const PlanReport report = make_plans(catalog, *wishes, {*origin.host}, options);
  if (report.findings.empty())
    return report.plans.empty() ? Fix{text} : planned_fix(catalog, text, report.plans[0]);
  const Finding& why = report.findings[0];
  if (why.code == Code::manual_install)
    return {"No installer has a build for this GPU. " + why.remedy.text};
  return {strf("{} However, {}. {}", text, why.message, why.remedy.text)};
}

Fix fix_for(const Catalog& catalog, const Remedy& remedy, const Origin& origin) {
  if (!remedy.installs() || !origin.build || !origin.host || origin.packages.empty())
    return write_down(remedy, origin.build, origin.host);
  const Build& build = *origin.build;
  const Package& package = *origin.packages[0];
  if (remedy.as<change::MatchParent>())
    return match_parent_fix(catalog, remedy.text, build, package);
  if (const auto* again = remedy.as<change::Reinstall>())
    return reinstall_fix(catalog, remedy.text, *again, build);
  if (const auto* install = remedy.as<change::Install>())
    return install_fix(remedy.text, install->requirements, build);
  if (const auto* supply = remedy.as<change::SupplyLibraries>())
    return supply_libraries(catalog, supply->sonames, build, package, *origin.host);
  return replacement_fix(catalog, remedy.text, origin);
}

}  // namespace

CheckReport advise(const Catalog& catalog, Judgement judgement) {
  std::vector<Finding>& findings = judgement.report.findings;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Origin& origin = judgement.origins[i];
    const auto on = [&](const Catalog& releases) {
      return fix_for(releases, findings[i].remedy, origin);
    };
    const bool has_files = origin.build && info_of(origin.build->kind).seen <= Seen::packed;
    findings[i].fix = origin.host && (is_windows(*origin.host) || is_macos(*origin.host))
                          ? fix_without_linux(catalog, findings[i], *origin.host, has_files, on)
                          : on(catalog);
  }
  return std::move(judgement.report);
}

}  // namespace gpuwhy
