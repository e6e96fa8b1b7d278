// JAX. GPU support is a plug-in; if it or a library that it checks for fails, JAX uses the CPU.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/backends.h"
#include "gather/software/frameworks/frameworks.h"

namespace gpuwhy {
namespace {

/// The plug-in lists its preloads as _load("folder", ["soname", ...]).
void preload_wheels(const Survey& survey, const std::string& plugin_folder, Importer& importer) {
  for (const Strings& strings : quoted_strings_by_line(survey.text(plugin_folder + "/__init__.py")))
    for (size_t i = 1; i < strings.size(); ++i)
      if (strings[i].starts_with("lib") && is_library_name(strings[i]))
        if (const Strings found =
                survey.site.glob(strf("nvidia/{}/lib/{}", strings[0], strings[i]));
            !found.empty())
          importer.try_load(found[0]);
}

void load_cuda_libraries(const Survey& survey, const std::string& plugin, int major,
                         Importer& importer) {
  importer.load_driver(plugin);
  const LoadOptions options{.need = Need::gpu, .caller = plugin, .lazy = true};
  for (const char* stem :
       {"libcudart", "libcublas", "libcufft", "libcupti", "libcusparse", "libcusolver"})
    if (const std::string name = survey.catalog.cuda_soname(stem, major); !name.empty())
      importer.load(name, options);
  const Installed* jaxlib = survey.site.find("jaxlib");
  const bool has_cudnn_8 = jaxlib && Version(jaxlib->distribution.version) < Version("0.4.29");
  importer.load(has_cudnn_8 ? "libcudnn.so.8" : "libcudnn.so.9", options);
  importer.load_cudnn_parts();
  importer.refuse_older_cudnn(survey.site.find(strf("jax-cuda{}-plugin", major)));
}

}  // namespace

void read_jax(Survey& survey) {
  const std::string folder = survey.site.module_folder("jaxlib");
  if (folder.empty()) return;
  Package package = survey.new_package("jax", Framework::jax, folder, survey.site.find("jax"));
  for (const Installed& part : survey.site.installed())
    if (part.distribution.name == "jaxlib" ||
        matches("jax-[cr][uo][dc][am]*", part.distribution.name))
      survey.claim(&part);

  Importer importer(survey, package);
  if (survey.on_windows()) {
    package.backend.set(Backend::cpu, "jaxlib, which has no GPU plug-in for Windows");
    return importer.finish();
  }
  importer.import(folder,
                  survey.site.listed(folder, "_jax.*so").empty() ? "xla_extension" : "_jax");
  Strings plugins;
  for (const char* pattern :
       {"jax_plugins/xla_cuda*/xla_cuda_plugin.so", "jax_plugins/xla_rocm*/xla_rocm_plugin.so"})
    for (const std::string& site : survey.build.python.search_path)
      append(plugins, survey.site.listed(site, pattern));
  if (plugins.empty()) {
    // Before the plug-ins, a GPU build was a jaxlib with its kernels inside.
    for (const char* pattern : {"cuda/*.so", "rocm/*.so"})
      for (const std::string& path : survey.tree.glob(folder, pattern))
        add_library(survey, package, path, Role::primary);
    if (package.libraries.empty())
      package.backend.set(Backend::cpu, "jax_plugins, which has no CUDA or ROCm plug-in");
    if (const Strings others = survey.site.glob("jax_plugins/*/*.so"); !others.empty())
      package.backend.set_unknown(unjudged_route(base_name(others[0])));
    return importer.finish();
  }

  const std::string& plugin = plugins[0];
  const std::string flavour(after(base_name(parent_of(plugin)), "xla_"));  // "cuda13", "rocm7"
  const bool cuda = flavour.starts_with("cuda");
  package.backend.set(cuda ? Backend::cuda : Backend::rocm, plugin);
  package.settings["plugin"] = flavour;
  add_library(survey, package, plugin, Role::primary);
  if (cuda) {
    if (survey.catalog.cuda_soname("libcudart", Version(flavour.substr(4)).part(0)).empty())
      package.unfamiliar = "gpuwhy does not know the libraries of its CUDA version";
    package.runtime_version.set(flavour.substr(4), plugin);
    preload_wheels(survey, parent_of(plugin), importer);
  }
  if (importer.load(plugin, {.need = Need::gpu, .lazy = true}) && cuda)
    load_cuda_libraries(survey, plugin, Version(flavour.substr(4)).part(0), importer);
  importer.finish();
}

}  // namespace gpuwhy
