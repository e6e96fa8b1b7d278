// TensorFlow. It opens its GPU libraries by name, and skips the GPU if any of them is missing.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/backends.h"
#include "gather/software/frameworks/frameworks.h"

namespace gpuwhy {
namespace {

/// Newer releases leave these out of build_info.py, but their [and-cuda] extra still says.
void complete_from_requirements(const Strings& requirements, StringMap& info) {
  for (const std::string& line : requirements) {
    const auto requirement = parse_requirement(line);
    if (!requirement || !requirement->name.starts_with("nvidia-cudnn-cu")) continue;
    info.emplace("cuda_version", after(requirement->name, "-cudnn-cu"));
    for (const char* op : {">=", "=="})
      if (contains(requirement->limits, op))
        info.emplace("cudnn_version", after(requirement->limits, op));
  }
}

StringMap read_build_info(const Survey& survey, const std::string& path) {
  StringMap info;
  const std::string source = survey.text(path);
  for (const char* key : {"cuda_version", "cudnn_version", "is_cuda_build", "is_rocm_build"}) {
    const std::string_view value = trim(before(after(source, strf("'{}',", key)), ")"), " '");
    if (!value.empty()) info[key] = value;
  }
  return info;
}

}  // namespace

void read_tensorflow(Survey& survey) {
  const std::string folder = survey.site.module_folder("tensorflow");
  if (folder.empty()) return;
  const Installed* installed = survey.site.owner_of(folder + "/__init__.py");
  Package package = survey.new_package("tensorflow", Framework::tensorflow, folder,
                                       installed ? installed : survey.site.find("tensorflow"));
  const std::string info_file = folder + "/python/platform/build_info.py";
  StringMap info = read_build_info(survey, info_file);
  if (installed) complete_from_requirements(survey.site.requirements(*installed), info);
  const bool cuda = lookup(info, "is_cuda_build") == "True";
  const bool rocm = lookup(info, "is_rocm_build") == "True";
  if (cuda) package.backend.set(Backend::cuda, info_file);
  if (rocm) package.backend.set(Backend::rocm, info_file);
  if (!cuda && !rocm) {
    if (const Strings plugins = survey.site.glob("tensorflow-plugins/*.so"); !plugins.empty())
      package.backend.set_unknown(unjudged_route(base_name(plugins[0])));
    else if (info.contains("is_cuda_build"))
      package.backend.set(Backend::cpu, info_file);
  }
  package.also_for_cpu = cuda;

  Importer importer(survey, package);
  if (survey.on_windows()) {
    if (cuda)
      package.unfamiliar = "gpuwhy does not follow what TensorFlow 2.10 and older load on Windows";
    if (!survey.site.glob("tensorflow-plugins/*.dll").empty())
      package.backend.set_unknown(unjudged_route("a plug-in"));
    return importer.finish();
  }
  const std::string module = importer.import(folder + "/python", "_pywrap_tensorflow_internal");
  importer.import_finished();
  for (const std::string& path : survey.tree.glob(folder, "libtensorflow_*.so.2"))
    add_library(survey, package, path, Role::primary);
  if (!survey.tree.exists(folder + "/libtensorflow_cc.so.2"))
    add_library(survey, package, module, Role::primary);

  const Mapped* framework = importer.process().find("libtensorflow_framework.so*");
  const LoadOptions options{.need = Need::gpu, .caller = framework ? framework->path : module};
  if (rocm)
    for (const char* name : {"libamdhip64.so", "librocblas.so", "libMIOpen.so"})
      importer.load(name, options);
  if (cuda) {
    importer.load_driver(options.caller);
    const int major = Version(lookup(info, "cuda_version")).part(0);
    for (const char* stem :
         {"libcudart", "libcublas", "libcublasLt", "libcufft", "libcusolver", "libcusparse"})
      if (const std::string name = survey.catalog.cuda_soname(stem, major); !name.empty())
        importer.load(name, options);
    if (info.contains("cudnn_version"))
      importer.load("libcudnn.so." + Version(lookup(info, "cudnn_version")).head(1), options);
    importer.load_cudnn_parts();
    importer.refuse_older_cudnn(installed);
    if (survey.catalog.cuda_soname("libcudart", major).empty())
      package.unfamiliar = "it does not name a CUDA version that gpuwhy knows";
  }
  importer.finish();
}

}  // namespace gpuwhy
