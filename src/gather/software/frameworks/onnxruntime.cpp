// ONNX Runtime. Its GPU providers are separate libraries, opened when a session asks for them; if
// one fails to load, the session quietly runs on the CPU.
#include "base/path.h"
#include "base/version.h"
#include "formats/ort_providers.h"
#include "gather/software/backends.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/intel_backends.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

struct GpuProvider {
  const char* name;
  const char* library;
  Backend backend;
};

/// The first that a build has is the one that is judged. TensorRT is an extra beside CUDA.
constexpr GpuProvider kProviders[] = {
    {"CUDAExecutionProvider", "onnxruntime_providers_cuda", Backend::cuda},
    {"ROCMExecutionProvider", "onnxruntime_providers_rocm", Backend::rocm},
    {"MIGraphXExecutionProvider", "onnxruntime_providers_migraphx", Backend::rocm},
    {"OpenVINOExecutionProvider", "onnxruntime_providers_openvino", Backend::openvino}};

/// What onnxruntime.preload_dlls() loads from NVIDIA's wheels.
Process after_preload_dlls(const Survey& survey, int cuda_major) {
  Process process = survey.started;
  Strings names;
  for (const char* stem :
       {"libcublasLt", "libcublas", "libnvrtc", "libcurand", "libcufft", "libcudart"})
    names.push_back(survey.catalog.cuda_soname(stem, cuda_major));
  names.emplace_back("libcudnn.so.9");
  for (const std::string& name : names)
    if (const Strings found = survey.site.glob("nvidia/*/lib/" + name);
        !name.empty() && !found.empty())
      process.dlopen(found[0]);
  return process;
}

int cuda_major_of(Survey& survey, const std::string& provider) {
  const Object* object = survey.objects.get(provider).value_or(nullptr);
  for (const std::string& name : object && object->dynamic ? object->dynamic->needed : Strings())
    if (one_of(library_stem(name), {"libcudart", "libcublas"}))
      return Version(library_version(name)).part(0);
  return 0;
}

void load_cuda_extras(Survey& survey, Importer& importer, const std::string& provider) {
  importer.load_driver(provider);
  // Newer releases open cuDNN only when an operator needs it.
  if (importer.process().find(base_name(provider)) && !importer.process().find("libcudnn[.-]*"))
    for (const std::string& name : strings_in(survey.tree, provider, "libcudnn.so."))
      if (name.starts_with("lib") && is_library_name(name))
        importer.load(name, {.need = Need::feature,
                             .feature = "convolutions and the other operators that use cuDNN",
                             .caller = provider});
  importer.load_cudnn_parts();
}

/// The wheel for Linux has its own OpenVINO. That for Windows takes the openvino package's, whose
/// folder users put on PATH.
void load_openvino_provider(Survey& survey, Importer& importer, const std::string& provider,
                            Package& package) {
  const std::string folder = parent_of(provider);
  if (survey.on_windows())
    append(importer.process().dll_folders().added, survey.site.glob("openvino/libs"));
  importer.load(path_join(folder, survey.format.library("onnxruntime_providers_shared")),
                {.need = Need::gpu, .global = true});
  if (!importer.load(provider, {.need = Need::gpu})) return;
  const Mapped* core = importer.process().find(survey.format.library("openvino") + "*");
  if (core && !open_openvino_plugin(survey, importer, survey.tree.tidy(parent_of(core->path))))
    package.backend.set(Backend::cpu, parent_of(core->path) + ", which has no plug-in for GPUs");
}

/// The compiler leaves a second copy among its vector constants, which stops short or runs on into
/// whatever follows.
std::string build_info_in(const Tree& tree, const std::string& core) {
  Strings copies = strings_in(tree, core, "ORT Build Info: ");
  std::erase_if(copies, [](const std::string& copy) {
    return !copy.starts_with("ORT") || !contains(copy, "build type=");
  });
  std::ranges::stable_sort(copies, {}, &std::string::size);
  if (copies.empty()) return {};
  const bool cut_short = copies[0].size() % 16 == 0 && copies.back().starts_with(copies[0]);
  return cut_short ? copies.back() : copies[0];
}

}  // namespace

