// PyTorch. The load order follows torch/__init__.py.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/backends.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/intel_backends.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

struct WheelLibrary {
  std::string folder;   // under site-packages/nvidia
  std::string pattern;  // "libcublas.so.*[0-9]"
  bool required = true;
};

/// Each release has its own list, so it is read from the source.
std::vector<WheelLibrary> wheel_libraries(std::string_view source) {
  std::vector<WheelLibrary> libraries;
  for (const Strings& strings : quoted_strings_by_line(source))
    if (strings.size() == 2 && matches("lib*.so.\\**", strings[1]))
      libraries.push_back({strings[0], strings[1], strings[0] != "nvtx"});
  return libraries;
}

/// Stops at the first library that is missing or fails, as an exception stops torch.
bool preload_wheels(const Survey& survey, const Package& package,
                    const std::vector<WheelLibrary>& libraries, bool skip_missing,
                    Importer& importer) {
  const std::string shared = strf("cu{}", Version(package.runtime_version.value).part(0));
  for (const WheelLibrary& library : libraries) {
    Strings found;
    for (const std::string& folder :
         {"nvidia/" + library.folder, "nvidia/" + shared, library.folder})
      append(found, survey.site.glob(strf("{}/lib/{}", folder, library.pattern)));
    if (found.empty() ? library.required && !skip_missing : !importer.try_load(found[0]))
      return false;
  }
  return true;
}

/// torch falls back on the wheels only if the loader's message names one of their libraries.
bool names_wheel_library(const Load& failure, const std::vector<WheelLibrary>& libraries) {
  const std::string message = failure.status == LoadStatus::missing
                                  ? failure.soname
                                  : failure.requester + " " + failure.soname;
  return std::ranges::any_of(libraries, [&](const WheelLibrary& library) {
    return contains(message, before(library.pattern, "."));
  });
}

void load_global_dependencies(Survey& survey, const Package& package, Importer& importer) {
  const std::string path = package.path + "/lib/libtorch_global_deps.so";
  const std::string source = survey.text(package.path + "/__init__.py");
  if (!importer.ok() || (!contains(source, "global_deps") && !survey.tree.exists(path))) return;
  const std::vector<WheelLibrary> libraries = wheel_libraries(source);

  const Attempt first = importer.process().dlopen(path, {.global = true});
  if (const Load* failure = first.first_failure()) {
    if (names_wheel_library(*failure, libraries) &&
        preload_wheels(survey, package, libraries, false, importer))
      importer.load(path, {.global = true});
    else
      importer.record(first, {});
    return;
  }
  importer.record(first, {});
  // Newer releases go on to load the wheels' copies even when all went well.
  if (importer.process().find("libcudart.so*") == nullptr) return;
  if (contains(source, "_preload_cuda_deps()") ||
      contains(source, "_preload_cuda_deps(required=False)"))
    preload_wheels(survey, package, libraries,
                   contains(source, "_preload_cuda_deps(required=False)"), importer);
}

/// Builds that take ROCm from rocm-sdk wheels load it by short name before anything else.
void preload_rocm_sdk(const Survey& survey, const Package& package, Importer& importer) {
  const std::string source = survey.text(package.path + "/_rocm_init.py");
  for (const Strings& names :
       quoted_strings_by_line(before(after(source, "preload_shortnames"), "]"))) {
    for (const std::string& name : names) {
      const std::string stem = name == "miopen" ? "MIOpen" : name;
      Strings found = survey.site.glob(strf("_rocm_sdk_*/lib/lib{}.so.*", stem));
      append(found, survey.site.glob(strf("_rocm_sdk_*/lib/*/lib/lib{}.so.*", stem)));
      if (!found.empty()) importer.try_load(found[0], {.global = true});
    }
  }
}

void read_version_file(const Survey& survey, Package& package) {
  const std::string path = package.path + "/version.py";
  const StringMap values = parse_assignments(survey.text(path));
  if (!values.contains("__version__")) return;
  package.version = lookup(values, "__version__");
  package.backend.set(Backend::cpu, path);
  if (values.contains("xpu") || contains(package.version, "+xpu"))
    package.backend.set(Backend::xpu, path);
  for (const auto& [key, backend] : {std::pair("cuda", Backend::cuda), {"hip", Backend::rocm}}) {
    if (!values.contains(key)) continue;
    package.backend.set(backend, path);
    package.runtime_version.set(lookup(values, key), path);
  }
  for (const char* key : {"git_version", "debug", "rocm", "xpu"})
    if (values.contains(key) && lookup(values, key) != "Unknown")
      package.settings[key] = lookup(values, key);
}

