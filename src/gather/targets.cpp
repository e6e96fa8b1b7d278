#include "gather/targets.h"

#include "base/path.h"
#include "catalog/releases.h"
#include "gather/apps/apps.h"
#include "gather/launch/start.h"
#include "gather/software/environment.h"
#include "gather/target_reader.h"
#include "model/project.h"

namespace gpuwhy {
namespace {

bool answers_to(const Package& package, const std::string& name) {
  return normalize_name(package.name) == name || package.distribution == name ||
         (name == "pytorch" && package.name == "torch") ||
         (profile_of(package.framework).is_native &&
          normalize_name(to_string(package.framework)) == name);
}

bool has_package(const std::vector<Build>& builds, const std::string& word) {
  return std::ranges::any_of(builds, [&](const Build& build) {
    return std::ranges::any_of(build.packages, [&](const Package& package) {
      return answers_to(package, normalize_name(word));
    });
  });
}

/// Keeps the named packages, and those that they run on.
Result<Strings> narrow(std::vector<Build>& builds, const Strings& words, Purpose purpose) {
  Strings named;
  Strings known;
  for (const std::string& word : words) {
    bool found = false;
    for (const Build& build : builds) {
      for (const Package& package : build.packages) {
        add_once(known, package.name);
        if (!answers_to(package, normalize_name(word))) continue;
        add_once(named, package.name);
        found = true;
      }
    }
    if (!found)
      return fail("'{}' is not a file{}, and {} has no GPU package of that name{}", word,
                  builds[0].chosen_by.empty() ? "" : " or an application that was found here",
                  builds.size() == 1 ? builds[0].target : "the targets",
                  known.empty() ? "" : " (it has " + prose_list(known) + ")");
  }
  for (Build& build : builds) {
    Strings kept = named;
    for (const Package& package : build.packages)
      if (has(named, package.name) && purpose == Purpose::judge) kept.push_back(package.parent);
    std::erase_if(build.packages, [&](const Package& package) { return !has(kept, package.name); });
    std::erase_if(build.loads, [&](const Load& load) { return !has(kept, load.package); });
  }
  if (purpose == Purpose::judge)
    std::erase_if(builds, [](const Build& build) { return build.packages.empty(); });
  return named;
}

/// What a bare word that no package answers to stands for; empty if nothing.
std::string spelt_out(const SurveyOptions& options, const std::string& word,
                      bool may_be_elsewhere) {
  const std::string path = path_join(options.working_folder, word);
  std::string target;
  if (may_be_elsewhere && !holds_application(options.tree, path))
    target = application_named(options, word);
  if (target.empty() && options.tree.is_folder(path)) target = "./" + word;
  if (target.empty() && may_be_elsewhere &&
      !find_kernel(options.tree, options.variables, word).empty())
    target = "kernel:" + word;
  return target;
}

Result<std::vector<Build>> read_active_environment(const SurveyOptions& options) {
  GPUWHY_TRY(active,
             find_active_environment(options.tree, options.variables, options.working_folder));
  GPUWHY_TRY(software, read_software(options, active.path));
  for (Build& build : software.builds) build.chosen_by = active.chosen_by;
  return std::move(software.builds);
}

}  // namespace

Result<Targets> read_targets(const SurveyOptions& options, const Strings& words, Purpose purpose) {
  Targets targets;
  Strings packages;
  std::vector<Wheel> wheels;
  const auto take_wheels = [&] {
    return read_wheels(options, std::exchange(wheels, {})).map([&](const auto& builds) {
      append(targets.builds, builds);
    });
  };
  for (const std::string& word : words) {
    if (word.empty()) return fail("a target is empty; was a variable unset?");
    if (names_software(options, word)) {
      const auto software = read_software(options, word);
      if (!software) return fail("{}: {}", label_of(word), software.error().message);
      append(targets.builds, software->builds);
      append(wheels, software->wheels);
      if (purpose == Purpose::compare) GPUWHY_CHECK(take_wheels());
    } else if (contains(word, "==")) {
      const Catalog& catalog = options.catalog.for_system(options.system);
      GPUWHY_TRY(release, find_release(catalog, word, own_cpu()));
      targets.builds.push_back(build_of(catalog, release));
      targets.builds.back().target = word;
    } else {
      packages.push_back(word);
    }
  }
  GPUWHY_CHECK(take_wheels());
  // Given together, a Compose file and one that adds to it are one project.
  Strings bases;
  for (const Build& build : targets.builds)
    if (build.project && purpose == Purpose::judge) bases.push_back(build.project->base_file);
  std::erase_if(targets.builds, [&](const Build& build) {
    return build.project && has(bases, before(build.target, ", service "));
  });
  const bool has_no_path = targets.builds.empty();
  Result<std::vector<Build>> active;
  if (has_no_path) active = read_active_environment(options);
  append(targets.builds, active.value_or(std::vector<Build>()));
  Strings in_full = words;
  for (std::string& word : in_full)
    if (has(packages, word) && !has_package(targets.builds, word))
      if (std::string target = spelt_out(options, word, has_no_path); !target.empty())
        word = std::move(target);
  if (in_full != words) return read_targets(options, in_full, purpose);
  if (!active && !packages.empty() && active.error().not_found())
    return fail("'{}' is not a file or an application that was found here, and {}", packages[0],
                active.error().message);
  if (!active) return Failure(active.error());
  if (packages.empty()) return targets;
  GPUWHY_TRY(named, narrow(targets.builds, packages, purpose));
  targets.named = std::move(named);
  return targets;
}

}  // namespace gpuwhy
