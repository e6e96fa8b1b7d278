#include "model/profile.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

bool is_torch_symbol(const std::string& symbol) {
  if (starts_with_any(symbol, {"aoti_torch_", "torch_", "THP"})) return true;
  return std::ranges::any_of(
      Strings{"3c10", "2at", "5torch", "6caffe2", "8pybind116detail11type_casterIN2at"},
      [&](const std::string& space) {
        return matches("_Z*N" + space + "*", symbol) || matches("_ZNK" + space + "*", symbol);
      });
}

int cudnn_of_torch(const std::string& version) {
  if (Version(version) < Version("2.1")) return 0;
  return Version(version) < Version("2.4") ? 8 : 9;
}

constexpr const char* kTorchDevicePackage = "amd-{}-device-{}";

Profile torch_profile() {
  return {.framework = Framework::torch,
          .interface = {is_torch_library, is_torch_symbol},
          .has_own_kernels = true,
          .uses_miopen = true,
          .runner = ModelRunner{.is_last_resort = true,
                                .spare_mebibytes = 512,
                                .more_gpus = "device_map=\"auto\", over {} GPUs"},
          .oldest_intel = "12.55",
          .needs_level_zero = true,
          .device_package = kTorchDevicePackage,
          .compares_masks_from = "2.7",
          .cuda_wheels = {.declared = true, .cudnn_brought = cudnn_of_torch},
          .publishing = {.companions = {"torchvision", "torchaudio"},
                         .split_companions = {"torchvision"},
                         .leftover = "*triton*",
                         .placeholder = "pytorch",
                         .brought = "rocm",
                         .index_name = "pytorch",
                         .conda_name = "pytorch",
                         .tags_versions = true,
                         .configurable = true}};
}

Profile onnxruntime_profile() {
  return {
      .framework = Framework::onnxruntime,
      .no_rocm_provider_from = "1.23",
      .cuda_wheels = {.extras = "[cuda,cudnn]",
                      .since = "1.21",
                      .finds_them = false,
                      .any_cudnn = true},
      .publishing = {.builds = {"onnxruntime*"},
                     .unrelated = {"onnxruntime-ext*", "onnxruntime-genai*", "onnxruntime-tools*"},
                     .conda_name = "onnxruntime",
                     .configurable = true}};
}

Profile llama_cpp_profile() {
  return {
      .framework = Framework::llama_cpp,
      .is_native = true,
      .has_vulkan_build = true,
      .takes_gpu_at_start = true,
      .fallback = Fallback::if_not_started,
      .runner = ModelRunner{.splits_layers = true,
                            .spare_mebibytes = 1024,
                            .context_option = "-c",
                            .smaller_cache = "-ctk q8_0 -ctv q8_0",
                            .experts_on_cpu = "--cpu-moe"},
      .for_cuda = "To compile one, 'gpuwhy configure llama.cpp' gives the settings.",
      .for_rocm = "To compile one, 'gpuwhy configure llama.cpp' gives the settings.",
      .for_intel = "Use one of its Vulkan or SYCL releases, or compile it with -DGGML_VULKAN=ON."};
}

Profile ollama_profile() {
  return {.framework = Framework::ollama,
          .probes_in_turn = true,
          .is_native = true,
          .ships_ptx = true,
          .has_vulkan_build = true,
          .fallback = Fallback::always,
          .runner = ModelRunner{.splits_layers = true,
                                .spare_mebibytes = 457,
                                .context_variable = "OLLAMA_CONTEXT_LENGTH",
                                .smaller_cache =
                                    "OLLAMA_FLASH_ATTENTION=1 and OLLAMA_KV_CACHE_TYPE=q8_0"},
          .for_cuda =
              "Its own release, from https://ollama.com/download, has both CUDA 12 and CUDA 13.",
          .for_rocm =
              "That is a second archive, ollama-linux-amd64-rocm, of the same release from "
              "https://ollama.com/download. In Docker, use the image ollama/ollama:rocm.",
          .for_intel =
              "Its own release, from https://ollama.com/download, reaches them through Vulkan."};
}

}  // namespace

