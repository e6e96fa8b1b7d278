#include "model/code.h"

#include <algorithm>

namespace gpuwhy {
namespace {

class CodeSet {
 public:
  constexpr CodeSet() = default;
  constexpr CodeSet(std::initializer_list<Code> codes) {
    for (const Code code : codes) members_.at(static_cast<size_t>(code)) = true;
  }
  constexpr CodeSet complement() const {
    CodeSet others = *this;
    for (bool& member : others.members_) member = !member;
    return others;
  }
  bool contains(Code code) const { return members_.at(static_cast<size_t>(code)); }

 private:
  std::array<bool, kCodeCount> members_{};
};

struct CodeRow {
  Code code;
  std::string_view name;
  std::optional<Stage> stage;
  CodeSet explains;
  CodeSet outranks;
};

constexpr auto code_table() {
  using enum Code;
  constexpr CodeSet kAllButConflicts = CodeSet{conflicting_packages}.complement();
  return std::to_array<CodeRow>({
      {conflicting_packages,
       "conflicting-packages",
       Stage::install,
       {cpu_only_build, wrong_vendor_build, library_missing, symbol_missing, library_shadowing,
        runtime_version_mismatch, install_damaged}},
      {install_damaged,
       "install-damaged",
       Stage::install,
       {platform_mismatch, cpu_only_build, library_missing, library_not_on_path, library_invalid,
        runtime_version_mismatch, unreadable_file},
       {unreadable_file}},
      {wrong_vendor_build, "wrong-vendor-build", Stage::backend, {}, kAllButConflicts},
      {cpu_only_build, "cpu-only-build", Stage::backend, {}, kAllButConflicts},
      {python_module_missing, "python-module-missing", Stage::install},
      {variable_not_in_service,
       "variable-not-in-service",
       Stage::device,
       {gpu_disabled_by_setting, hsa_override_needed, arch_not_in_build, blas_kernels_missing,
        igpu_selected, library_not_on_path}},
      {gpu_disabled_by_setting,
       "gpu-disabled-by-setting",
       Stage::backend,
       {partial_offload, out_of_memory, slow_path}},
      {program_requires_cuda, "program-requires-cuda", Stage::backend},
      {platform_mismatch,
       "platform-mismatch",
       Stage::install,
       {library_missing, symbol_missing, libstdcxx_too_old}},
      {executable_stack, "executable-stack", Stage::load},
      {companion_mismatch,
       "companion-mismatch",
       Stage::install,
       {library_missing, library_not_on_path, runtime_version_mismatch, symbol_missing,
        library_shadowing},
       {arch_not_in_build, driver_too_old}},
      {extension_abi_mismatch,
       "extension-abi-mismatch",
       Stage::load,
       {library_missing, library_not_on_path, runtime_version_mismatch, symbol_missing,
        library_shadowing}},
      {runtime_version_mismatch,
       "runtime-version-mismatch",
       Stage::load,
       {},
       {library_missing, library_not_on_path}},
      {library_not_on_path, "library-not-on-path", Stage::load},
      {library_missing, "library-missing", Stage::load, {}, {library_not_on_path}},
      {library_invalid, "library-invalid", Stage::load},
      {import_order, "import-order", Stage::load},
      {libstdcxx_too_old, "libstdcxx-too-old", Stage::load, {library_shadowing, symbol_missing}},
      {msvc_runtime, "msvc-runtime", Stage::load},
      {library_shadowing, "library-shadowing", Stage::load},
      {symbol_missing, "symbol-missing", Stage::load},
      {secure_boot,
       "secure-boot",
       Stage::driver,
       {driver_not_loaded, other_driver_bound, container_no_gpu, device_permission, uvm_unavailable,
        fabric_manager, driver_library_missing}},
      {other_driver_bound,
       "other-driver-bound",
       Stage::driver,
       {container_no_gpu, device_permission, uvm_unavailable, fabric_manager,
        driver_library_missing},
       {driver_too_old}},
      {open_module_required, "open-module-required", Stage::driver, {driver_not_loaded}},
      {dkms_build_failed, "dkms-build-failed", Stage::driver, {driver_not_loaded}},
      {driver_not_loaded,
       "driver-not-loaded",
       Stage::driver,
       {container_no_gpu, device_permission, uvm_unavailable, fabric_manager,
        driver_library_missing, compute_runtime_missing}},
      {pcie_atomics, "pcie-atomics", Stage::driver, {container_no_gpu, device_permission}},
      {small_bar, "small-bar", Stage::driver},
      {container_runtime_fault, "container-runtime-fault", Stage::device, {container_no_gpu}},
      {container_lost_gpu, "container-lost-gpu", Stage::device, {container_no_gpu}},
      {container_no_gpu,
       "container-no-gpu",
       Stage::device,
       {uvm_unavailable, device_permission, driver_library_missing, compute_runtime_missing}},
      {device_permission, "device-permission", Stage::device},
      {stub_libcuda, "stub-libcuda", Stage::driver},
      {wsl_runtime,
       "wsl-runtime",
       Stage::driver,
       {driver_library_mismatch, driver_library_missing}},
      {driver_library_mismatch, "driver-library-mismatch", Stage::driver, {fabric_manager}},
      {driver_library_missing, "driver-library-missing", Stage::driver},
      {compute_runtime_missing, "compute-runtime-missing", Stage::driver},
      {uvm_unavailable, "uvm-unavailable", Stage::driver},
      {fabric_manager, "fabric-manager", Stage::driver},
      {visible_devices, "visible-devices", Stage::device},
      {hsa_override_wrong,
       "hsa-override-wrong",
       Stage::device,
       {arch_not_in_build, hsa_override_needed, device_package_missing, igpu_selected,
        blas_kernels_missing}},
      {driver_too_old, "driver-too-old", Stage::driver, {ptx_too_new}, {ptx_jit}},
      {ptx_too_new, "ptx-too-new", Stage::driver, {ptx_jit}},
      {image_requirement, "image-requirement", Stage::driver},
      {igpu_selected,
       "igpu-selected",
       Stage::device,
       {device_package_missing, hsa_override_needed, arch_not_in_build, blas_kernels_missing}},
      {device_package_missing,
       "device-package-missing",
       Stage::code,
       {hsa_override_needed, arch_not_in_build, blas_kernels_missing}},
      {hsa_override_needed,
       "hsa-override-needed",
       Stage::code,
       {arch_not_in_build, blas_kernels_missing}},
      {arch_not_in_build,
       "arch-not-in-build",
       Stage::code,
       {ptx_jit, arch_partly_in_build},
       {blas_kernels_missing, driver_too_old}},
      {arch_partly_in_build, "arch-partly-in-build", Stage::code},
      {ptx_jit, "ptx-jit", Stage::code},
      {blas_kernels_missing, "blas-kernels-missing", Stage::code},
      {known_bad_release, "known-bad-release", Stage::code},
      {known_bad_system, "known-bad-system", Stage::driver},
      {linalg_not_in_build, "linalg-not-in-build", Stage::code},
      {jit_headers_missing, "jit-headers-missing", Stage::code},
      {jit_toolchain_missing, "jit-toolchain-missing", Stage::code},
      {backend_not_loaded, "backend-not-loaded", Stage::load},
      {slow_path, "slow-path", Stage::code},
      {apu_memory_limit, "apu-memory-limit", Stage::memory},
      {partial_offload, "partial-offload", Stage::memory},
      {unreadable_file,
       "unreadable-file",
       Stage::install,
       {library_missing, arch_not_in_build, cpu_only_build}},
      {default_gpu_unknown, "default-gpu-unknown", Stage::device},
      {not_checked, "not-checked"},
      {provider_removed, "provider-removed", Stage::backend},
      {feature_unsupported, "feature-unsupported", Stage::code},
      {no_gpu, "no-gpu", Stage::device},
      {gpu_busy, "gpu-busy", Stage::device},
      {gpu_fault, "gpu-fault", Stage::device},
      {gpu_communication, "gpu-communication", Stage::device},
      {out_of_memory, "out-of-memory", Stage::memory},
      {application_bug, "application-bug"},
      {harmless_warning, "harmless-warning"},
      {no_wheel_for_python, "no-wheel-for-python", Stage::install},
      {no_plan, "no-plan"},
      {manual_install, "manual-install"},
      {build_prerequisite_missing, "build-prerequisite-missing"},
      {build_toolchain_mismatch, "build-toolchain-mismatch"},
      {build_option_ignored, "build-option-ignored"},
      {backends_conflict, "backends-conflict"},
      {opset_out_of_range, "opset-out-of-range"},
  });
}

constexpr auto kCodeTable = code_table();
static_assert(kCodeTable.size() == kCodeCount &&
                  std::ranges::adjacent_find(kCodeTable, std::greater_equal(), &CodeRow::code) ==
                      kCodeTable.end(),
              "each code has one row, in the order of the enumeration");

const CodeRow& row_of(Code code) { return kCodeTable.at(static_cast<size_t>(code)); }

}  // namespace

std::string to_string(Code code) { return std::string(row_of(code).name); }

std::optional<Code> parse_code(std::string_view name) {
  const auto* row = std::ranges::find(kCodeTable, name, &CodeRow::name);
  return row == kCodeTable.end() ? std::nullopt : std::optional(row->code);
}

std::optional<Stage> stage_of(Code code) { return row_of(code).stage; }

bool explains(Code cause, Code effect) {
  // A process that stays on the CPU is what every other fault comes to.
  return effect == Code::backend_not_loaded ? cause != effect
                                            : row_of(cause).explains.contains(effect);
}

bool outranks(Code first, Code other) {
  return first != other && row_of(first).outranks.contains(other);
}

}  // namespace gpuwhy
