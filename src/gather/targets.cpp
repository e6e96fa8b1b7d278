#include "gather/targets.h"

#include "base/path.h"
#include "catalog/releases.h"
#include "gather/software/environment.h"
#include "gather/target_reader.h"

namespace gpuwhy {
namespace {

bool answers_to(const Package& package, const std::string& name) {
  return normalize_name(package.name) == name || package.distribution == name ||
         (name == "pytorch" && package.name == "torch");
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
      return fail("'{}' is not a file, and {} has no GPU package of that name{}", word,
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
      GPUWHY_TRY(release, find_release(options.catalog, word, own_cpu()));
      targets.builds.push_back(build_of(options.catalog, release));
      targets.builds.back().target = word;
    } else {
      packages.push_back(word);
    }
  }
  GPUWHY_CHECK(take_wheels());
  const auto is_folder = [&](const std::string& word) {
    return options.tree.is_folder(path_join(options.working_folder, word));
  };
  if (targets.builds.empty()) {
    auto active = read_active_environment(options);
    if (!active && (packages.empty() || !std::ranges::all_of(packages, is_folder)))
      return Failure(active.error());
    targets.builds = std::move(active).value_or(std::vector<Build>());
  }
  // A bare word that no package answers to may be a folder.
  const auto is_package = [&](const std::string& word) {
    return has_package(targets.builds, word) || !is_folder(word);
  };
  Strings folders;
  std::ranges::remove_copy_if(packages, std::back_inserter(folders), is_package);
  if (!folders.empty()) {
    Strings spelt_out = words;
    for (std::string& word : spelt_out)
      if (has(folders, word)) word.insert(0, "./");
    return read_targets(options, spelt_out, purpose);
  }
  if (packages.empty()) return targets;
  GPUWHY_TRY(named, narrow(targets.builds, packages, purpose));
  targets.named = std::move(named);
  return targets;
}

}  // namespace gpuwhy