const std::vector<Profile>& all_profiles() {
  static const std::vector<Profile> profiles{
      {.framework = Framework::other},
      {.framework = Framework::generic, .recognised = false},
      {.framework = Framework::file},
      torch_profile(),
      {.framework = Framework::torch_companion,
       .runs_on = "torch",
       .tie = Tie::released_with,
       .device_package = kTorchDevicePackage},
      {.framework = Framework::torch_extension,
       .runs_on = "torch",
       .tie = Tie::compiled_against,
       .recognised = false,
       .device_package = kTorchDevicePackage},
      {.framework = Framework::triton,
       .runs_on = "torch",
       .helper = true,
       .compiler = KernelCompiler{"Triton", 70, "torch.compile"}},
      {.framework = Framework::bitsandbytes, .runs_on = "torch", .tie = Tie::runtime_version},
      onnxruntime_profile(),
      {.framework = Framework::ctranslate2, .cuda_wheels = {.finds_them = false}},
      {.framework = Framework::faster_whisper,
       .runs_on = "ctranslate2",
       .publishing = {.brings = "ctranslate2"}},
      {.framework = Framework::jax,
       .cuda_wheels = {.extras = "[cuda{}]", .any_cudnn = true},
       .publishing = {.parts = {"jaxlib", "jax-cuda*", "jax-rocm*"},
                      .alias = "jaxlib",
                      .conda_build = "jaxlib",
                      .chosen_by_extras = true,
                      .gpu_on_windows = false}},
      {.framework = Framework::tensorflow,
       .cuda_wheels = {.extras = "[and-cuda]", .since = "2.14", .any_cudnn = true},
       .publishing = {.gpu_on_windows = false}},
      // torch pins the same NVIDIA wheels as CuPy's extra does, and CuPy does well with torch's.
      {.framework = Framework::cupy,
       .cuda_wheels = {.extras = "[ctk]", .since = "14", .done_by = "torch"},
       .publishing = {.builds = {"cupy", "cupy-cuda*", "cupy-rocm*"},
                      .parts = {"cupy-cuda*", "cupy-rocm*"},
                      .usual_build = "cupy-cuda12x",
                      .conda_variants = false}},
      llama_cpp_profile(),
      // It pins its torch, which has to be of the same CUDA version.
      {.framework = Framework::vllm,
       .takes_gpu_at_start = true,
       .runner = ModelRunner{.spare_mebibytes = 1024,
                             .percent = 92,
                             .whole_context = true,
                             .context_option = "--max-model-len",
                             .smaller_cache = "--kv-cache-dtype fp8",
                             .smaller_cache_type = "fp8",
                             .more_gpus = "--tensor-parallel-size {}"},
       .publishing = {.brings = "torch", .gpu_on_windows = false}},
      ollama_profile(),
      {.framework = Framework::whisper_cpp,
       .is_native = true,
       .has_vulkan_build = true,
       .takes_gpu_at_start = true,
       .fallback = Fallback::if_not_started,
       .for_cuda = "Compile it with -DGGML_CUDA=ON.",
       .for_rocm = "Compile it with -DGGML_HIP=ON.",
       .for_intel = "Compile it with -DGGML_VULKAN=ON."},
      {.framework = Framework::koboldcpp,
       .is_native = true,
       .has_vulkan_build = true,
       .takes_gpu_at_start = true,
       .fallback = Fallback::always,
       .runner =
           ModelRunner{
               .splits_layers = true, .spare_mebibytes = 1024, .context_option = "--contextsize"},
       .for_cuda = "Use the release that is not named nocuda, or compile it with LLAMA_CUBLAS=1.",
       .for_rocm = "Use its Vulkan back end, or compile it with LLAMA_HIPBLAS=1.",
       .for_intel = "Use its Vulkan back end, with --usevulkan."},
      {.framework = Framework::lm_studio,
       .is_native = true,
       .has_vulkan_build = true,
       .fallback = Fallback::always,
       .runner = ModelRunner{.splits_layers = true, .spare_mebibytes = 1024},
       .for_cuda = "Choose a CUDA runtime in its settings.",
       .for_rocm = "Choose a ROCm or Vulkan runtime in its settings.",
       .for_intel = "Choose a Vulkan runtime in its settings."},
      {.framework = Framework::comfyui,
       .runs_on = "torch",
       .takes_gpu_at_start = true,
       .publishing = {.brings = "torch"}},
      {.framework = Framework::openvino,
       .for_intel = "Its wheel on PyPI has the plug-in for GPUs."},
  };
  return profiles;
}

const Profile& profile_of(Framework framework) {
  return all_profiles().at(static_cast<size_t>(framework));
}

const Profile& profile_named(std::string_view name) {
  for (const Profile& profile : all_profiles())
    if (profile.tie == Tie::released_with &&
        has(profile_of(parse_enum<Framework>(profile.runs_on).value_or(Framework::other))
                .publishing.companions,
            name))
      return profile;
  return profile_of(parse_enum<Framework>(name).value_or(Framework::other));
}

bool matches_any(const Strings& patterns, std::string_view name) {
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return matches(pattern, name); });
}

bool is_msvc_runtime(std::string_view name) {
  return matches_any({"msvcp140.dll", "msvcp140_*.dll", "vcruntime140.dll", "vcruntime140_*.dll",
                      "concrt140.dll", "vcomp140.dll"},
                     lower(name));
}

bool is_torch_library(std::string_view soname) {
  return starts_with_any(soname, {"libtorch.", "libtorch_", "libc10"}) ||
         (soname.ends_with(".dll") && starts_with_any(soname, {"torch.", "torch_", "c10"}));
}

}  // namespace gpuwhy
