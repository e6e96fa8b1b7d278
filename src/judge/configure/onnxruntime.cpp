// ONNX Runtime. What each version needs and reads follows its cmake/ folder and build.py.
#include "base/path.h"
#include "base/version.h"
#include "judge/configure/choose.h"
#include "judge/configure/configure.h"

namespace gpuwhy {
namespace {

constexpr const char* kOldest = "1.19";
constexpr const char* kNewest = "1.30";

bool has_rocm_provider(const Version& ort) { return ort < Version("1.23"); }

/// The first of the variables that is set, with its value.
Result<std::pair<std::optional<bool>, std::string>> first_flag(
    const ConfigureInputs& inputs, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    GPUWHY_TRY(value, inputs.flag(name));
    if (value) return std::pair(value, std::string(name));
  }
  return std::pair(std::optional<bool>(), std::string());
}

/// Strongest first: the flags, FORCE=disable, a backend's own variable, DISABLE_GPU, FORCE.
Result<Wish> wish_of(const ConfigureInputs& inputs, const Version& ort, Configuration& out) {
  GPUWHY_TRY(flagged, wish_from_flags(inputs));
  if (flagged) return *flagged;
  GPUWHY_TRY(mode, ali_mode(inputs));
  if (mode == AliMode::disable)
    return Wish{.backend = Backend::cpu, .source = "ALIBUILD_O2_FORCE_GPU"};
  GPUWHY_TRY(cuda, first_flag(inputs, {"ALIBUILD_ENABLE_CUDA", "ORT_CUDA_BUILD",
                                       "ALIBUILD_O2_FORCE_GPU_CUDA"}));
  GPUWHY_TRY(rocm,
             first_flag(inputs, {"ALIBUILD_ENABLE_HIP",
                                 has_rocm_provider(ort) ? "ORT_ROCM_BUILD" : "ORT_MIGRAPHX_BUILD",
                                 "ORT_ROCM_BUILD", "ALIBUILD_O2_FORCE_GPU_HIP"}));
  GPUWHY_TRY(disabled, inputs.flag("DISABLE_GPU"));
  // Asking for a provider asks for the backend that it needs.
  if (!cuda.first && inputs.flag("ORT_TENSORRT_BUILD").value_or(false) == true)
    cuda = {true, "ORT_TENSORRT_BUILD"};
  if (!rocm.first && inputs.flag("ORT_MIGRAPHX_BUILD").value_or(false) == true)
    rocm = {true, "ORT_MIGRAPHX_BUILD"};
  if (!has_rocm_provider(ort) && !rocm.first &&
      inputs.flag("ALIBUILD_O2_FORCE_GPU_MIGRAPHX").value_or(true) == false)
    rocm = {false, "ALIBUILD_O2_FORCE_GPU_MIGRAPHX"};
  // gpu-system's overrides say what the machine has, which may well be both.
  if (rocm.first == true && contains(cuda.second, "FORCE_GPU")) cuda = {};
  if (cuda.first == true && contains(rocm.second, "FORCE_GPU")) rocm = {};
  if (cuda.first == true && rocm.first == true) return both_backends(cuda.second, rocm.second, out);
  if (cuda.first == true) return Wish{.backend = Backend::cuda, .source = cuda.second};
  if (rocm.first == true) return Wish{.backend = Backend::rocm, .source = rocm.second};
  if (disabled == true) return Wish{.backend = Backend::cpu, .source = "DISABLE_GPU"};
  if (mode == AliMode::manual || mode == AliMode::on_the_fly)
    return Wish{.backend = Backend::cpu, .source = "ALIBUILD_O2_FORCE_GPU"};
  Wish wish{.any_gpu = mode == AliMode::force,
            .source = mode == AliMode::force ? "ALIBUILD_O2_FORCE_GPU" : ""};
  if (cuda.first) wish.refused[Backend::cuda] = cuda.second;
  if (rocm.first) wish.refused[Backend::rocm] = rocm.second;
  return wish;
}

Strings migraphx_problems(const Version& ort, const Toolkit& toolkit) {
  const Part* migraphx = toolkit.part("MIGraphX");
  if (!migraphx) return {"it lacks MIGraphX"};
  if (ort >= Version("1.24") && !has(migraphx->traits, "fp4x2"))
    return {"its MIGraphX lacks the fp4x2 type, which came with ROCm 7.1"};
  if (ort >= Version("1.23") && !has(migraphx->traits, "bf16"))
    return {"its MIGraphX lacks the bf16 type, which came with ROCm 6.4"};
  return {};
}

Strings tensorrt_problems(const Version& ort, const Toolkit& toolkit) {
  const Part* tensorrt = toolkit.part("TensorRT");
  if (!tensorrt) return {"it lacks TensorRT"};
  if (ort >= Version("1.23")) return {};
  if (Version(tensorrt->version) >= Version("10.11"))
    return {strf("ONNX Runtime before 1.23 cannot read the version header of TensorRT {}",
                 tensorrt->version)};
  return toolkit.part("TensorRT plugins") ? Strings()
                                          : Strings{"it lacks TensorRT's plug-in library"};
}

Needs rocm_needs(const Version& ort) {
  Needs needs{Backend::rocm,
              "6.0",
              {"HIP compiler", "HIP"},
              {"ALIBUILD_O2_OVERRIDE_HIP_ARCHS", "ALIBUILD_O2_FORCE_GPU_HIP_ARCH", "HIPARCHS"},
              "gfx906;gfx908"};
  if (!has_rocm_provider(ort)) {
    needs.turns_on = {"onnxruntime_USE_MIGRAPHX=ON, which needs MIGraphX too"};
    needs.other_problems = [=](const Toolkit& toolkit) { return migraphx_problems(ort, toolkit); };
    return needs;
  }
  append(
      needs.parts,
      words("hipify-perl hiprand MIOpen hipfft rocm_smi rocblas rccl roctracer hipcub hipsparse"));
  needs.turns_on = {"onnxruntime_USE_ROCM=ON"};
  if (ort >= Version("1.20")) needs.parts.emplace_back("hipblas");
  needs.parts.emplace_back(ort >= Version("1.21") ? "rocm_version.h" : "version file");
  needs.other_problems = [](const Toolkit& toolkit) {
    const Part* file = toolkit.part("version file");
    return file && !contains(file->version, "-")
               ? Strings{strf("ONNX Runtime before 1.23 cannot read {}, which has no -build number",
                              file->path)}
               : Strings();
  };
  return needs;
}

/// TensorRT beside CUDA, or MIGraphX beside ROCm: on if it can be built, unless a variable decides.
Result<bool> wants_extra(const ConfigureInputs& inputs, const std::string& name,
                         const Candidate& chosen, Backend backend, const Version& ort,
                         Configuration& out) {
  GPUWHY_TRY(asked, first_flag(inputs, {strf("ORT_{}_BUILD", upper(name)).c_str(),
                                        ("ALIBUILD_O2_FORCE_GPU_" + upper(name)).c_str()}));
  const bool required = backend == Backend::rocm && !has_rocm_provider(ort);
  if (chosen.backend != backend) {
    const bool overruled = !inputs.backend.empty() || ali_mode(inputs) == AliMode::disable;
    if (asked.first == true && asked.second.starts_with("ORT_") && !overruled && !out.failed())
      out.findings.push_back(cannot_build(
          name, {.backend = backend, .missing = {strf("it needs the {} backend", title(backend))}},
          asked.second));
    return false;
  }
  if (asked.first == false && !required) {
    out.decisions.push_back({name + ": off", asked.second});
    return false;
  }
  Candidate extra{backend, chosen.toolkit};
  extra.missing =
      (backend == Backend::cuda ? tensorrt_problems : migraphx_problems)(ort, *chosen.toolkit);
  if (!extra.usable())
    out.findings.push_back(cannot_build(name, extra, asked.first == true ? asked.second : ""));
  return extra.usable();
}

void add_cuda(const ConfigureInputs& inputs, const Candidate& chosen, bool tensorrt,
              Configuration& out) {
  const Toolkit& toolkit = *chosen.toolkit;
  const std::string& cudnn = toolkit.part("cuDNN")->prefix;
  add_cmake_language(inputs, chosen, out);
  out.cmake["onnxruntime_CUDA_HOME"] = toolkit.path;
  out.cmake["onnxruntime_CUDNN_HOME"] = cudnn;
  append(out.build_arguments,
         Strings{"--use_cuda", "--cuda_home", toolkit.path, "--cudnn_home", cudnn});
  if (!tensorrt) return;
  // Without the installed parser, the build downloads one.
  const bool parser = toolkit.part("TensorRT parser") != nullptr;
  out.cmake["onnxruntime_TENSORRT_HOME"] = toolkit.part("TensorRT")->prefix;
  out.cmake["onnxruntime_USE_TENSORRT_BUILTIN_PARSER"] = parser ? "ON" : "OFF";
  append(out.build_arguments,
         Strings{"--use_tensorrt", "--tensorrt_home", toolkit.part("TensorRT")->prefix,
                 parser ? "--use_tensorrt_builtin_parser" : "--use_tensorrt_oss_parser"});
}

void add_rocm(const ConfigureInputs& inputs, const Candidate& chosen, bool provider, bool migraphx,
              Configuration& out) {
  const Toolkit& toolkit = *chosen.toolkit;
  add_cmake_language(inputs, chosen, out);
  if (provider) {
    out.cmake["onnxruntime_ROCM_HOME"] = toolkit.path;
    append(out.build_arguments, Strings{"--use_rocm", "--rocm_home", toolkit.path});
  }
  if (!migraphx) return;
  const Part& part = *toolkit.part("MIGraphX");
  out.cmake["onnxruntime_MIGRAPHX_HOME"] = part.prefix;
  append(out.build_arguments, Strings{"--use_migraphx", "--migraphx_home", part.prefix});
  if (contains(part.path, "/lib/migraphx/include/"))
    out.cmake["CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES"] = parent_of(parent_of(part.path));
}

void check_opsets(const ConfigureInputs& inputs, const Version& ort, Configuration& out) {
  constexpr int kOldestOpset = 7;
  const int runtime = inputs.catalog.newest_opset("onnxruntime", ort.head(2));
  const int exporter =
      inputs.tf2onnx.empty() ? 0 : inputs.catalog.newest_opset("tf2onnx", inputs.tf2onnx);
  const auto warn = [&](std::string message, int newest) {
    out.findings.push_back(
        {.code = Code::opset_out_of_range,
         .severity = Severity::warning,
         .message = std::move(message),
         .remedy = steps(strf("Export with an opset from {} to {}.", kOldestOpset, newest))});
  };
  const int opset = inputs.opset.value_or(kOldestOpset);
  if (opset < kOldestOpset || opset > runtime)
    warn(strf("ONNX Runtime {} does not read opset {}", ort.head(2), opset), runtime);
  else if (exporter > 0 && opset > exporter)
    warn(strf("tf2onnx {} does not write opset {}", inputs.tf2onnx, opset), exporter);
  else if (exporter > runtime && !inputs.opset)
    warn(strf("tf2onnx {} can write opset {}, which ONNX Runtime {} does not read", inputs.tf2onnx,
              exporter, ort.head(2)),
         runtime);
  if (!inputs.tf2onnx.empty() && exporter == 0)
    out.findings.push_back(
        {.code = Code::not_checked,
         .severity = Severity::note,
         .message = strf("gpuwhy does not know which opsets tf2onnx {} writes", inputs.tf2onnx)});
}

}  // namespace

