#include "gather/software/ggml.h"

#include "base/path.h"
#include "gather/loader/vulkan.h"
#include "gather/software/backends.h"
#include "gather/software/intel_backends.h"

namespace gpuwhy {

void open_ggml_backend(Survey& survey, Importer& importer, const std::string& path, Backend backend,
                       bool guessed) {
  importer.add_own_library(path);
  if (!importer.load(path, {.need = Need::gpu, .guessed = guessed, .search = DllSearch::standard}))
    return;
  if (backend == Backend::cuda) importer.load_driver(path);
  if (backend == Backend::xpu) open_sycl_runtime(survey, importer);
  if (backend == Backend::vulkan && !survey.loader.uninstalled && !survey.on_windows())
    survey.build.vulkan =
        find_vulkan_drivers(survey.tree, importer.process(), survey.all_variables());
}

void load_ggml_backends(Survey& survey, Importer& importer, const Strings& folders) {
  const auto backend_file = [&](const char* name) {
    const std::string file = survey.format.library(strf("ggml-{}", name));
    if (const Mapped* linked = importer.process().find(file + "*")) return linked->path;
    for (const std::string& folder : folders)
      if (std::string path = path_join(folder, file); survey.tree.exists(path)) return path;
    const std::string named = survey.variable("GGML_BACKEND_PATH");
    return matches(strf("*ggml-{}*", name), base_name(named))
               ? path_join(survey.loader.working_folder, named)
               : "";
  };
  for (const auto& entry : kGgmlBackends)
    if (const std::string path = backend_file(entry.first); !path.empty())
      importer.add_variant({.backend = {FactState::known, entry.second, path},
                            .name = entry.second == Backend::xpu ? "SYCL" : title(entry.second)},
                           [&] { open_ggml_backend(survey, importer, path, entry.second); });
  for (const char* name : {"opencl", "openvino", "musa", "cann"})
    if (const std::string path = backend_file(name); !path.empty())
      return importer.add_variant({{.source = unjudged_route(base_name(path))}}, [] {});
}

}  // namespace gpuwhy
