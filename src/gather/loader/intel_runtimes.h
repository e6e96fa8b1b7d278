// Finding Intel's drivers as the loaders of Level Zero and OpenCL do.
#pragma once

#include "gather/loader/process.h"
#include "model/intel.h"

namespace gpuwhy {

inline constexpr const char* kLevelZeroLoader = "libze_loader.so.1";
inline constexpr const char* kOpenClLoader = "libOpenCL.so.1";

/// `caller` is the loaded library that would open the loader; empty for the program.
ComputeRuntime find_level_zero(LoaderContext& context, Process process, const std::string& caller);
ComputeRuntime find_opencl_runtime(LoaderContext& context, Process process,
                                   const std::string& caller);

/// For a process that brings no libraries of its own.
IntelRuntimes system_intel_runtimes(const Tree& tree, const StringMap& variables,
                                    const std::string& cpu);

}  // namespace gpuwhy
