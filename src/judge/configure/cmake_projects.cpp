// llama.cpp, and any CMake project that only enables the CUDA or HIP language.
#include "base/escape.h"
#include "judge/configure/choose.h"
#include "judge/configure/configure.h"

namespace gpuwhy {
namespace {

/// The -DNAME=VALUE options that the user is passing to the build anyway.
StringMap given_options(const ConfigureInputs& inputs) {
  StringMap options;
  Strings arguments = words(inputs.variable("CMAKE_ARGS"), " \t\n'\"");
  append(arguments, inputs.command);
  for (const std::string& word : arguments)
    if (word.starts_with("-D"))
      options[std::string(before(before(word.substr(2), "="), ":"))] = after(word, "=");
  return options;
}

Result<Backend> choose(ConfigureInputs inputs, const StringMap& switches, const Strings& cuda_parts,
                       const std::string& oldest_rocm, Strings rocm_parts, Configuration& out) {
  for (const auto& [name, value] : given_options(inputs))
    if (name.ends_with("_ARCHITECTURES") || name.ends_with("GPU_TARGETS"))
      inputs.variables[name] = value;
  append(rocm_parts, Strings{"HIP compiler", "HIP"});
  GPUWHY_TRY(wish, wish_from_switches(inputs, switches, "GGML_CUDA", "GGML_HIP", out));
  GPUWHY_TRY(
      chosen,
      choose_backend(inputs, wish,
                     {Backend::cuda, "11.0", cuda_parts, {"CMAKE_CUDA_ARCHITECTURES", "CUDAARCHS"}},
                     {Backend::rocm,
                      oldest_rocm,
                      rocm_parts,
                      {"CMAKE_HIP_ARCHITECTURES", "HIPARCHS", "GPU_TARGETS", "AMDGPU_TARGETS"}},
                     out));
  add_cmake_language(inputs, chosen, out);
  return chosen.backend;
}

}  // namespace

Result<void> configure_llama_cpp(const ConfigureInputs& inputs, Configuration& out) {
  GPUWHY_TRY(chosen, choose(inputs, given_options(inputs), words("nvcc cudart cuBLAS libcuda"),
                            "6.1", {"hipblas", "rocblas"}, out));
  out.cmake["GGML_CUDA"] = chosen == Backend::cuda ? "ON" : "OFF";
  out.cmake["GGML_HIP"] = chosen == Backend::rocm ? "ON" : "OFF";
  // This is how llama-cpp-python's build takes them.
  Strings options = words(inputs.variable("CMAKE_ARGS"), "\n");
  for (const auto& [name, value] : out.cmake)
    options.push_back(shell_word(strf("-D{}={}", name, value)));
  out.env["CMAKE_ARGS"] = join(options, " ");
  return {};
}

Result<void> configure_cmake_project(const ConfigureInputs& inputs, Configuration& out) {
  GPUWHY_TRY(chosen, choose(inputs, {}, {"nvcc", "cudart"}, "", {}, out));
  out.cmake["GPUWHY_BACKEND"] = to_string(chosen);
  return {};
}

}  // namespace gpuwhy
