// Each follows the Windows branch of the package's own Python code, or of its C++ where that is
// named.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

constexpr const char* kUsesCudnn = "convolutions and the other operators that use cuDNN";

std::string folder_in(const Survey& survey, const char* variable, const std::string& below) {
  const std::string root = survey.loader.windows.local(survey.tree, survey.any_variable(variable));
  return root.empty() ? "" : root + below;
}

/// From WSL, which is not given the variable, the toolkit that is on PATH stands for it.
std::string cuda_path_bin(const Survey& survey) {
  if (survey.all_variables().contains("CUDA_PATH")) return folder_in(survey, "CUDA_PATH", "/bin");
  for (const std::string& folder : survey.loader.windows.path)
    if (survey.tree.exists(folder + "/nvcc.exe")) return folder;
  return {};
}

Strings rocm_wheel_folders(const Survey& survey) { return survey.site.glob("_rocm_sdk_*/bin"); }

/// What onnxruntime.preload_dlls() loads: torch's copies if they are of its CUDA version, or else
/// those of NVIDIA's wheels.
Process with_preloaded_dlls(const Survey& survey, int cuda_major) {
  Process process = survey.started;
  const Package* torch = survey.build.package("torch");
  const bool from_torch = torch && torch->backend.is(Backend::cuda) &&
                          Version(torch->runtime_version.value).part(0) == cuda_major;
  Strings patterns;
  for (const char* stem : {"libcublasLt", "libcublas", "libcufft", "libcudart"})
    patterns.push_back(survey.catalog.cuda_dll(stem, cuda_major));
  patterns.emplace_back("cudnn*64_9.dll");
  for (const std::string& pattern : patterns)
    for (const std::string& folder :
         from_torch ? Strings{torch->path + "/lib"} : nvidia_wheel_folders(survey))
      for (const std::string& path :
           pattern.empty() ? Strings() : survey.tree.glob(folder, pattern))
        process.dlopen(path);
  return process;
}

}  // namespace

Strings nvidia_wheel_folders(const Survey& survey) {
  Strings folders = survey.site.glob("nvidia/*/bin");
  append(folders, survey.site.glob("nvidia/*/bin/x86_64"));
  return folders;
}

Strings other_dll_folders(const Survey& survey) {
  Strings folders = nvidia_wheel_folders(survey);
  append(folders, rocm_wheel_folders(survey));
  append(folders, survey.site.glob("torch/lib"));
  append(folders, survey.loader.windows.toolkit_folders(survey.tree, survey.all_variables()));
  return folders;
}

void load_cudnn_dlls(Importer& importer) {
  const Mapped* cudnn = importer.process().find("cudnn64_[0-9]*.dll");
  if (!cudnn) return;
  const std::string caller = cudnn->path;
  const int major = Version(library_version(caller)).part(0);
  for (const char* part : {"ops", "cnn"})
    if (major >= 8)
      importer.load(strf("cudnn_{}{}64_{}.dll", part, major == 8 ? "_infer" : "", major),
                    {.need = Need::gpu, .caller = caller, .search = DllSearch::standard});
}

bool load_by_pathfinder(const Survey& survey, const std::string& name, const LoadOptions& options,
                        Importer& importer) {
  const std::string toolkit = cuda_path_bin(survey);
  Strings folders = nvidia_wheel_folders(survey);
  append(folders, Strings{survey.build.python.prefix + "/Library/bin",
                          survey.build.python.prefix + "/Library/bin/x64"});
  append(folders, survey.loader.windows.path);
  if (!toolkit.empty()) append(folders, Strings{toolkit + "/x64", toolkit});
  return importer.process().find(name) ||
         std::ranges::any_of(folders, [&](const std::string& folder) {
           return importer.try_load(path_join(folder, name), options);
         });
}

void note_old_msvc_runtime(Survey& survey, Package& package) {
  // Code from toolset 14.40 on makes its mutexes in a way that older runtimes crash on.
  const Version breaking("14.40");
  for (const Load& load : survey.build.loads) {
    if (load.package != package.name || load.failed() || load.winner.empty() ||
        lower(load.soname) != "msvcp140.dll")
      continue;
    const Object* runtime = survey.objects.get(load.winner).value_or(nullptr);
    const Object* user = survey.objects.get(load.requester).value_or(nullptr);
    if (!runtime || !runtime->dll || !user || !user->dll) continue;
    const Version version(runtime->dll->version);
    if (version.part(0) == breaking.part(0) && version < breaking &&
        Version(user->dll->linker) >= breaking)
      return package.outdated.push_back(
          {.path = load.winner, .version = version.head(2), .oldest = user->dll->linker});
  }
}

