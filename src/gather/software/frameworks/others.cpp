// Distributions that no reader knows: torch extensions, and anything else with GPU code. Their own
// loading code is unknown, so only what is sure to fail is held against them.
#include "base/parallel.h"
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/libraries.h"

namespace gpuwhy {
namespace {

struct Binary {
  const Installed* owner;
  std::string path;
  uint64_t size = 0;
  bool has_code = false;
  bool needs_torch = false;
};

/// These only carry libraries for other packages, and are judged where those load them.
bool is_vendor_wheel(const std::string& name) {
  return starts_with_any(name, {"nvidia-", "rocm-sdk", "amd-torch", "tensorrt-", "cuda-",
                                "cutensor", "libcu", "triton", "pytorch-triton"});
}

void examine(const Tree& tree, Binary& binary) {
  binary.has_code = has_gpu_code(tree, binary.path);
  binary.size = tree.stat(binary.path).value_or(FileInfo()).size;
  const Strings needed = with_elf(tree, binary.path, read_dynamic).value_or(Dynamic()).needed;
  binary.needs_torch = std::ranges::any_of(needed, is_torch_library);
}

/// A package may well load its dependencies by path first, so any that lie in the environment are
/// taken as found.
void preload_from_environment(Survey& survey, const std::vector<Binary>& own,
                              const std::string& path, Importer& importer) {
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds; ++round) {
    Process trial = importer.process();
    bool progress = false;
    for (const Load& load : trial.dlopen(path).loads) {
      if (load.status != LoadStatus::missing) continue;
      Strings found = survey.site.glob("nvidia/*/lib/" + load.soname);
      for (const char* pattern : {"*/lib/", "*/lib64/", "*/"})
        append(found, survey.site.glob(pattern + load.soname));
      for (const Binary& binary : own)
        if (base_name(binary.path) == load.soname) found.push_back(binary.path);
      progress = (!found.empty() && importer.try_load(found[0], {.global = true})) || progress;
    }
    if (!progress) return;
  }
}

/// Its libraries, and the files that may be programs.
Strings binaries_of(const Survey& survey, const Installed& installed) {
  Strings paths = survey.site.libraries_of(installed);
  for (const RecordEntry& file : parse_record(survey.tree.text(installed.info + "/RECORD"), {""})) {
    const std::string path = normalize(path_join(installed.folder, file.path));
    const bool executable = (survey.tree.stat(path).value_or(FileInfo()).mode & 0100) != 0;
    if (!path.ends_with(".py") && (executable || !contains(base_name(path), ".")))
      paths.push_back(path);
  }
  return paths;
}

void read_other(Survey& survey, const std::vector<Binary>& binaries) {
  const Installed& installed = *binaries[0].owner;
  const bool extension =
      std::ranges::any_of(binaries, &Binary::needs_torch) && survey.build.package("torch");
  Package package =
      survey.new_package(installed.distribution.name, extension ? "torch-extension" : "generic",
                         parent_of(binaries[0].path), &installed);
  package.also_for_cpu = true;
  if (extension) package.parent = "torch";
  for (const Binary& binary : binaries)
    if (binary.has_code && !survey.catalog.vendor_library(binary.path))
      add_library(survey, package, binary.path, Role::primary);

  // Some ship one build of a module per torch, FFmpeg or GPU version and use whichever loads. So
  // the package is broken only if none does, and then its largest is the one to blame.
  std::vector<const Binary*> modules;
  for (const Binary& binary : binaries)
    if (extension ? binary.needs_torch
                  : binary.has_code && !survey.catalog.vendor_library(binary.path))
      modules.push_back(&binary);
  if (modules.empty()) return;
  std::ranges::stable_sort(modules, std::greater(), &Binary::size);
  Importer importer(survey, package);
  bool any_loads = false;
  for (const Binary* module : modules) {
    if (any_loads || !importer.ok()) break;
    preload_from_environment(survey, binaries, module->path, importer);
    const std::string tag = python_tag_of(base_name(module->path));
    // torch opens its extensions by path, whichever Python they are named for.
    any_loads = (tag.empty() || extension || !survey.build.python.version.known() ||
                 tag == survey.build.python.version.value) &&
                importer.try_load(module->path);
  }
  if (!any_loads) {
    const std::string& path = modules[0]->path;
    const LoadOptions options =
        extension
            ? LoadOptions()
            : LoadOptions{.need = Need::feature, .feature = "whatever uses " + base_name(path)};
    if (contains(base_name(path), ".cpython-"))
      importer.import(parent_of(path), std::string(before(base_name(path), ".")), options);
    else
      importer.load(path, options);
  }
  importer.finish();
}

}  // namespace

void read_other_packages(Survey& survey) {
  std::vector<Binary> binaries;
  for (const Installed& installed : survey.site.installed())
    if (!survey.is_claimed(installed) && !is_vendor_wheel(installed.distribution.name) &&
        !survey.build.package(installed.distribution.name))
      for (std::string& path : survey.site.libraries_of(installed))
        binaries.push_back({&installed, std::move(path)});
  parallel_for(binaries.size(), [&](size_t i) { examine(survey.tree, binaries[i]); });

  for (auto first = binaries.begin(); first != binaries.end();) {
    const auto last = std::find_if(first, binaries.end(),
                                   [&](const Binary& b) { return b.owner != first->owner; });
    // A second copy further along the search path is never imported.
    if (!survey.build.package(first->owner->distribution.name)) read_other(survey, {first, last});
    first = last;
  }
}

void read_rest_of_wheels(Survey& survey) {
  if (!survey.loader.uninstalled) return;
  Strings required;
  for (const Installed& installed : survey.site.installed())
    for (const std::string& line : survey.site.requirements(installed))
      if (const auto requirement = parse_requirement(line)) required.push_back(requirement->name);

  std::vector<Package>& packages = survey.build.packages;
  for (const Installed& installed : survey.site.installed()) {
    const std::string& name = installed.distribution.name;
    const Package* known = survey.build.package(name);
    const bool generic = known && one_of(known->framework, {"generic", "torch-extension"});
    if (!generic &&
        (survey.is_claimed(installed) || (is_vendor_wheel(name) && has(required, name))))
      continue;
    Package package =
        generic ? *known : survey.new_package(name, "generic", installed.folder, &installed);
    for (const std::string& path : binaries_of(survey, installed))
      if ((is_vendor_wheel(name) || !survey.catalog.vendor_library(path)) &&
          has_gpu_code(survey.tree, path))
        add_library(survey, package, path, Role::primary);
    if (generic)
      *std::ranges::find(packages, name, &Package::name) = std::move(package);
    else if (!package.libraries.empty())
      packages.push_back(std::move(package));
  }
}

}  // namespace gpuwhy
