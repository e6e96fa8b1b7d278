// PyTorch and its extensions, whose builds are driven by environment variables.
#include "base/path.h"
#include "base/version.h"
#include "judge/configure/choose.h"
#include "judge/configure/configure.h"

namespace gpuwhy {
namespace {

void add_variables(const Candidate& chosen, Configuration& out) {
  const bool cuda = chosen.backend == Backend::cuda;
  if (chosen.backend == Backend::cpu) return;
  out.env[cuda ? "CUDA_HOME" : "ROCM_PATH"] = chosen.toolkit->path;
  out.env[cuda ? "TORCH_CUDA_ARCH_LIST" : "PYTORCH_ROCM_ARCH"] = for_torch(chosen.targets.targets);
}

/// What the installed torch serves and this toolkit can still compile.
std::string archs_of_torch(const ConfigureInputs& inputs, const Package& torch) {
  Strings names;
  const auto toolkit = std::ranges::find(inputs.toolkits, torch.backend.value, &Toolkit::backend);
  for (const Arch& arch :
       common_archs(baseline(torch.libraries, vendor_of(torch.backend.value)), CodeKind::native))
    if (toolkit == inputs.toolkits.end() || cannot_compile(inputs.catalog, *toolkit, arch).empty())
      names.push_back(to_string(arch));
  return join(names, ";");
}

}  // namespace

Result<void> configure_pytorch(const ConfigureInputs& inputs, Configuration& out) {
  const bool recent = inputs.version.empty() || Version(inputs.version) >= Version("2.14");
  Needs cuda{Backend::cuda,
             recent ? "12.6" : "12.0",
             words("nvcc cudart cuBLAS cuBLASLt cuRAND cuFFT cuSPARSE cuSOLVER NVRTC CUB Thrust"),
             {"TORCH_CUDA_ARCH_LIST"}};
  Needs rocm{Backend::rocm,
             "6.0",
             words("HIP amd_comgr rocrand hiprand rocblas hipblas hipblaslt MIOpen hipfft "
                   "hipsparse rocprim hipcub rocthrust hipsolver rocsolver hiprtc hsa-runtime64"),
             {"PYTORCH_ROCM_ARCH"}};
  rocm.parts.emplace_back("HIP compiler");
  rocm.other_problems = [=](const Toolkit& toolkit) {
    return recent && Version(toolkit.version.value) >= Version("7.14") && !toolkit.part("hipfile")
               ? Strings{"it lacks hipfile"}
               : Strings();
  };
  GPUWHY_TRY(wants_cudnn, inputs.flag("USE_CUDNN"));
  if (wants_cudnn == true) cuda.parts.emplace_back("cuDNN");
  GPUWHY_TRY(wish, wish_from_switches(inputs, inputs.variables, "USE_CUDA", "USE_ROCM", out));
  if (wants_cudnn == true && !wish.backend)
    wish = {.backend = Backend::cuda, .source = "USE_CUDNN"};
  GPUWHY_TRY(chosen, choose_backend(inputs, wish, cuda, rocm, out));
  // Both are always set: the build stops if it finds both toolkits.
  out.env["USE_CUDA"] = chosen.backend == Backend::cuda ? "1" : "0";
  out.env["USE_ROCM"] = chosen.backend == Backend::rocm ? "1" : "0";
  add_variables(chosen, out);
  if (chosen.backend == Backend::rocm)
    out.decisions.push_back({"first run: python tools/amd_build/build_amd.py",
                             "ROCm builds translate the CUDA sources"});
  if (chosen.backend != Backend::cuda) return {};
  out.env["CUDACXX"] = chosen.toolkit->part("nvcc")->path;
  if (const std::string host = own_host_compiler(inputs); !host.empty())
    out.env["CUDAHOSTCXX"] = host;
  const Part* cudnn = wants_cudnn == false ? nullptr : chosen.toolkit->part("cuDNN");
  out.env["USE_CUDNN"] = cudnn ? "1" : "0";
  if (cudnn)
    out.env.insert(
        {{"CUDNN_INCLUDE_DIR", parent_of(cudnn->path)}, {"CUDNN_LIBRARY", cudnn->library}});
  else if (!wants_cudnn)
    out.findings.push_back(cannot_build(
        "cuDNN",
        {.backend = Backend::cuda, .toolkit = chosen.toolkit, .missing = {"it lacks cuDNN"}}, ""));
  return {};
}

Result<void> configure_torch_extension(const ConfigureInputs& inputs, Configuration& out) {
  if (!inputs.torch || !inputs.torch->backend.known())
    return fail(
        "an extension follows the installed torch, and the environment has none; activate it, or "
        "give --env");
  const Package& torch = *inputs.torch;
  GPUWHY_TRY(flagged, wish_from_flags(inputs));
  if (flagged && flagged->backend && flagged->backend != torch.backend.value &&
      flagged->backend != Backend::cpu) {
    out.findings.push_back(
        {.code = Code::backends_conflict,
         .message = strf("{} asks for another backend than that of {}, which is {}",
                         flagged->source, describe(torch), title(torch.backend.value)),
         .remedy =
             steps("Install a torch for that GPU first; 'gpuwhy plan torch' gives the command.")});
    return {};
  }
  const Version runtime(torch.runtime_version.value);
  const std::string archs = archs_of_torch(inputs, torch);
  Needs cuda{Backend::cuda,
             "",
             words("nvcc cudart cuBLAS cuSPARSE cuSOLVER"),
             {"TORCH_CUDA_ARCH_LIST"},
             archs};
  cuda.other_problems = [&](const Toolkit& toolkit) {
    return Version(toolkit.version.value).shares(runtime, 1)
               ? Strings()
               : Strings{strf("it is CUDA {}, and torch is built for CUDA {}",
                              toolkit.version.value, torch.runtime_version.value)};
  };
  const Needs rocm{Backend::rocm,
                   "",
                   {"HIP compiler", "hipcc", "HIP", "hipblas", "hipsparse", "rocthrust"},
                   {"PYTORCH_ROCM_ARCH"},
                   archs};
  const Wish wish =
      flagged && flagged->backend == Backend::cpu
          ? *flagged
          : Wish{.backend = torch.backend.value, .source = "the installed " + describe(torch)};
  GPUWHY_TRY(chosen, choose_backend(inputs, wish, cuda, rocm, out));
  add_variables(chosen, out);
  if (chosen.backend == Backend::rocm) out.env["ROCM_HOME"] = chosen.toolkit->path;
  if (chosen.backend != Backend::cuda) return {};
  if (const std::string host = own_host_compiler(inputs); !host.empty())
    out.env["NVCC_CCBIN"] = host;
  if (!Version(chosen.toolkit->version.value).shares(runtime, 2))
    out.findings.push_back(
        {.code = Code::build_toolchain_mismatch,
         .severity = Severity::warning,
         .message = strf("the toolkit is CUDA {}, and torch is built for {}; a different minor "
                         "version usually works",
                         chosen.toolkit->version.value, torch.runtime_version.value)});
  return {};
}

}  // namespace gpuwhy
