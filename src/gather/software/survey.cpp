#include "gather/software/survey.h"

#include "base/parallel.h"
#include "gather/software/backends.h"
#include "gather/software/damage.h"
#include "gather/software/intel_backends.h"
#include "gather/software/windows/windows.h"
#include "gather/toolkits/toolkits.h"

namespace gpuwhy {
namespace {

LoaderSystem system_for(ObjectCache& objects, const std::string& program, const std::string& cpu) {
  const Object* object = objects.get(program).value_or(nullptr);
  if (!object || !object->dynamic) return {objects.tree(), cpu, ""};
  return {objects.tree(), object->dynamic->identity.cpu(), object->dynamic->interpreter};
}

StringMap variables_for(const SurveyOptions& options) {
  if (!options.loader_variables) return options.variables;
  StringMap variables = *options.loader_variables;
  for (const auto& entry : options.variables)
    if (!is_loader_variable(entry.first)) variables.insert(entry);
  return variables;
}

StringMap loader_variables(StringMap variables) {
  std::erase_if(variables, [](const auto& entry) { return !is_loader_variable(entry.first); });
  return variables;
}

}  // namespace

Survey::Survey(const SurveyOptions& options, Build& target, const std::string& program,
               const std::string& cpu)
    : tree(options.tree),
      catalog(options.catalog),
      format(binary_format_of(target.os)),
      detail(options.detail),
      arguments(options.arguments),
      build(target),
      site(tree, build.python, build.os, build.kind != TargetKind::library, build.notes),
      objects(tree, build.os),
      loader{objects,
             system_for(objects, program, cpu),
             loader_variables(variables_for(options)),
             options.working_folder,
             options.uninstalled,
             &format},
      started(loader),
      all_variables_(variables_for(options)) {
  build.variables = loader.variables;
  build.cpu.set(loader.system.cpu(), program.empty() ? "the ELF header" : program);
  if (on_windows())
    prepare_windows_process(*this);
  else if (!loader.system.cache_damage().empty())
    build.notes.push_back("/etc/ld.so.cache: " + loader.system.cache_damage());
  for (const Installed& installed : site.installed())
    build.distributions.push_back(installed.distribution);
  build.overlaps = site.overlaps();
  if (!program.empty()) start_up = started.start(program);
}

Package Survey::new_package(std::string name, Framework framework, std::string path,
                            const Installed* installed) {
  Package package{.name = std::move(name), .framework = framework, .path = std::move(path)};
  if (!installed) return package;
  claim(installed);
  package.version = installed->distribution.version;
  if (installed->distribution.name != package.name)
    package.distribution = installed->distribution.name;
  for (const std::string& line : site.requirements(*installed))
    if (marker_holds(after(line, ";"), {build.python.version.value, build.cpu.value, build.os}))
      package.requirements.emplace_back(trim(before(line, ";")));
  return package;
}

void Survey::claim(const Installed* installed) {
  claimed_.insert(installed);
  add_once(next_parts_, installed);
}

const Strings& Survey::other_library_folders() {
  if (other_folders_) return *other_folders_;
  if (on_windows()) return other_folders_.emplace(other_dll_folders(*this));
  Strings folders;
  for (const char* pattern : {"nvidia/*/lib", "_rocm_sdk_*/lib", "_rocm_sdk_*/lib/*/lib",
                              "cusparselt/lib", "tensorrt*libs", "torch/lib"})
    append(folders, site.glob(pattern));
  if (!build.python.prefix.empty() && build.python.prefix != "/usr")
    append(folders, tree.glob(build.python.prefix, "lib"));
  for (const Toolkit& toolkit : find_toolkits(tree, all_variables_))
    if (toolkit.path != "/usr") append(folders, library_folders(tree, toolkit));
  for (const char* pattern : {"compiler", "mkl", "dnnl", "tbb", "umf", "tcm"})
    append(folders, tree.glob("/opt/intel/oneapi", strf("{}/latest/lib", pattern)));
  return other_folders_.emplace(std::move(folders));
}

const Library& Survey::library(const std::string& path) {
  const auto [slot, added] = libraries_.try_emplace(path);
  if (added) slot->second = take_library(path, Stubs::each);
  return slot->second;
}

Library Survey::take_library(const std::string& path, Stubs stubs) const {
  const auto begun = expected_.find({path, stubs});
  return begun == expected_.end() ? read_library(tree, format, path, loader.variables, stubs)
                                  : begun->second.get();
}

void Survey::add_package(Package package) {
  for (const Unread& entry : std::exchange(unread_, {})) {
    libraries_[entry.path] = unread_library(entry);
    if (std::ranges::find(package.libraries, entry.path, &Library::path) == package.libraries.end())
      package.libraries.push_back({.path = entry.path});
  }
  parts_[package.name] = std::exchange(next_parts_, {});
  build.packages.push_back(std::move(package));
}

/// Of a vendor's library, the rules ask only which GPUs it has any kernels for.
Stubs Survey::stubs_for(Role role) const {
  return detail == Detail::full || role == Role::primary ? Stubs::each : Stubs::where_telling;
}

void Survey::expect_library(const std::string& path, Role role) const {
  constexpr size_t kMostExpected = 8;
  constexpr uint64_t kWorthAThread = 64 << 20;
  const std::pair key(path, stubs_for(role));
  // Where libraries are named on their own, the vendor's that they load are seldom read.
  const bool is_alone = build.kind == TargetKind::library || build.kind == TargetKind::folder;
  if (!tree.is_live() || (is_alone && role != Role::primary) || expected_.size() == kMostExpected ||
      expected_.contains(key) || libraries_.contains(path) ||
      tree.stat(path).value_or(FileInfo()).size < kWorthAThread)
    return;
  expected_[key] = std::async(in_background(), [this, key, variables = loader.variables] {
    return read_library(tree, format, key.first, variables, key.second);
  });
}

void Survey::read_libraries() {
  std::map<std::string, Role> roles;
  for (const Package& package : build.packages)
    for (const Library& library : package.libraries)
      if (Role& role = roles.try_emplace(library.path, library.role).first->second;
          library.role < role)
        role = library.role;
  struct Job {
    std::pair<std::string, Stubs> key;
    Library* library;
    uint64_t size;
  };
  std::vector<Job> jobs;
  for (const auto& [path, role] : roles)
    if (const auto [slot, added] = libraries_.try_emplace(path); added)
      jobs.push_back(
          {{path, stubs_for(role)}, &slot->second, tree.stat(path).value_or(FileInfo()).size});
  // The largest go first, so that no thread is left alone with one at the end.
  std::ranges::stable_sort(jobs, std::greater(), [&](const Job& job) {
    return expected_.contains(job.key) ? 0 : job.size;
  });
  parallel_for(jobs.size(), [&](size_t i) {
    *jobs[i].library = take_library(jobs[i].key.first, jobs[i].key.second);
  });
}

void Survey::finish() {
  read_libraries();
  std::map<std::string, std::vector<Load*>> loads;
  for (Load& load : build.loads) loads[load.package].push_back(&load);
  const DamageFinder damage(*this);
  for (Package& package : build.packages) {
    package.damage = damage.of(package, parts_[package.name]);
    for (Library& library : package.libraries) {
      const Library named = std::exchange(library, libraries_.at(library.path));
      library.role = named.role;
      library.variant = named.variant;
    }
    std::erase_if(package.libraries, [](const Library& library) {
      return library.role != Role::primary && library.groups.empty() &&
             library.kernel_files.empty() && library.kpack_paths.empty() && library.damage.empty();
    });
    settle_backends(*this, package, loads[package.name]);
  }
  find_remaining_intel_runtimes(*this);
}

Strings Survey::note_name(const std::pair<uint64_t, uint64_t>& file,
                          const std::string& path) const {
  Strings earlier = names_[file];
  add_once(names_[file], path);
  return earlier;
}

void add_library(const Survey& survey, Package& package, const std::string& path, Role role,
                 std::optional<size_t> variant) {
  const auto info = survey.tree.stat(path);
  if (!info && !info.error().denied()) return;
  // A file that no package has named yet needs no search.
  const Strings names = info ? survey.note_name(info->id, path) : Strings{path};
  for (Library& known : package.libraries) {
    if (names.empty()) break;
    if (!has(names, known.path)) continue;
    known.role = std::min(known.role, role);
    if (known.variant != variant) known.variant.reset();
    return;
  }
  survey.expect_library(path, role);
  package.libraries.push_back({.path = path, .role = role, .variant = variant});
}

}  // namespace gpuwhy
