// The settings for building one project from source.
#pragma once

#include "judge/configure/inputs.h"
#include "judge/rules/rule.h"

namespace gpuwhy {

/// Fails on a project, version or variable that makes no sense. A build that cannot be done as
/// asked is a Configuration with an error among its findings.
Result<Configuration> configure(ConfigureInputs inputs);

std::vector<Manual> configure_manuals();

// One per project.
Result<void> configure_onnxruntime(const ConfigureInputs& inputs, Configuration& out);
Result<void> configure_pytorch(const ConfigureInputs& inputs, Configuration& out);
Result<void> configure_torch_extension(const ConfigureInputs& inputs, Configuration& out);
Result<void> configure_llama_cpp(const ConfigureInputs& inputs, Configuration& out);
Result<void> configure_cmake_project(const ConfigureInputs& inputs, Configuration& out);
Result<void> configure_gpu_system(const ConfigureInputs& inputs, Configuration& out);

/// ALIBUILD_O2_FORCE_GPU.
enum class AliMode { detect, force, on_the_fly, manual, disable };
Result<AliMode> ali_mode(const ConfigureInputs& inputs);
/// Spells out "default" in ALIBUILD_O2_FORCE_GPU_{CUDA,HIP}_ARCH.
void expand_ali_archs(ConfigureInputs& inputs);

}  // namespace gpuwhy
