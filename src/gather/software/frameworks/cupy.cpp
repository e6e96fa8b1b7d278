// CuPy. It compiles most kernels at run time, so it needs NVRTC or HIP's compiler as well.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/tools.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

/// From version 14 CuPy asks cuda-pathfinder, which tries NVIDIA's wheels, the conda prefix, the
/// loader's own search and CUDA_HOME, in that order.
void load_toolkit_library(const Survey& survey, const std::string& name, bool pathfinder,
                          const LoadOptions& options, Importer& importer) {
  if (name.empty()) return;
  if (pathfinder && survey.on_windows()) {
    if (load_by_pathfinder(survey, name, options, importer)) return;
    importer.load(name, {.need = options.need,
                         .feature = options.feature,
                         .guessed = options.guessed,
                         .search = DllSearch::standard});
    return;
  }
  if (pathfinder) {
    Strings candidates = survey.site.glob("nvidia/*/lib/" + name);
    candidates.push_back(strf("{}/lib/{}", survey.build.python.prefix, name));
    candidates.push_back(name);
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
      if (const std::string home = survey.variable(variable); !home.empty())
        candidates.push_back(strf("{}/lib64/{}", home, name));
    if (std::ranges::any_of(candidates, [&](const std::string& path) {
          return importer.try_load(
              path, {.need = options.need, .feature = options.feature, .global = true});
        }))
      return;
  }
  importer.load(name, options);
}

/// Up to 14.2 the module that wraps cuBLAS or hipBLAS links it. Later ones open it by name.
void read_backend(const Survey& survey, const std::string& wrapper, Package& package) {
  for (const std::string& name : imports_of(survey.tree, survey.format, wrapper)) {
    if (const VendorLibrary* row = survey.catalog.vendor_library(name))
      package.backend.fill(row->backend, strf("{}, which needs {}", wrapper, name));
    if (library_stem(name) == "libcublas")
      package.runtime_version.set(library_version(name), package.backend.source);
  }
  const std::string build_file = package.path + "/.data/_wheel.json";
  const Version cuda(trim(after(survey.text(build_file), "\"cuda\":"), " \""));
  if (cuda.empty() || package.backend.known()) return;
  package.backend.set(Backend::cuda, build_file);
  package.runtime_version.set(cuda.head(1), build_file);
}

void load_cuda_toolkit(const Survey& survey, Package& package, Importer& importer) {
  const int major = Version(package.runtime_version.value).part(0);
  const bool pathfinder = Version(package.version) >= Version("14.0.dev0");
  const auto name_of = [&](const char* stem, int cuda) {
    return survey.on_windows() ? survey.catalog.cuda_dll(stem, cuda)
                               : survey.catalog.cuda_soname(stem, cuda);
  };
  const std::string nvrtc = name_of("libnvrtc", major);
  if (nvrtc.empty()) package.unfamiliar = "it does not show a CUDA version that gpuwhy knows";
  // cuda-pathfinder settles for another major version, which may or may not serve.
  const bool has_other =
      pathfinder && std::ranges::any_of(std::array{12, 13}, [&](int other) {
        return other != major && importer.rehearse(name_of("libnvrtc", other)).succeeded();
      });
  load_toolkit_library(survey, nvrtc, pathfinder, {.need = Need::gpu, .guessed = has_other},
                       importer);
  load_toolkit_library(survey, name_of("libcublas", major), pathfinder,
                       {.need = Need::feature, .feature = "matrix products"}, importer);
  // Earlier releases need them only for some kernels, and later ones bring their own.
  if (pathfinder && !survey.on_windows() && Version(package.version) < Version("14.3.dev0"))
    package.missing_tools = missing_tools(survey, {Tool::cuda_headers});
}

}  // namespace

void read_cupy(Survey& survey) {
  const std::string folder = survey.site.module_folder("cupy");
  if (folder.empty()) return;
  const Installed* installed = survey.site.owner_of(folder + "/__init__.py");
  Package package = survey.new_package("cupy", Framework::cupy, folder,
                                       installed ? installed : survey.site.find("cupy*"));
  for (const Installed& other : survey.site.installed())
    if (starts_with_any(other.distribution.name, {"cupy-cuda", "cupy-rocm"})) survey.claim(&other);

  Importer importer(survey, package);
  if (survey.on_windows()) prepare_cupy_dlls(survey, package, importer);
  const std::string backends = parent_of(folder) + "/cupy_backends/cuda";
  const std::string runtime = importer.import(backends + "/api", "runtime");
  importer.import(folder + "/_core", "core");
  importer.import_finished();
  for (const char* name : {"cub", "thrust"})
    add_library(survey, package, survey.site.extension(folder + "/cuda", name), Role::primary);

  const std::string wrapper = survey.site.extension(backends + "/libs", "cublas");
  read_backend(survey, wrapper, package);
  if (package.backend.is(Backend::rocm)) {
    importer.load(wrapper, {.need = Need::feature, .feature = "matrix products"});
  } else {
    importer.load_driver(runtime);
    load_cuda_toolkit(survey, package, importer);
  }
  importer.finish();
}

}  // namespace gpuwhy
