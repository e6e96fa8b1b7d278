#include "gather/archive/container_software.h"

#include "base/path.h"
#include "gather/apps/apps.h"
#include "gather/software/read_build.h"

namespace gpuwhy {
namespace {

void add_prefixes(const Tree& root, const std::string& folder, int depth, Strings& found) {
  const Strings names = root.list(folder).value_or(Strings());
  if (has(names, "pyvenv.cfg") || has(names, "conda-meta")) found.push_back(folder);
  for (const std::string& name : depth > 0 ? names : Strings()) {
    const std::string path = path_join(folder, name);
    // These are large, and what looks like an environment in a cache is none that anybody starts.
    if (!one_of(name, {"proc", "sys", "dev", "include", "site-packages", "dist-packages",
                       "node_modules", "pkgs", "doc", ".git"}) &&
        !path.ends_with("/.cache/uv") && root.is_folder(path) && !root.read_link(path))
      add_prefixes(root, path, depth - 1, found);
  }
}

/// Prefixes by the files that mark them, and Pythons that have no such mark.
Strings find_environments(const Tree& root) {
  constexpr int kDepth = 7;
  Strings found;
  add_prefixes(root, "/", kDepth, found);
  for (const char* pattern : {"usr/local/bin/python3", "usr/bin/python3",
                              "opt/python/*/bin/python3", "root/.pyenv/versions/*/bin/python3"})
    append(found, root.glob("/", pattern));
  return found;
}

/// Every word that names a file, as the real program may follow tini or `sh -c`.
Strings files_in(const SurveyOptions& options, const Strings& command) {
  Strings files;
  for (const std::string& word : words(join(command, " "), " ;&|'\"")) {
    const Strings folders = contains(word, "/") ? Strings{options.working_folder}
                                                : words(lookup(options.variables, "PATH"), ":");
    const auto holder = std::ranges::find_if(folders, [&](const std::string& folder) {
      return options.tree.is_file(path_join(folder, word));
    });
    if (holder != folders.end()) add_once(files, options.tree.tidy(path_join(*holder, word)));
  }
  return files;
}

std::vector<ActiveEnvironment> started_environments(const SurveyOptions& options,
                                                    const Strings& programs) {
  std::vector<ActiveEnvironment> started;
  for (const std::string& program : programs) {
    const std::string prefix = parent_of(parent_of(program));
    if (base_name(program) == "uv")
      started.push_back({path_join(options.working_folder, ".venv"), "command"});
    else if (find_environment(options.tree, program, options.variables))
      started.push_back({program, "command"});
    else if (options.tree.exists(prefix + "/pyvenv.cfg") ||
             options.tree.exists(prefix + "/conda-meta"))
      started.push_back({prefix, "command"});
  }
  // A venv in the working folder may only have been copied in with the source, so it is not asked
  // for.
  if (const auto active = find_active_environment(options.tree, options.variables, "/dev/null"))
    started.push_back(*active);
  return started;
}

bool has_gpu_package(const Build& build) {
  return std::ranges::any_of(
      build.packages, [](const Package& package) { return !package.backend.is(Backend::cpu); });
}

std::vector<Build> read_environments(const SurveyOptions& options, const Strings& programs) {
  std::vector<ActiveEnvironment> places = started_environments(options, programs);
  for (const std::string& path : find_environments(options.tree)) places.push_back({path});
  std::vector<Build> builds;
  std::vector<Strings> seen;
  for (const auto& [path, chosen_by] : places) {
    const auto environment = find_environment(options.tree, path, options.variables);
    if (!environment || has(seen, environment->python.search_path)) continue;
    seen.push_back(environment->python.search_path);
    Build build = read_environment(options, *environment);
    if (build.packages.empty()) continue;
    if (!builds.empty() && builds[0].target.empty()) {
      builds[0].notes.push_back(strf("the image also has {} in {}, which was not checked",
                                     describe(build.packages[0]), path));
      continue;
    }
    (chosen_by.empty() ? build.target : build.chosen_by) =
        chosen_by.empty() ? path : strf("{}, its {}", path, chosen_by);
    builds.push_back(std::move(build));
  }
  return builds;
}

}  // namespace

std::vector<Build> find_software(const SurveyOptions& options, const Strings& command) {
  const Strings programs = files_in(options, command);
  if (std::vector<Build> builds = read_environments(options, programs); !builds.empty())
    return builds;
  for (const std::string& program : programs) {
    if (!with_elf(options.tree, program, read_dynamic)) continue;
    auto application = read_application(options, program);
    Build build = application ? std::move(*application) : read_binary(options, program);
    build.chosen_by = program + ", which it starts";
    if (application || has_gpu_package(build)) return {build};
  }
  if (options.working_folder == "/") return {Build()};
  Build build = read_folder(options, options.working_folder).value_or(Build());
  build.chosen_by = options.working_folder + ", its working folder";
  return {has_gpu_package(build) ? build : Build()};
}

}  // namespace gpuwhy