Result<void> configure_onnxruntime(const ConfigureInputs& inputs, Configuration& out) {
  Version ort(Version(inputs.version.empty() ? kNewest : inputs.version).head(2));
  if (ort < Version(kOldest))
    return fail("ONNX Runtime {} is older than {}, the oldest whose options are known",
                inputs.version, kOldest);
  if (inputs.version.empty() || ort > Version(kNewest)) {
    out.decisions.push_back(
        {strf("options: those of {}, the newest known", kNewest),
         inputs.version.empty() ? "no version was given" : inputs.version + " is newer"});
    ort = Version(kNewest);
  }
  Needs cuda{Backend::cuda,
             "12.0",
             words("nvcc cudart cuBLAS cuBLASLt cuRAND cuFFT cuSPARSE CUB Thrust cuDNN"),
             {"ALIBUILD_O2_OVERRIDE_CUDA_ARCHS", "ALIBUILD_O2_FORCE_GPU_CUDA_ARCH", "CUDAARCHS"},
             "86"};
  cuda.turns_on = {"onnxruntime_USE_CUDA=ON"};
  if (ort >= Version("1.30")) cuda.parts.emplace_back("libcuda");
  GPUWHY_TRY(wish, wish_of(inputs, ort, out));
  if (inputs.flag("ORT_TENSORRT_BUILD").value_or(false) == true)
    cuda.other_problems = [&](const Toolkit& toolkit) { return tensorrt_problems(ort, toolkit); };
  GPUWHY_TRY(chosen, choose_backend(inputs, wish, cuda, rocm_needs(ort), out));
  GPUWHY_TRY(tensorrt, wants_extra(inputs, "TensorRT", chosen, Backend::cuda, ort, out));
  GPUWHY_TRY(migraphx, wants_extra(inputs, "MIGraphX", chosen, Backend::rocm, ort, out));
  const bool provider = chosen.backend == Backend::rocm && has_rocm_provider(ort);

  for (const auto& [name, on] : {std::pair("CUDA", chosen.backend == Backend::cuda),
                                 {"TENSORRT", tensorrt},
                                 {"ROCM", provider},
                                 {"MIGRAPHX", migraphx}}) {
    out.exports[strf("ORT_{}_BUILD", name)] = on ? "1" : "0";
    if (std::string_view(name) != "ROCM" || has_rocm_provider(ort))
      out.cmake[strf("onnxruntime_USE_{}", name)] = on ? "ON" : "OFF";
  }
  if (chosen.backend == Backend::cuda) add_cuda(inputs, chosen, tensorrt, out);
  if (chosen.backend == Backend::rocm) add_rocm(inputs, chosen, provider, migraphx, out);
  for (const auto& [name, value] : out.cmake)
    if (name.starts_with("CMAKE_"))
      append(out.build_arguments, Strings{"--cmake_extra_defines", strf("{}={}", name, value)});
  if (chosen.backend == Backend::cuda && ort < Version("1.24") &&
      Version(chosen.toolkit->version.value) >= Version("13"))
    out.findings.push_back(
        {.code = Code::build_toolchain_mismatch,
         .severity = Severity::warning,
         .message = strf("ONNX Runtime {} predates the changes that let it build with CUDA 13",
                         ort.head(2)),
         .evidence = {{"the toolkit is CUDA " + chosen.toolkit->version.value,
                       chosen.toolkit->path}},
         .remedy = steps("Build 1.24 or later, or point CUDA_HOME at CUDA 12.")});
  check_opsets(inputs, inputs.version.empty() ? ort : Version(inputs.version), out);
  return {};
}

}  // namespace gpuwhy
