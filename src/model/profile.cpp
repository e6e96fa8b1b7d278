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
          .device_package = kTorchDevicePackage,
          .compares_masks_from = "2.7",
          .cuda_wheels = {.declared = true, .cudnn_brought = cudnn_of_torch},
          .publishing = {
              .companions = {"torchvision", "torchaudio"},
              .split_companions = {"torchvision"},
              .dependents = words("accelerate bitsandbytes deepspeed flash-attn kornia lightning "
                                  "open-clip-torch openai-whisper peft pytorch-lightning "
                                  "sentence-transformers timm torchmetrics trl ultralytics "
                                  "xformers"),
              .leftover = "*triton*",
              .placeholder = "pytorch",
              .brought = "rocm",
              .index_name = "pytorch",
              .conda_name = "pytorch",
              .tags_versions = true,
              .on_windows = true,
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
                     .on_windows = true,
                     .configurable = true}};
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
       .publishing = {.brings = "ctranslate2", .overwrites = "onnxruntime"}},
      {.framework = Framework::jax,
       .cuda_wheels = {.extras = "[cuda{}]", .any_cudnn = true},
       .publishing = {.parts = {"jaxlib", "jax-cuda*", "jax-rocm*"},
                      .alias = "jaxlib",
                      .conda_build = "jaxlib",
                      .chosen_by_extras = true}},
      {.framework = Framework::tensorflow,
       .cuda_wheels = {.extras = "[and-cuda]", .since = "2.14", .any_cudnn = true}},
      // torch pins the same NVIDIA wheels as CuPy's extra does, and CuPy does well with torch's.
      {.framework = Framework::cupy,
       .cuda_wheels = {.extras = "[ctk]", .since = "14", .done_by = "torch"},
       .publishing = {.builds = {"cupy", "cupy-cuda*", "cupy-rocm*"},
                      .parts = {"cupy-cuda*", "cupy-rocm*"},
                      .usual_build = "cupy-cuda12x",
                      .conda_variants = false}},
      {.framework = Framework::llama_cpp},
      // It pins its torch, which has to be of the same CUDA version.
      {.framework = Framework::vllm, .publishing = {.brings = "torch"}},
      {.framework = Framework::ollama, .probes_in_turn = true},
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

bool is_torch_library(std::string_view soname) {
  return starts_with_any(soname, {"libtorch.", "libtorch_", "libc10"});
}

}  // namespace gpuwhy
