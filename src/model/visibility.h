// What a CUDA or HIP process sees, once access, masks and overrides are applied.
#pragma once

#include "model/host.h"

namespace gpuwhy {

struct VisibleDevice {
  size_t gpu = 0;                 ///< index into Host::gpus
  std::optional<Arch> arch;       ///< as the runtime reports it
  std::string override_variable;  ///< the HSA_OVERRIDE_GFX_VERSION* that applies, if any
  bool override_malformed = false;
  int ordinal = 0;  ///< its index before any mask
  int node = 0;     ///< its N in HSA_OVERRIDE_GFX_VERSION_N
};

/// What an older HIP runtime lacks.
struct RuntimeLimits {
  Strings unknown_processors;
  bool per_gpu_overrides = true;
  bool uuids_in_hip_mask = true;
};

struct Visibility {
  RuntimeLimits limits;
  std::vector<size_t> dropped;  ///< GPUs that the runtime does not know, and so does not list
  std::vector<VisibleDevice> devices;  ///< in the runtime's order; the first is the default
  /// False where CUDA's "fastest first" order, or HIP's on Windows, decides between unlike GPUs.
  /// `devices` then holds every GPU that could be visible.
  bool order_known = true;
  std::string hidden_by;  ///< the variable that left nothing, if one did
};

Visibility visible_devices(const Host& host, Vendor vendor, const RuntimeLimits& limits = {});

/// For the table of vendors.
Visibility visible_to_cuda(const Host& host, const RuntimeLimits&);
Visibility visible_to_rocm(const Host& host, const RuntimeLimits& limits);
Visibility visible_to_vulkan(const Host& host);
Visibility visible_to_xpu(const Host& host, const RuntimeLimits&);
Visibility visible_to_openvino(const Host& host);

}  // namespace gpuwhy
