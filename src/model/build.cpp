#include "model/build.h"

#include "base/format.h"
#include "base/path.h"
#include "base/version.h"

namespace gpuwhy {

std::string describe(const Package& package) {
  return package.installed_as() + (package.version.empty() ? "" : " " + package.version);
}

std::vector<Backend> backends_of(const Package& package) {
  std::vector<Backend> backends;
  if (package.backend.known()) backends.push_back(package.backend.value);
  for (const Variant& variant : package.variants)
    if (variant.backend.known()) add_once(backends, variant.backend.value);
  return backends;
}

bool is_fully_read(const Package& package) {
  return std::ranges::all_of(package.libraries, [](const Library& library) {
    return library.role != Role::primary || library.damage.empty();
  });
}

const Package* Build::package(std::string_view name) const {
  if (name.empty()) return nullptr;  // as the parent of most packages is
  const auto found = std::ranges::find(packages, name, &Package::name);
  return found == packages.end() ? nullptr : &*found;
}

const Distribution* Build::distribution(std::string_view name) const {
  const auto found = std::ranges::find(distributions, name, &Distribution::name);
  return found == distributions.end() ? nullptr : &*found;
}

Installer Build::installer_of(const Package& package) const {
  const Distribution* found = distribution(package.installed_as());
  return found ? found->installer : python.installer;
}

bool Build::image_sets(std::string_view variable) const {
  return image && (image->variables.contains(variable) || variables.contains(variable));
}

bool is_for_other_release(std::string_view path, const Package& parent) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (!contains(name, parent.name)) return false;
  const std::string own = parent.name + replace_all(Version(parent.version).head(2), ".", "");
  return !parent.version.empty() && matches(strf("*[-_]{}[0-9][0-9]*", parent.name), name) &&
         !matches(strf("*{}[!0-9]*", own), name);
}

const Distribution* Build::distribution_of(const Package& package) const {
  if (!profile_of(package.framework).is_native || !package.requirements.empty())
    return distribution(package.installed_as());
  // PyPI's package of the same name is only a client.
  const Distribution* own = distribution(normalize_name(to_string(package.framework)));
  return own && own->installer == Installer::conda ? own : nullptr;
}

CacheUse cache_use_of(const Build& build, int usual) {
  const Serving& serving = build.serving;
  int context = build.model->own_context ? build.model->own_context : serving.context;
  if (context < 0) context = build.model->trained_context;
  if (context <= 0)
    context = build.model->trained_context ? std::min(usual, build.model->trained_context) : usual;
  constexpr int kMostTokens = 1 << 24;
  constexpr int kMostSequences = 256;
  return {std::min(context, kMostTokens), std::clamp(serving.sequences, 1, kMostSequences),
          serving.key_type, serving.value_type, !serving.experts_on_cpu};
}

void adopt(Package& package, const Variant& variant) {
  package.backend = variant.backend;
  package.runtime_version = variant.runtime_version;
  package.through = variant.name;
  if (variant.demands == Demands()) return;
  const std::optional<Switch> off = package.demands.off;
  package.demands = variant.demands;
  if (off) package.demands.off = off;
}

bool is_application_variable(std::string_view name) {
  return one_of(
      name,
      {"OLLAMA_LLM_LIBRARY", "OLLAMA_VULKAN", "OLLAMA_IGPU_ENABLE", "OLLAMA_CONTEXT_LENGTH",
       "OLLAMA_NUM_PARALLEL", "OLLAMA_KV_CACHE_TYPE", "OLLAMA_FLASH_ATTENTION", "GGML_BACKEND_PATH",
       "LLAMA_ARG_N_GPU_LAYERS", "LLAMA_ARG_DEVICE", "LLAMA_ARG_CTX_SIZE", "LLAMA_ARG_CACHE_TYPE_K",
       "LLAMA_ARG_CACHE_TYPE_V", "VLLM_TARGET_DEVICE", "VK_DRIVER_FILES", "VK_ICD_FILENAMES",
       "VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"});
}

bool is_loader_variable(std::string_view name) {
  return one_of(name, {"LD_LIBRARY_PATH",
                       "LD_PRELOAD",
                       "LD_BIND_NOW",
                       "PYTHONPATH",
                       "PYTHONNOUSERSITE",
                       "TORCH_USE_RTLD_GLOBAL",
                       "BNB_CUDA_VERSION",
                       "BNB_ROCM_VERSION",
                       "CUDA_HOME",
                       "CUDA_PATH",
                       "ROCM_PATH",
                       "LLAMA_CPP_LIB_PATH",
                       "ROCBLAS_TENSILE_LIBPATH",
                       "HIPBLASLT_TENSILE_LIBPATH",
                       "ROCM_KPACK_PATH",
                       "ROCM_KPACK_PATH_PREFIX",
                       "ROCM_KPACK_DISABLE",
                       "GLIBC_TUNABLES",
                       "CT2_CUDA_ALLOCATOR",
                       "ZE_ENABLE_ALT_DRIVERS",
                       "OCL_ICD_VENDORS",
                       "OCL_ICD_FILENAMES",
                       "OPENCL_VENDOR_PATH"}) ||
         is_application_variable(name);
}

std::optional<Requirement> requirement_on(const Package& package, std::string_view name) {
  for (const std::string& line : package.requirements)
    if (auto requirement = parse_requirement(line); requirement && requirement->name == name)
      return requirement;
  return std::nullopt;
}

}  // namespace gpuwhy