void replay_import(Survey& survey, const Package& package, Importer& importer) {
  preload_rocm_sdk(survey, package, importer);
  const bool all_global = !survey.variable("TORCH_USE_RTLD_GLOBAL").empty();
  if (!all_global) load_global_dependencies(survey, package, importer);
  importer.import(package.path, "_C", {.global = all_global, .lazy = all_global});
  importer.try_load(package.path + "/lib/libnvfuser_codegen.so", {.lazy = true});  // in 2.0 and 2.1
  importer.import_finished();
}

void add_gpu_library(Survey& survey, Importer& importer, Package& package) {
  for (const auto& [stem, backend] : {std::pair("libtorch_cuda", Backend::cuda),
                                      {"libtorch_hip", Backend::rocm},
                                      {"libtorch_xpu", Backend::xpu}}) {
    const Mapped* mapped = importer.process().find(strf("{}.so*", stem));
    const std::string path = mapped ? mapped->path : strf("{}/lib/{}.so", package.path, stem);
    // A CPU wheel installed over a GPU one leaves the GPU library behind, unused.
    if (!survey.tree.exists(path) ||
        (!mapped && package.backend.known() && package.backend.value != backend))
      continue;
    add_library(survey, package, path, Role::primary);
    if (!package.backend.is(backend)) package.backend.set(backend, path);
    if (backend == Backend::xpu) {
      // A build with many targets keeps its kernels in parts.
      for (const std::string& part : survey.tree.glob(parent_of(path), "libtorch_xpu_ops*.so"))
        add_library(survey, package, part, Role::primary);
      open_sycl_runtime(survey, importer);
    }
    if (backend != Backend::cuda) continue;
    // Up to 1.13 the kernels were in a part of their own.
    add_library(survey, package, parent_of(path) + "/libtorch_cuda_cu.so", Role::primary);
    importer.load_driver(path);
    importer.load_cudnn_parts();
    importer.refuse_older_cudnn(survey.site.find("torch"),
                                "torch.backends.cudnn and recurrent layers");
    const std::string linalg = parent_of(path) + "/libtorch_cuda_linalg.so";
    if (!survey.tree.exists(linalg)) continue;
    importer.load(base_name(linalg),
                  {.need = Need::feature, .feature = "torch.linalg on the GPU", .caller = path});
    if (survey.detail == Detail::full) add_library(survey, package, linalg, Role::other);
  }
}

void find_compiler_headers(const Survey& survey) {
  std::string newest;
  for (const std::string& start_file : survey.tree.glob("/usr/lib/gcc", "*/*/crtbegin.o")) {
    const std::string version = base_name(parent_of(start_file));
    if (contains(start_file, survey.loader.system.cpu()) && Version(version) > Version(newest))
      newest = version;
  }
  Fact<std::string>& fact = survey.build.gcc_without_headers;
  if (newest.empty()) return;
  const bool present =
      !survey.tree.glob("/usr/include/c++", Version(newest).head(1) + "*/cmath").empty();
  if (present)
    fact.set_absent("/usr/include/c++/" + newest);
  else
    fact.set(newest, "/usr/lib/gcc");
}

}  // namespace

void read_torch(Survey& survey) {
  const std::string folder = survey.site.module_folder("torch");
  if (folder.empty()) {
    if (survey.build.python.installer == Installer::conda)
      read_libtorch(survey, survey.build.python.prefix);
    return;
  }
  Package package =
      survey.new_package("torch", Framework::torch, folder, survey.site.find("torch"));
  read_version_file(survey, package);

  Importer importer(survey, package);
  if (survey.on_windows()) {
    replay_torch_dlls(survey, package, importer);
    return importer.finish();
  }
  replay_import(survey, package, importer);
  add_gpu_library(survey, importer, package);
  read_torch_settings(survey, {folder, survey.build.python.prefix}, importer.process(), package);
  if (package.backend.is(Backend::rocm)) find_compiler_headers(survey);
  importer.finish();
}

void import_torch(Survey& survey) {
  Package package{.name = "torch", .path = survey.site.module_folder("torch")};
  if (package.path.empty()) return;
  read_version_file(survey, package);
  Importer importer(survey, package);
  replay_import(survey, package, importer);
}

bool read_libtorch(Survey& survey, const std::string& root) {
  if (!survey.tree.exists(root + "/lib/libtorch.so")) return false;
  Package package = survey.new_package("libtorch", Framework::torch, root, nullptr);
  const std::string config = survey.text(root + "/share/cmake/Torch/TorchConfigVersion.cmake");
  package.version = find_version(before(after(config, "PACKAGE_VERSION"), ")"));
  Importer importer(survey, package);
  importer.load(root + "/lib/libtorch.so");
  add_gpu_library(survey, importer, package);
  read_torch_settings(survey, {root}, importer.process(), package);
  importer.finish();
  return true;
}

}  // namespace gpuwhy
