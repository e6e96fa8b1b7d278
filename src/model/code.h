// The causes that findings name, and the stages that they belong to.
#pragma once

#include "base/enum_names.h"

namespace gpuwhy {

/// What has to be in order for a package to use a GPU.
enum class Stage { install, backend, load, driver, device, code, memory };
GPUWHY_ENUM_NAMES(Stage, "install", "backend", "load", "driver", "device", "code", "memory")
inline constexpr size_t kStageCount = enum_names(Stage{}).size();

/// Worst first.
enum class StageState { failed, unknown, assumed, passed, skipped };
GPUWHY_ENUM_NAMES(StageState, "failed", "unknown", "assumed", "passed", "skipped")

/// In the order that findings are shown: causes before what can follow from them.
enum class Code {
  conflicting_packages,
  install_damaged,
  wrong_vendor_build,
  cpu_only_build,
  python_module_missing,
  variable_not_in_service,
  gpu_disabled_by_setting,
  program_requires_cuda,
  platform_mismatch,
  executable_stack,
  companion_mismatch,
  extension_abi_mismatch,
  runtime_version_mismatch,
  library_not_on_path,
  library_missing,
  library_invalid,
  import_order,
  libstdcxx_too_old,
  msvc_runtime,
  library_shadowing,
  symbol_missing,
  secure_boot,
  other_driver_bound,
  open_module_required,
  dkms_build_failed,
  driver_not_loaded,
  pcie_atomics,
  small_bar,
  container_runtime_fault,
  container_lost_gpu,
  container_no_gpu,
  device_permission,
  stub_libcuda,
  wsl_runtime,
  driver_library_mismatch,
  driver_library_missing,
  compute_runtime_missing,
  uvm_unavailable,
  fabric_manager,
  visible_devices,
  hsa_override_wrong,
  driver_too_old,
  ptx_too_new,
  image_requirement,
  igpu_selected,
  device_package_missing,
  hsa_override_needed,
  arch_not_in_build,
  arch_partly_in_build,
  ptx_jit,
  blas_kernels_missing,
  known_bad_release,
  known_bad_system,
  linalg_not_in_build,
  jit_headers_missing,
  jit_toolchain_missing,
  backend_not_loaded,
  slow_path,
  apu_memory_limit,
  partial_offload,
  unreadable_file,
  default_gpu_unknown,
  not_checked,
  provider_removed,
  feature_unsupported,
  no_gpu,
  gpu_busy,
  gpu_fault,
  gpu_communication,
  out_of_memory,
  application_bug,
  harmless_warning,
  no_wheel_for_python,
  no_plan,
  manual_install,
  build_prerequisite_missing,
  build_toolchain_mismatch,
  build_option_ignored,
  backends_conflict,
  opset_out_of_range,
};
inline constexpr size_t kCodeCount = static_cast<size_t>(Code::opset_out_of_range) + 1;

std::string to_string(Code code);
std::optional<Code> parse_code(std::string_view name);

/// None for a code that is about no stage, such as those of source builds.
std::optional<Stage> stage_of(Code code);

/// Whether `effect` merely follows from `cause`. It stays hidden when the cause is ignored.
bool explains(Code cause, Code effect);

/// Whether `other` is a fault of its own, which the fix for `first` makes moot. It is shown when
/// `first` is ignored.
bool outranks(Code first, Code other);

}  // namespace gpuwhy
