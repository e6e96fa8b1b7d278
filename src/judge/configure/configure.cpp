#include "judge/configure/configure.h"

#include "base/version.h"

namespace gpuwhy {
namespace {

/// A variable that points at no toolkit is usually a mistake, and another would be used unnoticed.
void warn_of_stray_variables(const ConfigureInputs& inputs, Configuration& out) {
  for (const auto& [name, backend] : {std::pair("CUDACXX", Backend::cuda),
                                      {"CUDAToolkit_ROOT", Backend::cuda},
                                      {"CUDA_HOME", Backend::cuda},
                                      {"CUDA_PATH", Backend::cuda},
                                      {"ROCM_HOME", Backend::rocm},
                                      {"ROCM_PATH", Backend::rocm}}) {
    const auto points_here = [&, wanted = backend](const Toolkit& toolkit) {
      return toolkit.named && toolkit.backend == wanted;
    };
    if (!inputs.variable(name).empty() && std::ranges::none_of(inputs.toolkits, points_here))
      out.findings.push_back(
          {.code = Code::build_prerequisite_missing,
           .severity = Severity::warning,
           .message = strf("{} is {}, where there is no {} toolkit", name, inputs.variable(name),
                           title(backend)),
           .remedy = steps(strf("Set it to {}, or unset it.",
                                std::string_view(name) == "CUDACXX"
                                    ? "the absolute path of nvcc"
                                    : "a toolkit's folder, as an absolute path"))});
  }
}

struct SourceProject {
  std::string_view name;
  Result<void> (*configure)(const ConfigureInputs&, Configuration&);
  bool reads_onnx = false;
};

constexpr SourceProject kProjects[] = {
    {"cmake", configure_cmake_project}, {"gpu-system", configure_gpu_system},
    {"llama.cpp", configure_llama_cpp}, {"onnxruntime", configure_onnxruntime, true},
    {"pytorch", configure_pytorch},     {"torch-extension", configure_torch_extension}};

}  // namespace

Result<Configuration> configure(ConfigureInputs inputs) {
  expand_ali_archs(inputs);
  const auto* project = std::ranges::find(kProjects, inputs.project, &SourceProject::name);
  if (project == std::end(kProjects)) {
    Strings names;
    for (const SourceProject& entry : kProjects) names.emplace_back(entry.name);
    return fail("'{}' is not a project that can be configured; those are {}", inputs.project,
                prose_list(names));
  }
  if (!inputs.version.empty() && Version(inputs.version).empty())
    return fail("'{}' is not a version such as 1.22.0", inputs.version);
  if (!project->reads_onnx && (inputs.opset || !inputs.tf2onnx.empty()))
    return fail("--opset and --tf2onnx are for onnxruntime");
  Configuration out{inputs.project, inputs.version};
  GPUWHY_CHECK(project->configure(inputs, out));
  warn_of_stray_variables(inputs, out);
  std::ranges::stable_sort(out.findings, {}, &Finding::severity);
  if (!out.failed()) return out;
  return Configuration{.project = out.project,
                       .version = out.version,
                       .findings = std::move(out.findings),
                       .unbuildable = std::move(out.unbuildable)};
}

std::vector<Manual> configure_manuals() {
  return {
      {Code::build_prerequisite_missing, Severity::error,
       "A source build needs a toolkit, a version of it or a library that is not installed. "
       "Libraries count only with their headers and their unversioned .so link. It is a note where "
       "the backend was only detected, and is then turned off.",
       "Install all that the finding lists, or point CUDA_HOME or ROCM_PATH at another toolkit."},
      {Code::backends_conflict, Severity::error,
       "CUDA and ROCm were both asked for, and one build can have only one.",
       "Unset one of the two variables, or choose with --backend."},
      {Code::opset_out_of_range, Severity::warning,
       "Models of this ONNX opset cannot be read by this ONNX Runtime, or written by this tf2onnx.",
       "Export with an opset in the range that the finding gives."}};
}

}  // namespace gpuwhy