void read_onnxruntime_providers(Survey& survey, Importer& importer, const std::string& core,
                                Package& package) {
  const std::string folder = parent_of(core);
  const auto listed = survey.tree.open(core).and_then([&](const auto& file) {
    const auto read = [](const auto& headers) { return read_ort_providers(headers); };
    return survey.on_windows() ? Pe::open(*file).and_then(read) : Elf::open(*file).and_then(read);
  });
  package.providers = listed.value_or(Strings());
  if (survey.detail == Detail::full)
    if (const std::string info = build_info_in(survey.tree, core); !info.empty())
      package.settings["build_info"] = info;

  const auto* provider = std::ranges::find_if(kProviders, [&](const GpuProvider& p) {
    return listed ? has(*listed, p.name)
                  : survey.tree.exists(path_join(folder, survey.format.library(p.library)));
  });
  if (provider == std::end(kProviders)) {
    if (listed) package.backend.set(Backend::cpu, "the provider table of " + core);
    for (const std::string& name : package.providers)
      if (const std::string_view route = before(name, "ExecutionProvider");
          one_of(route, {"WebGpu", "Dml", "CoreML", "NvTensorRTRTX"}))
        package.backend.set_unknown(unjudged_route(route == "WebGpu" ? "WebGPU"
                                                   : route == "Dml"  ? "DirectML"
                                                                     : route));
    return;
  }
  const std::string path = path_join(folder, survey.format.library(provider->library));
  package.backend.set(provider->backend, listed ? "the provider table of " + core : path);
  add_library(survey, package, path, Role::primary);
  if (provider->backend == Backend::openvino)
    return load_openvino_provider(survey, importer, path, package);
  if (survey.on_windows()) return replay_onnxruntime_dlls(survey, package, importer, path);

  if (provider->backend == Backend::cuda &&
      contains(survey.text(package.path + "/__init__.py"), "def preload_dlls"))
    importer.allow_prelude("onnxruntime.preload_dlls()",
                           after_preload_dlls(survey, cuda_major_of(survey, path)));
  importer.allow_torch_first();
  if (!importer.load(folder + "/libonnxruntime_providers_shared.so",
                     {.need = Need::gpu, .global = true}))
    return;
  importer.load(path, {.need = Need::gpu});
  if (provider->backend == Backend::cuda) load_cuda_extras(survey, importer, path);
}

void read_onnxruntime(Survey& survey) {
  std::string folder = survey.site.module_folder("onnxruntime");
  // Removing one of two overlapping distributions takes the other's files with it.
  const Installed* installed = nullptr;
  for (const char* name : {"onnxruntime-gpu", "onnxruntime-rocm", "onnxruntime-migraphx",
                           "onnxruntime-openvino", "onnxruntime"})
    if (!installed) installed = survey.site.find(name);
  if (folder.empty() && installed && !installed->info.empty())
    folder = installed->folder + "/onnxruntime";
  if (folder.empty()) {
    const std::string library = survey.build.python.prefix + "/lib/libonnxruntime.so";
    if (survey.build.python.installer == Installer::conda && survey.tree.exists(library))
      read_onnxruntime_library(survey, library);
    return;
  }

  const StringMap info = parse_assignments(survey.text(folder + "/capi/build_and_package_info.py"));
  if (const Installed* named = survey.site.find(normalize_name(lookup(info, "package_name"))))
    installed = named;
  for (const Installed& other : survey.site.installed())
    if (other.distribution.name.starts_with("onnxruntime") &&
        std::ranges::any_of(other.files, [&](const auto& f) { return is_under(f.path, folder); }))
      survey.claim(&other);
  Package package = survey.new_package("onnxruntime", Framework::onnxruntime, folder, installed);
  if (package.version.empty())
    package.version =
        lookup(parse_assignments(survey.text(folder + "/__init__.py")), "__version__");

  Importer importer(survey, package);
  const std::string module = importer.import(folder + "/capi", "onnxruntime_pybind11_state");
  importer.try_load(folder + "/capi/" + survey.format.library("onnxruntime_providers_shared"),
                    {.global = true});
  importer.import_finished();
  read_onnxruntime_providers(survey, importer, module, package);
  if (package.backend.is(Backend::cuda) && info.contains("cuda_version"))
    package.runtime_version.set(lookup(info, "cuda_version"),
                                folder + "/capi/build_and_package_info.py");
  importer.finish();
}

void read_onnxruntime_library(Survey& survey, const std::string& path) {
  Package package = survey.new_package("onnxruntime", Framework::onnxruntime, path, nullptr);
  if (const Object* object = survey.objects.get(path).value_or(nullptr); object && object->dynamic)
    for (const VersionDefinition& version : object->dynamic->versions)
      if (version.name.starts_with("VERS_")) package.version = after(version.name, "VERS_");
  Importer importer(survey, package);
  importer.load(path);
  read_onnxruntime_providers(survey, importer, path, package);
  importer.finish();
}

}  // namespace gpuwhy
