// Installing a package again, or beside another.
#include "base/escape.h"
#include "base/version.h"
#include "catalog/releases.h"
#include "judge/advice/project_fixes.h"
#include "judge/advice/proposal.h"
#include "judge/plan/changes.h"

namespace gpuwhy {
namespace {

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

const Damage* damage_to(const Build& build, const std::string& name, Damage::Kind kind) {
  for (const Package& package : build.packages)
    for (const Damage& damage : package.damage)
      if (damage.distribution == name && damage.kind == kind) return &damage;
  return nullptr;
}

bool is_required(const Build& build, const std::string& name) {
  return std::ranges::any_of(build.packages, [&](const Package& package) {
    return requirement_on(package, name).has_value();
  });
}

/// Installs the version of `name` that is recorded, from where it most likely came.
void add_reinstall(const Catalog& catalog, const Build& build, const std::string& name,
                   Changes& changes) {
  const Distribution* installed = build.distribution(name);
  const std::string version =
      installed && !installed->version.empty() ? "==" + installed->version : "";
  if (installed && installed->installer == Installer::conda) {
    append(changes.conda_install, Strings{"--force-reinstall", conda_name(name)});
    return;
  }
  const bool tagged = contains(version, "+");
  InstallStep step{
      .index = tagged || catalog.is_vendor_wheel(name) ? framework_index(catalog, build) : "",
      .requirements = {name + version},
      .as_recorded = changes.exclude.empty() || is_required(build, name)};
  // With no record of its files, it cannot be uninstalled.
  if (damage_to(build, name, Damage::Kind::unrecorded))
    append(step.requirements,
           Strings{changes.installer == Installer::uv ? "--reinstall" : "--ignore-installed",
                   "--no-deps"});
  else if (installed || changes.remove.empty())
    add_once(changes.remove, name);
  // uv links files from its cache, where a file that was cut short in place is so too.
  if (changes.installer == Installer::uv && damage_to(build, name, Damage::Kind::cut_short))
    append(step.requirements, Strings{"--no-cache", "--no-deps"});
  changes.steps.push_back(std::move(step));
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
      (!pin || satisfies(parent.version, pin->limits).value_or(true))) {
    append(step.requirements, Strings{"--no-binary", package.installed_as(), "--no-build-isolation",
                                      "--no-cache-dir"});
    step.as_recorded = true;
    if (build.python.project) step.requirements[0] += "==" + public_version(package.version);
  } else if (build.python.project) {
    // `uv add` keeps the limits that the project has, unless it is given others.
    step.requirements[0] += "!=" + public_version(package.version);
  }
  return step;
}

}  // namespace

std::string index_of_installed(const Catalog& catalog, const Build& build, const Package& package) {
  const Distribution* installed = build.distribution(package.installed_as());
  const auto release = release_of(catalog, build, package);
  return release && installed && contains(installed->version, "+") ? release->index : "";
}

Fix fix_from(std::string text, const Changes& changes) {
  if (changes.files) return fix_in_project(std::move(text), changes);
  Fix fix{.text = std::move(text), .place = Place::environment};
  fix.commands = lines_for(changes);
  if (changes.exclude.empty() && std::ranges::all_of(changes.steps, &InstallStep::as_recorded))
    return fix;
  if (changes.project) fix.place = Place::project;
  fix.add({changes.caution});
  return fix;
}

Fix reinstall_fix(const Catalog& catalog, const std::string& text, const change::Reinstall& again,
                  const Build& build) {
  Changes changes = changes_in(&build, std::nullopt);
  if (!changes.new_venv.empty()) return {text};
  changes.remove = again.remove;
  for (const std::string& name : again.remove)
    if (!has(again.install, name)) changes.exclude.push_back(name);
  for (const std::string& name : again.install) add_reinstall(catalog, build, name, changes);
  return fix_from(text, changes);
}

Fix install_fix(const std::string& text, const Strings& requirements, const Build& build) {
  Changes changes = changes_in(&build, std::nullopt);
  if (!changes.new_venv.empty()) return {text};
  changes.steps.push_back({"", requirements});
  return fix_from(text, changes);
}

Fix match_parent_fix(const Catalog& catalog, const std::string& text, const Build& build,
                     const Package& package) {
  Changes changes = changes_in(&build, std::nullopt);
  const Package* parent = build.package(package.parent);
  if (!parent || parent->version.empty() || !changes.new_venv.empty()) return {text};
  const Distribution* installed = build.distribution(parent->name);
  // PyPI's companion would be for PyPI's build of the parent.
  if (profile_of(package.framework).tie == Tie::released_with &&
      contains(installed ? installed->version : parent->version, "+") &&
      !release_of(catalog, build, *parent))
    return {strf("{} Take it from the index or page that {} came from.", text, parent->name)};
  if (build.installer_of(package) == Installer::conda) {
    changes.conda_install = {package.name,
                             conda_name(parent->name) + "==" + public_version(parent->version)};
  } else {
    changes.remove = {package.installed_as()};
    changes.steps = {step_to_match(catalog, build, package, *parent)};
  }
  return fix_from(text, changes);
}

}  // namespace gpuwhy
