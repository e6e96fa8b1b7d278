// Distributions that no reader knows: torch extensions, and anything else with GPU code. Their own
// loading code is unknown, so only what is sure to fail is held against them.
#include "base/parallel.h"
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"

namespace gpuwhy {
namespace {

struct Binary {
  const Installed* owner;
  std::string path;
  uint64_t size = 0;
  Outline outline;
  bool needs_torch = false;

  bool has_code() const { return !outline.backends.empty(); }
};
using Binaries = std::vector<const Binary*>;

/// These only carry libraries for other packages, and are judged where those load them.
bool is_vendor_wheel(const std::string& name) {
  return starts_with_any(name, {"nvidia-", "rocm-sdk", "amd-torch", "tensorrt-", "cuda-",
                                "cutensor", "libcu", "triton", "pytorch-triton"});
}

void examine(const Survey& survey, Binary& binary) {
  binary.outline = outline_of(survey.tree, survey.format, binary.path);
  binary.size = survey.tree.stat(binary.path).value_or(FileInfo()).size;
  binary.needs_torch =
      std::ranges::any_of(imports_of(survey.tree, survey.format, binary.path), is_torch_library);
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

Strings libraries_of(const Survey& survey, const Installed& installed) {
  UnreadList unread;
  Strings paths = survey.site.libraries_of(installed, unread);
  for (const Unread& entry : unread)
    if (entry.error.denied()) survey.build.notes.push_back(entry.path + ": " + entry.error.message);
  return paths;
}

/// Its libraries, and the files that may be programs.
Strings binaries_of(const Survey& survey, const Installed& installed) {
  Strings paths = libraries_of(survey, installed);
  for (const RecordEntry& file : parse_record(survey.tree.text(installed.info + "/RECORD"), {""})) {
    const std::string path = normalize(path_join(installed.folder, file.path));
    const bool executable = (survey.tree.stat(path).value_or(FileInfo()).mode & 0100) != 0;
    if (!path.ends_with(".py") && (executable || !contains(base_name(path), ".")))
      paths.push_back(path);
  }
  return paths;
}

/// Some ship one build of a module per torch, FFmpeg or GPU version and use whichever loads. So
/// the package is broken only if none does, and then its largest is the one to blame.
void load_any(Survey& survey, const std::vector<Binary>& all, Binaries modules, bool extension,
              Importer& importer) {
  if (modules.empty()) return;
  std::ranges::stable_sort(modules, std::greater(), &Binary::size);
  const Fact<std::string>& python = survey.build.python.version;
  for (const Binary* module : modules) {
    if (!importer.ok()) break;
    preload_from_environment(survey, all, module->path, importer);
    const std::string tag = python_tag_of(base_name(module->path));
    // torch opens its extensions by path, whichever Python they are named for.
    if ((tag.empty() || extension || !python.known() || tag == python.value) &&
        importer.try_load(module->path))
      return;
  }
  const std::string& path = modules[0]->path;
  LoadOptions options;
  if (!extension) options = {.need = Need::feature, .feature = "whatever uses " + base_name(path)};
  if (contains(base_name(path), ".cpython-"))
    importer.import(parent_of(path), std::string(before(base_name(path), ".")), options);
  else
    importer.load(path, options);
}

/// Each with a library that has such code. That of the framework beside it comes first.
std::vector<Variant> variants_among(const Binaries& with_code, const Build& build) {
  std::map<Backend, std::string> found;
  for (const Binary* binary : with_code)
    for (const Backend backend : binary->outline.backends) found.emplace(backend, binary->path);
  std::vector<Variant> variants;
  for (const auto& [backend, path] : found) variants.push_back({{FactState::known, backend, path}});
  std::ranges::stable_partition(variants, [&](const Variant& variant) {
    return !build.packages.empty() && build.packages[0].backend.is(variant.backend.value);
  });
  return variants;
}

/// Without those that have code for other back ends only.
Binaries usable_with(Backend backend, Binaries binaries) {
  std::erase_if(binaries, [&](const Binary* binary) {
    return !binary->outline.backends.empty() && !has(binary->outline.backends, backend);
  });
  return binaries;
}

void read_other(Survey& survey, const std::vector<Binary>& binaries) {
  const Installed& installed = *binaries[0].owner;
  const bool extension =
      std::ranges::any_of(binaries, &Binary::needs_torch) && survey.build.package("torch");
  Package package = survey.new_package(installed.distribution.name,
                                       extension ? Framework::torch_extension : Framework::generic,
                                       parent_of(binaries[0].path), &installed);
  package.also_for_cpu = true;
  if (extension) package.parent = "torch";
  Binaries with_code;
  Binaries modules;
  for (const Binary& binary : binaries) {
    const bool has_own_code = binary.has_code() && !survey.catalog.vendor_library(binary.path);
    if (has_own_code) with_code.push_back(&binary);
    if (extension ? binary.needs_torch : has_own_code) modules.push_back(&binary);
  }
  for (const Binary& binary : binaries) {
    if (!binary.outline.damaged) continue;
    if (modules.empty()) survey.build.notes.push_back(binary.path + " could not be read");
    with_code.push_back(&binary);  // for all that is known
  }
  if (modules.empty()) return;

  Importer importer(survey, package);
  const auto replay = [&](const Binaries& libraries, const Binaries& tried) {
    for (const Binary* library : libraries) importer.add_own_library(library->path);
    load_any(survey, binaries, tried, extension, importer);
  };
  const std::vector<Variant> variants = variants_among(with_code, survey.build);
  if (variants.size() < 2) {
    replay(with_code, modules);
    return importer.finish();
  }
  for (const Variant& variant : variants)
    importer.add_variant(variant, [&] {
      replay(usable_with(variant.backend.value, with_code),
             usable_with(variant.backend.value, modules));
    });
  importer.finish();
}

}  // namespace

void read_other_packages(Survey& survey) {
  std::vector<Binary> binaries;
  for (const Installed& installed : survey.site.installed())
    if (!survey.is_claimed(installed) && !is_vendor_wheel(installed.distribution.name) &&
        !survey.build.package(installed.distribution.name))
      for (std::string& path : libraries_of(survey, installed))
        binaries.push_back({&installed, std::move(path)});
  parallel_for(binaries.size(), [&](size_t i) { examine(survey, binaries[i]); });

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
    const bool generic = known && !profile_of(known->framework).recognised;
    if (!generic &&
        (survey.is_claimed(installed) || (is_vendor_wheel(name) && has(required, name))))
      continue;
    Package package =
        generic ? *known
                : survey.new_package(name, Framework::generic, installed.folder, &installed);
    for (const std::string& path : binaries_of(survey, installed))
      if ((is_vendor_wheel(name) || !survey.catalog.vendor_library(path)) &&
          survey.has_gpu_code(path))
        add_library(survey, package, path, Role::primary);
    if (generic)
      *std::ranges::find(packages, name, &Package::name) = std::move(package);
    else if (!package.libraries.empty())
      packages.push_back(std::move(package));
  }
}

}  // namespace gpuwhy
