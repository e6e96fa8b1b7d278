// Distributions that no reader knows: torch extensions, and anything else with GPU code. Their own
// loading code is unknown, so only what is sure to fail is held against them.
#include "base/parallel.h"
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/preloader.h"

namespace gpuwhy {
namespace {

struct Binary {
  const Installed* owner;
  std::string path;
  uint64_t size = 0;
  Outline outline;
  Strings imports;

  bool needs_torch() const { return std::ranges::any_of(imports, is_torch_library); }
  /// Empty unless it compiles kernels as it runs.
  std::string nvrtc() const {
    const auto found = std::ranges::find(imports, "libnvrtc", library_stem);
    return found == imports.end() ? "" : *found;
  }
  bool is_module() const {
    return matches_any({"*.cpython-*", "*.abi3.so", "*.pyd"}, base_name(path));
  }
  bool has_code() const { return !outline.backends.empty(); }
};
using Binaries = std::vector<const Binary*>;

/// These only carry libraries for other packages, and are judged where those load them.
bool is_carrier(const Installed& installed) {
  const std::string& name = installed.distribution.name;
  if (starts_with_any(name, {"rocm-sdk", "amd-torch", "triton", "pytorch-triton", "cuda-"}))
    return true;
  return starts_with_any(name, {"nvidia-", "tensorrt-", "cutensor", "intel-", "onemkl-", "oneccl",
                                "impi-", "mkl"}) &&
         std::ranges::none_of(installed.files, [](const RecordEntry& file) {
           return contains(file.path, ".cpython-");
         });
}

void examine(const Survey& survey, Binary& binary) {
  binary.outline = outline_of(survey.tree, survey.format, binary.path);
  binary.size = survey.tree.stat(binary.path).value_or(FileInfo()).size;
  binary.imports = imports_of(survey.tree, survey.format, binary.path);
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

/// cuBLAS and cuDNN, where a library names them and does not link them. One that is absent may be
/// an extra; a package that finds neither has nothing to compute with.
void open_named_libraries(Survey& survey, const Binary& binary, Preloader& preloader,
                          Importer& importer) {
  std::map<std::string, Strings> named;
  for (const std::string& text : strings_in(survey.tree, binary.path, "libcu"))
    if (is_library_name(text) && !contains(text, " ") && !contains(text, "/") &&
        one_of(library_stem(text), {"libcublas", "libcudnn"}) &&
        !importer.process().find(library_stem(text) + "[.-]*"))
      named[library_stem(text)].push_back(text);
  Strings absent;
  for (const auto& [stem, names] : named) {
    const bool found = std::ranges::any_of(names, [&](const std::string& name) {
      const std::string copy = preloader.find(name);
      return importer.try_load(copy.empty() ? name : copy,
                               {.need = Need::gpu, .caller = binary.path, .lazy = true});
    });
    if (!found) absent.push_back(std::ranges::max(names, natural_less));
  }
  const bool guessed =
      absent.size() < 2 ||
      std::ranges::any_of(absent, [&](const auto& name) { return preloader.is_elsewhere(name); });
  for (const std::string& name : absent)
    importer.load(name,
                  {.need = Need::gpu, .caller = binary.path, .lazy = true, .guessed = guessed});
}

void blame(const Binary& module, bool extension, Preloader& preloader, Importer& importer) {
  // It may know of a way to a library that it does not require.
  const Attempt attempt = importer.rehearse(module.path);
  // On Windows, packages add the folders of CUDA_PATH and the like by themselves.
  const bool guessed = !extension && std::ranges::all_of(attempt.loads, [&](const Load& load) {
    return !load.failed() || preloader.is_elsewhere(load.soname) || is_dll_name(load.soname) ||
           (load.status == LoadStatus::unresolved && !module.is_module());
  });
  importer.import_or_load(module.path,
                          {.need = extension ? Need::import : Need::gpu, .guessed = guessed});
}

/// Some ship one build of a module per torch, FFmpeg or GPU version and use whichever loads. So
/// the package is broken only if none does, and then its largest is the one to blame. A helper that
/// is tiny beside that one is no substitute.
void load_any(Survey& survey, Binaries modules, bool extension, Importer& importer) {
  if (modules.empty()) return;
  std::ranges::stable_sort(modules, std::greater(), &Binary::size);
  constexpr uint64_t kTiny = 20;
  const Fact<std::string>& python = survey.build.python.version;
  Preloader preloader(survey, *modules[0]->owner, importer);
  for (const Binary* module : modules) {
    if (!importer.ok() || (!extension && module->size * kTiny < modules[0]->size)) break;
    preloader.prepare(module->path);
    const std::string tag = python_tag_of(base_name(module->path));
    // torch opens its extensions by path, whichever Python they are named for.
    if ((!tag.empty() && !extension && python.known() && tag != python.value) ||
        !importer.try_load(module->path))
      continue;
    if (!extension && has(module->outline.backends, Backend::cuda))
      open_named_libraries(survey, *module, preloader, importer);
    return;
  }
  if (!extension) importer.allow_torch_first();
  blame(*modules[0], extension, preloader, importer);
}

bool is_onnxruntime(const Binary& binary) {
  return matches_any({"libonnxruntime.so*", "libonnxruntime-[0-9a-f]???????.so*"},
                     base_name(binary.path));
}

void read_with_onnxruntime(Survey& survey, const Binary& core) {
  Package package = survey.new_package(core.owner->distribution.name, Framework::generic,
                                       parent_of(core.path), core.owner);
  package.also_for_cpu = true;
  Importer importer(survey, package);
  Preloader(survey, *core.owner, importer).prepare(core.path);
  importer.load(core.path);
  read_onnxruntime_providers(survey, importer, core.path, package);
  importer.finish();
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
  const Package* torch = survey.build.package("torch");
  const bool extension = torch && std::ranges::any_of(binaries, &Binary::needs_torch);
  Binaries with_code;
  Binaries modules;
  for (const Binary& binary : binaries) {
    if (extension && is_for_other_release(binary.path, *torch)) continue;
    const bool has_own_code = binary.has_code() && !survey.catalog.vendor_library(binary.path);
    if (has_own_code) with_code.push_back(&binary);
    if (extension ? binary.needs_torch() : has_own_code) modules.push_back(&binary);
  }
  const bool compiles = modules.empty();
  for (const Binary& binary : binaries)
    if (compiles && !binary.nvrtc().empty() && !survey.catalog.vendor_library(binary.path))
      modules.push_back(&binary);
  const auto is_provider = [](const Binary* binary) {
    return base_name(binary->path).starts_with("libonnxruntime_providers");
  };
  if (const auto core = std::ranges::find_if(binaries, is_onnxruntime);
      core != binaries.end() && std::ranges::all_of(modules, is_provider))
    return read_with_onnxruntime(survey, *core);
  for (const Binary& binary : binaries) {
    if (!binary.outline.damaged) continue;
    if (modules.empty()) survey.build.notes.push_back(binary.path + " could not be read");
    with_code.push_back(&binary);  // for all that is known
  }
  if (modules.empty()) return;

  Package package = survey.new_package(installed.distribution.name,
                                       extension ? Framework::torch_extension : Framework::generic,
                                       parent_of(binaries[0].path), &installed);
  package.also_for_cpu = true;
  if (extension) package.parent = "torch";
  if (compiles) {
    package.backend.set(Backend::cuda,
                        strf("{}, which needs {}", modules[0]->path, modules[0]->nvrtc()));
    package.runtime_version.set(Version(library_version(modules[0]->nvrtc())).head(1),
                                package.backend.source);
  }
  Importer importer(survey, package);
  const auto replay = [&](const Binaries& libraries, const Binaries& tried) {
    for (const Binary* library : libraries) importer.add_own_library(library->path);
    load_any(survey, tried, extension, importer);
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
    if (!survey.is_claimed(installed) && !is_carrier(installed) &&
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
        (survey.is_claimed(installed) || (is_carrier(installed) && has(required, name))))
      continue;
    Package package =
        generic ? *known
                : survey.new_package(name, Framework::generic, installed.folder, &installed);
    for (const std::string& path : binaries_of(survey, installed))
      if ((is_carrier(installed) || !survey.catalog.vendor_library(path)) &&
          survey.has_gpu_code(path))
        add_library(survey, package, path, Role::primary);
    if (generic)
      *std::ranges::find(packages, name, &Package::name) = std::move(package);
    else if (!package.libraries.empty())
      survey.add_package(std::move(package));
    survey.drop_package();
  }
}

}  // namespace gpuwhy
