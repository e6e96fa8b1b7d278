// What is particular to each piece of software. Its reader, in gather/software, has the rest.
#pragma once

#include "base/enum_names.h"
#include "base/text.h"

namespace gpuwhy {

enum class Framework {
  other,    ///< known only by its rows in the catalog
  generic,  ///< a distribution with GPU code that no reader knows
  file,     ///< a library or program that was named on its own
  torch,
  torch_companion,
  torch_extension,
  triton,
  bitsandbytes,
  onnxruntime,
  ctranslate2,
  faster_whisper,
  jax,
  tensorflow,
  cupy,
  llama_cpp,
  vllm,
  ollama,
  whisper_cpp,
  koboldcpp,
  lm_studio,
  comfyui,
  openvino,
};
GPUWHY_ENUM_NAMES(Framework, "other", "generic", "file", "torch", "torch-companion",
                  "torch-extension", "triton", "bitsandbytes", "onnxruntime", "ctranslate2",
                  "faster-whisper", "jax", "tensorflow", "cupy", "llama.cpp", "vllm", "ollama",
                  "whisper.cpp", "koboldcpp", "lm-studio", "ComfyUI", "openvino")

/// How a package depends on the build of the one that it runs on.
enum class Tie {
  none,
  released_with,     ///< each of its releases goes with one of the other's
  compiled_against,  ///< it uses the other's C++ interface
  runtime_version,   ///< it ships a library per CUDA and ROCm version, and takes the other's
};

/// What other packages link against.
struct Interface {
  bool (*has_library)(std::string_view soname) = nullptr;
  bool (*has_symbol)(const std::string& symbol) = nullptr;
};

/// A compiler of kernels, which ships none.
struct KernelCompiler {
  std::string_view title;
  int oldest_sm = 0;
  std::string_view feature;  ///< what needs it
};

/// How it gets NVIDIA's wheels in the right versions.
struct CudaWheels {
  bool declared = false;     ///< its own requirements may name them
  std::string_view extras;   ///< or these do; {} is CUDA's major version
  std::string_view since;    ///< the first release with those extras
  bool finds_them = true;    ///< with no help from LD_LIBRARY_PATH
  bool any_cudnn = false;    ///< those extras may bring the newest cuDNN
  std::string_view done_by;  ///< a package whose own wheels serve it, in place of the extras
  /// The major version of the cuDNN that a release from pip brings; 0 if it brings no wheels.
  int (*cudnn_brought)(const std::string& version) = nullptr;
};

struct Publishing {
  Strings builds;              ///< patterns for its distributions, which all write the same files
  Strings unrelated;           ///< patterns for those that only look like such
  Strings parts;               ///< patterns for further distributions that make it up
  Strings companions;          ///< released with it, and from the same index
  Strings split_companions;    ///< those that AMD's index splits by GPU
  std::string leftover;        ///< a pattern for dependencies that differ by back end
  std::string brings;          ///< a package of the catalog that has to be planned with it
  std::string alias;           ///< a further name that asks for it
  std::string placeholder;     ///< a name on PyPI that people mistake for it
  std::string brought;         ///< a name that is real only on its own indexes
  std::string index_name;      ///< what its own indexes are called, and their addresses contain
  std::string usual_build;     ///< its distribution, where none has its own name
  std::string conda_name;      ///< where conda-forge's differs
  std::string conda_build;     ///< the conda package that differs by back end, if another
  bool conda_variants = true;  ///< conda-forge's builds are named *cuda* and *cpu*
  bool tags_versions = false;  ///< its versions end in +cu128 and the like
  bool chosen_by_extras = false;  ///< one distribution, whose extras choose the back end
  bool gpu_on_windows = true;     ///< if not, it takes WSL2
  bool configurable = false;      ///< `configure` knows its source build
};

/// When a package goes on from one of its variants to the next.
enum class Fallback {
  never,
  if_not_started,  ///< one that starts, and has no code for the GPU, crashes
  always,          ///< it tries each on each GPU, and uses the GPUs that work
};

/// How it puts a model on GPUs.
struct ModelRunner {
  bool splits_layers = false;   ///< what does not fit runs on the CPU; otherwise it fails
  bool is_last_resort = false;  ///< any other package is taken to run the model
  int spare_mebibytes = 0;      ///< that it leaves on each GPU
  int percent = 100;            ///< of a GPU that it takes at most
  bool whole_context = false;   ///< it makes room for all that the model was trained for
  std::string_view context_variable;
  std::string_view context_option;
  std::string_view smaller_cache;  ///< how to ask for `smaller_cache_type`
  std::string_view smaller_cache_type = "q8_0";
  std::string_view experts_on_cpu;
  std::string_view more_gpus;  ///< where it takes one by default; {} is their number
};

struct Profile {
  Framework framework = Framework::other;
  std::string runs_on;  ///< the name of a package
  Tie tie = Tie::none;
  Interface interface;

  bool recognised = true;        ///< if not, nobody may expect it to use this GPU
  bool helper = false;           ///< others do without it, so its faults are warnings
  bool has_own_kernels = false;  ///< finding none means that they were not read
  bool uses_miopen = false;
  bool probes_in_turn = false;  ///< it logs each driver and GPU that it passes over
  bool is_native = false;       ///< a program, which pip does not install
  bool ships_ptx = false;       ///< by design, so that no other build has machine code
  bool has_vulkan_build = false;
  bool takes_gpu_at_start = false;
  Fallback fallback = Fallback::never;
  std::optional<ModelRunner> runner;
  std::string_view for_cuda;  ///< how to get that build, where no installer has it; likewise
  std::string_view for_rocm;
  std::string_view for_intel;     ///< empty where none is known, or the catalog has it
  std::string_view oldest_intel;  ///< the first graphics block that its makers support
  bool needs_level_zero = false;  ///< other SYCL software can do with OpenCL
  std::optional<KernelCompiler> compiler;
  std::string device_package;         ///< of a ROCm build that is split by GPU: name, then target
  std::string compares_masks_from;    ///< the release that began to test HIP's mask against ROCr's
  std::string no_rocm_provider_from;  ///< the release that dropped it

  CudaWheels cuda_wheels;
  Publishing publishing;

  bool is_application() const { return is_native || framework == Framework::comfyui; }
};

const std::vector<Profile>& all_profiles();
const Profile& profile_of(Framework framework);

/// By a package's name, as it is imported. That of Framework::other if there is none.
const Profile& profile_named(std::string_view name);

/// Whether a name fits one of the patterns.
bool matches_any(const Strings& patterns, std::string_view name);

/// A DLL of the Visual C++ Redistributable.
bool is_msvc_runtime(std::string_view name);

/// True for the libraries that come with torch, and not for an extension's own libtorchcodec.
bool is_torch_library(std::string_view soname);

}  // namespace gpuwhy
