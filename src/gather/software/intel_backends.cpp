#include "gather/software/intel_backends.h"

#include "base/path.h"
#include "gather/loader/intel_runtimes.h"

namespace gpuwhy {
namespace {

bool has_system_around(const Survey& survey) {
  return !survey.loader.uninstalled && !survey.on_windows();
}

/// The loader is part of the machine's runtime, whose rule says what to install. So its absence is
/// no fault of this load.
void load_above_runtime(Importer& importer, const std::string& name, const char* loader,
                        const LoadOptions& options) {
  if (!importer.ok()) return;
  Attempt attempt = importer.process().dlopen(
      name, {.lazy = options.lazy, .caller = options.caller, .search = options.search});
  for (Load& load : attempt.loads)
    if (load.status == LoadStatus::missing && load.soname == loader)
      load.status = LoadStatus::expected;
  importer.record(std::move(attempt), options);
}

}  // namespace

void open_sycl_runtime(Survey& survey, Importer& importer) {
  const Mapped* sycl = importer.process().find("libsycl*.so*");
  if (!sycl || !has_system_around(survey)) return;
  const std::string runtime = sycl->path;
  std::string caller = runtime;
  // Up to oneAPI 2024 there were plug-ins in place of adapters.
  if (!texts_in(survey.tree, runtime, {"libur_"}).empty() ||
      importer.process().find("libur_loader.so*")) {
    LoadOptions options{.need = Need::gpu, .caller = runtime, .lazy = true, .guessed = true};
    Strings places;
    for (const char* name : {"libur_adapter_level_zero.so.0", "libur_adapter_level_zero_v2.so.0"})
      append(places, Strings{name, path_join(parent_of(runtime), name)});
    const auto works = std::ranges::find_if(places, [&](const std::string& place) {
      return importer.rehearse(place, {.lazy = true, .caller = runtime}).succeeded();
    });
    const std::string& otherwise = survey.tree.exists(places[1]) ? places[1] : places[0];
    load_above_runtime(importer, works == places.end() ? otherwise : *works, kLevelZeroLoader,
                       options);
    if (const Mapped* adapter = importer.process().find("libur_adapter_level_zero*"))
      caller = adapter->path;
  }
  IntelRuntimes& found = survey.build.intel;
  found.level_zero = find_level_zero(survey.loader, importer.process(), caller);
  if (!found.opencl) found.opencl = find_opencl_runtime(survey.loader, importer.process(), runtime);
}

bool open_openvino_plugin(Survey& survey, Importer& importer, const std::string& folder) {
  const std::string name = survey.format.library("openvino_intel_gpu_plugin");
  Strings paths = survey.site.listed(folder, name);
  append(paths, survey.tree.glob(folder, "openvino-*/" + name));
  if (paths.empty()) return false;
  load_above_runtime(importer, paths[0], kOpenClLoader, {.need = Need::gpu});
  if (has_system_around(survey) && importer.ok())
    survey.build.intel.opencl = find_opencl_runtime(survey.loader, importer.process(),
                                                    importer.process().find(name) ? paths[0] : "");
  return true;
}

void find_remaining_intel_runtimes(Survey& survey) {
  IntelRuntimes& found = survey.build.intel;
  const auto uses_sycl = [](const Package& package) {
    return has(backends_of(package), Backend::xpu);
  };
  if (!has_system_around(survey) || std::ranges::none_of(survey.build.packages, uses_sycl)) return;
  if (!found.level_zero) found.level_zero = find_level_zero(survey.loader, survey.started, "");
  if (!found.opencl) found.opencl = find_opencl_runtime(survey.loader, survey.started, "");
}

}  // namespace gpuwhy
