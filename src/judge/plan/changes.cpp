#include "judge/plan/changes.h"

#include "base/path.h"
#include "base/version.h"
#include "catalog/project_build.h"
#include "catalog/releases.h"
#include "model/project.h"

namespace gpuwhy {
namespace {

const Publishing& publishing_of(const std::string& package) {
  return profile_named(package).publishing;
}

Strings requirements_of(const Choice& choice, const Machine& machine) {
  const Release& release = *choice.pick.release;
  Strings devices;
  for (const Gpu& gpu : machine.host.gpus) add_once(devices, "device-" + gpu.arch.value.gfx);
  Strings requirements;
  for (const std::string& text : release.install)
    requirements.push_back(
        replace_all(text, "device-GFX", devices.empty() ? "device-all" : join(devices, ",")));
  if (publishing_of(release.package).tags_versions && !contains(requirements[0], "["))
    requirements[0] = tagged_requirement(release, release.package);
  if (!choice.request.extras.empty())
    requirements.push_back(
        strf("{}[{}]", distribution_of(release), join(choice.request.extras, ",")));
  // AMD's own index splits some companions by GPU too.
  const std::string extras =
      contains(requirements[0], "[") ? strf("[{}]", before(after(requirements[0], "["), "]")) : "";
  for (const auto& companion : choice.request.companions) {
    const std::string& name = companion.first;
    const bool is_split = has(publishing_of(release.package).split_companions, name);
    if (extras.empty() || !release.taken_from.empty())
      requirements.push_back(tagged_requirement(release, name));
    else
      requirements.push_back(
          strf("{}{}=={}", name, is_split ? extras : "", lookup(release.companions, name)));
  }
  return requirements;
}

/// The installed distributions that make up a package, whichever build it is.
Strings installed_parts(const Catalog& catalog, const Choice& choice, const Build& existing) {
  const std::string& package = choice.request.package;
  Strings parts;
  for (const Distribution& installed : existing.distributions) {
    const std::string& name = installed.name;
    if (package_of(catalog, name) == package || choice.request.companions.contains(name) ||
        matches_any(publishing_of(package).parts, name))
      add_once(parts, name);
  }
  return parts;
}

/// Wheels of the old build that write the same files as the new build's counterparts.
Strings leftovers(const Release& release, const Build& existing) {
  const Package* old = existing.package(release.package);
  Strings names;
  if (!old || release.backend == Backend::cpu) return names;
  for (const Distribution& installed : existing.distributions) {
    const std::string& name = installed.name;
    const bool shared_folder = starts_with_any(
        name, {"nvidia-cudnn-cu", "nvidia-nccl-cu", "nvidia-cusparselt-cu", "nvidia-nvshmem-cu"});
    if (shared_folder && release.backend == Backend::cuda &&
        !name.ends_with("-cu" + Version(release.runtime).head(1)) && requirement_on(*old, name))
      names.push_back(name);
    if (matches(publishing_of(release.package).leftover, name) &&
        !old->backend.is(release.backend) && requirement_on(*old, name))
      names.push_back(name);
  }
  return names;
}

/// Nothing has to be removed if the very build that was chosen is there, whole.
bool is_in_place(const Release& release, const Build& existing) {
  const Package* package = existing.package(release.package);
  if (!package || Version(package->version) != Version(release.version) ||
      !package->backend.is(release.backend))
    return false;
  const Version runtime(release.runtime);
  const auto overlaps = [&](const Overlap& overlap) {
    return has(overlap.distributions, package->installed_as());
  };
  const auto breaks = [&](const Load& load) {
    const bool is_own =
        load.package == package->name || has(publishing_of(package->name).companions, load.package);
    return is_own && load.failed() && load.need < Need::feature;
  };
  const bool damaged = !package->damage.empty() ||
                       std::ranges::any_of(existing.overlaps, overlaps) ||
                       std::ranges::any_of(existing.loads, breaks);
  return !damaged && Version(package->runtime_version.value)
                         .shares(runtime, std::min<size_t>(runtime.size(), 2));
}

/// Whether the installer replaces a distribution by itself, which it does only once it has the new
/// one at hand.
bool is_superseded(const Distribution& installed, const Strings& requirements) {
  return std::ranges::any_of(requirements, [&](const std::string& text) {
    const Requirement wanted = parse_requirement(text).value_or(Requirement());
    const std::string_view version = after(wanted.limits, "==");
    return wanted.name == installed.name && wanted.limits.starts_with("==") &&
           (contains(version, "+") ? version != installed.version
                                   : Version(version) != Version(installed.version));
  });
}

void add_removals(const Catalog& catalog, const Release& release, const Strings& parts,
                  const Strings& requirements, const Build& existing, Changes& changes) {
  if (is_in_place(release, existing)) return;
  for (const std::string& name : parts) {
    const Distribution& installed = *existing.distribution(name);
    if (installed.installer == Installer::conda || is_superseded(installed, requirements)) continue;
    add_once(changes.remove, name);
    if (package_of(catalog, name) == release.package && name != distribution_of(release))
      add_once(changes.exclude, name);
  }
  for (const std::string& name : leftovers(release, existing)) add_once(changes.remove, name);
}

void add_conda_install(const Choice& choice, const Build& existing, const Host& host,
                       Changes& changes) {
  const Release& release = *choice.pick.release;
  const Publishing& publishing = publishing_of(release.package);
  const std::string name =
      conda_name(publishing.conda_build.empty() ? release.package : publishing.conda_build);
  // conda-forge has its own set of versions, so the catalog's is a ceiling.
  const bool exact = choice.request.limits.starts_with("==") ||
                     Version(choice.request.near) == Version(release.version);
  const char* build = release.backend == Backend::cuda ? "=*cuda*" : "=*cpu*";
  if (!publishing.conda_variants) build = "";
  changes.conda_install.push_back(
      strf("{}{}{}{}", name, exact ? "==" : "<=", release.version, build));
  for (const auto& companion : choice.request.companions)
    changes.conda_install.push_back(companion.first);
  if (release.backend == Backend::cuda)
    ask_conda_for_cuda(Version(release.runtime).part(0), existing, host, changes);
}

/// Whether `package` is, or is going to be, there in a build for the same major version of CUDA.
bool has_cuda_build(std::string_view package, const std::vector<Choice>& choices,
                    const Build& existing, const Release& beside) {
  const auto same_major = [&](const std::string& runtime) {
    return Version(runtime).shares(Version(beside.runtime), 1);
  };
  for (const Choice& choice : choices)
    if (choice.request.package == package)
      return choice.pick.release->backend == Backend::cuda &&
             same_major(choice.pick.release->runtime);
  const Package* installed = existing.package(package);
  return installed && installed->backend.is(Backend::cuda) &&
         same_major(installed->runtime_version.value);
}

/// Something depends on the CPU build of `package`, which overwrites a GPU build's files.
void restore_gpu_build(const std::string& package, const std::vector<Choice>& choices,
                       const Build& existing, Changes& changes) {
  std::pair<std::string, std::string> wanted{package, ""};
  if (const Package* installed = existing.package(package);
      installed && existing.installer_of(*installed) != Installer::conda)
    wanted = {installed->installed_as(), installed->version};
  for (const Choice& choice : choices)
    if (choice.request.package == package)
      wanted = {distribution_of(*choice.pick.release), choice.pick.release->version};
  if (wanted.first == package) return;
  if (changes.project)
    add_once(changes.exclude, package);
  else
    changes.steps.push_back({"", {wanted.first + "==" + wanted.second}, {package, wanted.first}});
}

/// Where a release takes any cuDNN 9, the installer would bring one that has dropped the GPU.
Strings cudnn_pin(const Catalog& catalog, const Release& release, const Strings& requirements,
                  const Machine& machine) {
  const CudaWheels& wheels = profile_named(release.package).cuda_wheels;
  const bool brings_cudnn = (wheels.any_cudnn && contains(requirements[0], "[")) ||
                            has(requirements, "nvidia-cudnn-cu12==9.*");
  if (!brings_cudnn || release.backend != Backend::cuda || Version(release.runtime).part(0) != 12)
    return {};
  for (const Gpu& gpu : machine.host.gpus)
    if (const std::string limit = catalog.cudnn_limit_for(gpu.arch.value); !limit.empty())
      return {"nvidia-cudnn-cu12<" + limit};
  return {};
}

InstallStep& step_for(Changes& changes, const std::string& index) {
  const auto found = std::ranges::find(changes.steps, index, &InstallStep::index);
  return found != changes.steps.end() ? *found : changes.steps.emplace_back(InstallStep{index});
}

}  // namespace

std::string conda_name(const std::string& distribution) {
  for (const Profile& profile : all_profiles()) {
    const Publishing& publishing = profile.publishing;
    const bool is_own = distribution == to_string(profile.framework) ||
                        matches_any(publishing.builds, distribution);
    if (is_own && !publishing.conda_name.empty()) return publishing.conda_name;
  }
  return distribution;
}

void ask_conda_for_cuda(int major, const Build& environment, const Host& host, Changes& changes) {
  add_once(changes.conda_install, strf("cuda-version={}.*", major));
  // conda refuses CUDA builds on a machine with no driver, such as a login node.
  if (host.machine_id.empty() || host.machine_id != environment.machine_id)
    changes.conda_cuda = std::to_string(major);
}

Strings in_site_packages(const PythonEnvironment& python, Strings folders) {
  const auto own = std::ranges::find_if(python.search_path, [&](const std::string& folder) {
    return is_under(folder, python.prefix);
  });
  const std::string& site = own == python.search_path.end() ? python.search_path[0] : *own;
  for (std::string& folder : folders) folder = path_join(site, folder);
  return folders;
}

Strings search_folders_for(const Catalog& catalog, const Release& release,
                           const Build& environment) {
  Strings folders;
  if (environment.python.search_path.empty() ||
      profile_named(release.package).cuda_wheels.finds_them)
    return folders;
  const int major = Version(release.runtime).part(0);
  for (const std::string& text : release.install)
    for (const VendorLibrary& row : catalog.vendor_libraries)
      if (!row.wheel.empty() &&
          row.wheel_name(major) == parse_requirement(text).value_or(Requirement()).name)
        add_once(folders, row.wheel_folder(major));
  return in_site_packages(environment.python, folders);
}

std::string tagged_requirement(const Release& release, const std::string& name) {
  // With the +variant, no other index's build can satisfy it. Only x86-64 wheels always carry one.
  if (lookup(release.companions, name) == "*") return name;
  const bool tagged = !release.index.empty() && release.cpu == "x86_64";
  return strf("{}=={}{}", name,
              name == release.package ? release.version : lookup(release.companions, name),
              tagged ? "+" + release.variant : "");
}

Changes changes_in(const Build* existing, std::optional<Installer> installer) {
  Changes changes;
  const PythonEnvironment python = existing ? existing->python : PythonEnvironment();
  changes.installer =
      installer.value_or(python.installer == Installer::uv ? Installer::uv : Installer::pip);
  changes.python = python.executable;
  changes.embedded = python.embedded;
  if (existing && existing->project) {
    const Project& project = *existing->project;
    changes.files = existing->project;
    changes.installer = project.uv ? Installer::uv : Installer::pip;
  }
  if (existing) std::tie(changes.os, changes.drives) = std::tie(existing->os, existing->drives);
  if (python.installer == Installer::conda) changes.conda_prefix = python.prefix;
  if (!python.conda_program.empty()) changes.conda_program = python.conda_program;
  if (changes.installer == Installer::uv) changes.project = python.project;
  // A project may have tied the package to an index already.
  changes.names_indexes = changes.project && !changes.project->indexes.empty();
  // In a list of requirements, the line that names an index can simply go.
  if (changes.files && changes.files->form != Project::Form::requirements &&
      changes.files->form != Project::Form::conda)
    for (const Listed& listed : changes.files->entries)
      for (const PackageIndex& index : listed.indexes)
        changes.names_indexes |= !variant_of_index(index.url).empty();
  if (changes.project && !changes.project->obstacle.empty()) {
    changes.caution = strf(
        "The next uv sync or uv run undoes this, so make the same change in pyproject.toml. gpuwhy "
        "leaves that file alone, as {}.",
        changes.project->obstacle);
    if (changes.files) changes.caution.clear();
    changes.project.reset();
  }
  if (python.installer == Installer::system) {
    changes.base_python = python.executable;
    changes.new_venv = ".venv";
    changes.python = ".venv/bin/python";
  }
  return changes;
}

void add_installs(const Catalog& catalog, const std::vector<Choice>& choices, const Strings& others,
                  const Machine& machine, const Build* environment, Changes& changes) {
  const Build nothing;
  const Build& existing = environment && changes.new_venv.empty() ? *environment : nothing;
  Strings pins;
  for (Choice choice : choices) {
    const Release release = changes.names_indexes ? from_own_index(catalog, *choice.pick.release)
                                                  : *choice.pick.release;
    choice.pick.release = &release;
    const Strings parts = installed_parts(catalog, choice, existing);
    Strings condas;
    for (const std::string& name : parts)
      if (existing.distribution(name)->installer == Installer::conda)
        add_once(condas, conda_name(name));
    if (!condas.empty() && release.backend <= Backend::cuda) {
      add_conda_install(choice, existing, machine.host, changes);
      continue;
    }
    // conda-forge has only CPU and CUDA builds, so conda's copy has to go before pip's comes.
    append(changes.conda_remove, condas);
    Strings requirements = requirements_of(choice, machine);
    add_removals(catalog, release, parts, requirements, existing, changes);
    if (const CudaWheels& wheels = profile_named(release.package).cuda_wheels;
        !wheels.done_by.empty() && has_cuda_build(wheels.done_by, choices, existing, release))
      requirements[0] = replace_all(requirements[0], wheels.extras, "");
    append(requirements, cudnn_pin(catalog, release, requirements, machine));
    append(step_for(changes, release.index).requirements, requirements);
    if (!release.index.empty()) pins.push_back(requirements[0]);
  }
  for (const std::string& text : others) {
    const std::string name = parse_requirement(text).value_or(Requirement()).name;
    const Distribution* installed = existing.distribution(name);
    (installed && installed->installer == Installer::conda ? changes.conda_install
                                                           : step_for(changes, "").requirements)
        .push_back(text);
  }
  std::ranges::stable_partition(changes.steps,
                                [](const InstallStep& step) { return !step.index.empty(); });
  // Naming what is already installed keeps the last step from replacing it with PyPI's build.
  if (!changes.project && !changes.steps.empty() && changes.steps.back().index.empty())
    append(changes.steps.back().requirements, pins);
  Strings victims;
  for (const std::string& text : others)
    if (const Dependent* row =
            catalog.dependent(parse_requirement(text).value_or(Requirement()).name))
      for (const Requirement& brought : row->brings)
        if (is_cpu_build(catalog, brought.name)) add_once(victims, brought.name);
  for (const std::string& victim : victims) restore_gpu_build(victim, choices, existing, changes);
}

}  // namespace gpuwhy