void replay_torch_dlls(Survey& survey, Package& package, Importer& importer) {
  const std::string source = survey.text(package.path + "/__init__.py");
  const std::string own = package.path + "/lib";
  const int major = Version(package.runtime_version.value).part(0);
  const bool has_pathfinder = contains(source, "cuda.pathfinder") &&
                              package.backend.is(Backend::cuda) &&
                              survey.site.find("cuda-pathfinder");
  for (const char* stem : {"libcudart", "libnvJitLink", "libnvrtc", "libcublasLt", "libcublas",
                           "libcufft", "libcurand", "libcusparse", "libcusolver"})
    if (const std::string name = survey.catalog.cuda_dll(stem, major);
        has_pathfinder && !name.empty())
      load_by_pathfinder(survey, name, {}, importer);
  Strings folders{own, survey.build.python.prefix + "/Library/bin"};
  if (package.backend.is(Backend::rocm)) append(folders, rocm_wheel_folders(survey));
  if (package.backend.is(Backend::cuda) && survey.tree.glob(own, "cudart64*.dll").empty()) {
    const std::string version = Version(package.runtime_version.value).head(2);
    const std::string named =
        folder_in(survey, ("CUDA_PATH_V" + replace_all(version, ".", "_")).c_str(), "/bin");
    folders.push_back(
        named.empty()
            ? survey.loader.windows.local(
                  survey.tree,
                  strf("C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v{}/bin", version))
            : named);
  }
  append(importer.process().dll_folders().added, folders);
  if (has_pathfinder)
    for (const std::string& path : survey.site.glob("nvidia/cudnn/bin/cudnn*.dll"))
      importer.try_load(path);
  // Older releases insist on every DLL that they have, and try again with PATH.
  const bool loads_all = contains(source, "'*.dll'") || contains(source, "\"*.dll\"");
  for (const std::string& path : survey.tree.glob(own, loads_all ? "*.dll" : "cudnn*.dll")) {
    if (importer.try_load(path) || !loads_all) continue;
    Strings& on_path = importer.process().dll_folders().on_path;
    on_path.insert(on_path.begin(), folders.begin(), folders.end());
    importer.load(path, {.search = DllSearch::standard});
  }
  importer.import(package.path, "_C");
  importer.import_finished();
  if (!package.backend.is(Backend::cuda) && !package.backend.is(Backend::rocm)) return;
  const std::string kernels =
      own + (package.backend.is(Backend::cuda) ? "/torch_cuda.dll" : "/torch_hip.dll");
  importer.add_own_library(kernels);
  if (!importer.load(kernels, {.need = Need::gpu}) || package.backend.is(Backend::rocm)) return;
  importer.load_driver(kernels);
  importer.load_cudnn_parts();
}

void replay_onnxruntime_dlls(Survey& survey, Package& package, Importer& importer,
                             const std::string& provider) {
  int major = 0;
  const Strings imports = imports_of(survey.tree, survey.format, provider);
  for (const std::string& name : imports)
    if (library_stem(name) == "libcublas") major = Version(library_version(name)).part(0);
  if (contains(survey.text(package.path + "/__init__.py"), "def preload_dlls"))
    importer.allow_prelude("onnxruntime.preload_dlls()", with_preloaded_dlls(survey, major));
  importer.allow_torch_first();
  // See core/platform/windows/env.cc.
  const LoadOptions options{.need = Need::gpu, .search = DllSearch::altered};
  if (!importer.load(parent_of(provider) + "/onnxruntime_providers_shared.dll", options)) return;
  importer.load(provider, options);
  if (!package.backend.is(Backend::cuda)) return;
  importer.load_driver(provider);
  if (std::ranges::find(imports, "libcudnn", library_stem) == imports.end())
    for (const std::string& name : strings_in(survey.tree, provider, "cudnn64_"))
      if (matches("cudnn64_[0-9].dll", name))
        importer.load(name, {.need = Need::feature,
                             .feature = kUsesCudnn,
                             .caller = provider,
                             .search = DllSearch::standard});
  importer.load_cudnn_parts();
}

void replay_ctranslate2_dlls(Survey& survey, Package& package, Importer& importer) {
  Strings folders = rocm_wheel_folders(survey);
  if (folders.empty()) folders = {folder_in(survey, "HIP_PATH", "/bin")};
  folders.insert(folders.begin(), package.path);
  append(importer.process().dll_folders().added, folders);
  for (const std::string& path : survey.tree.glob(package.path, "*.dll")) importer.load(path);
  importer.import(package.path, "_ext");
  importer.import_finished();

  const std::string core = package.path + "/ctranslate2.dll";
  importer.add_own_library(core);
  for (const std::string& name : strings_in(survey.tree, core, "cublas64_")) {
    if (!matches("cublas64_[0-9]*.dll", name)) continue;
    importer.load_driver(core);
    // See src/cuda/cublas_stub.cc.
    importer.process().dll_folders().set = cuda_path_bin(survey);
    importer.load(name, {.need = Need::gpu, .caller = core, .search = DllSearch::standard});
  }
  // Later releases ship a cuDNN that they have no use for.
  if (const Strings imports = imports_of(survey.tree, survey.format, core);
      std::ranges::find(imports, "libcudnn", library_stem) != imports.end())
    importer.load_cudnn_parts();
}

void prepare_cupy_dlls(const Survey& survey, const Package& package, Importer& importer) {
  Strings& added = importer.process().dll_folders().added;
  append(added, survey.site.glob("cupy*.libs"));
  added.push_back(package.path + "/.data/lib");
  if (const std::string toolkit = cuda_path_bin(survey);
      !toolkit.empty() && Version(package.version) < Version("14.0.dev0"))
    append(added, Strings{toolkit, toolkit + "/x64"});
}

}  // namespace gpuwhy
