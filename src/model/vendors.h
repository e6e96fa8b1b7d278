// What is particular to each maker of GPUs, and to each way of computing on them.
#pragma once

#include "model/visibility.h"

namespace gpuwhy {

/// What gives a container the vendor's GPUs.
struct ContainerOptions {
  std::string_view docker;
  std::string_view podman;
  std::string_view apptainer;
  std::string_view kubernetes;  ///< among a pod's limits
  std::string_view needs;       ///< on the machine, for Docker and Podman
};

struct VendorInfo {
  Vendor vendor = Vendor::other;
  std::string_view title;
  uint64_t pci_id = 0;
  /// Software for GPUs is taken to be meant for its GPUs, unless something says otherwise. If not,
  /// its integrated graphics count only for the back ends that serve them.
  bool usual = true;
  std::string_view kernel_module;  ///< the one that offers compute
  std::string_view control_node;   ///< that every process has to open; empty if there is none
  std::string_view usual_groups;   ///< that own its nodes; empty if anyone may open them
  ContainerOptions container;
  const KernelModule* (*module)(const Host&) = nullptr;
  Visibility (*visible)(const Host&, const RuntimeLimits&) = nullptr;
};

struct BackendInfo {
  Backend backend = Backend::cpu;
  std::string_view title;
  std::vector<Vendor> vendors;       ///< whose GPUs it serves
  std::string_view runtime_library;  ///< its stem; the soname has the runtime's major version
  std::string_view portable_code;    ///< what is compiled for the GPU on first use
  Strings in_names;                  ///< what marks a distribution as a build for it
  Fit (*fit)(const GpuCode&, const Arch& gpu) = nullptr;
  /// For one that has other masks than its first vendor's own back end.
  Visibility (*visible)(const Host&) = nullptr;
};

const std::vector<VendorInfo>& all_vendors();
const std::vector<BackendInfo>& all_backends();
const VendorInfo& info_of(Vendor vendor);
const BackendInfo& info_of(Backend backend);

Vendor vendor_with_pci_id(std::optional<uint64_t> id);
/// By PCI class and subclass: VGA, 3D and other display controllers, and AMD's processing
/// accelerators (MI300).
bool is_gpu_class(Vendor vendor, uint64_t kind);

/// The vendors that some back end serves.
const std::vector<Vendor>& served_vendors();
/// Those among them that are `usual`.
const std::vector<Vendor>& usual_vendors();

/// The GPU that a user most likely means: a card before integrated graphics, and a usual vendor's
/// before another's. Null if none is judged.
const Gpu* main_gpu(const Host& host);
bool serves(Backend backend, Vendor vendor);

/// What a process that uses this back end sees.
Visibility visible_to(const Host& host, Backend backend, const RuntimeLimits& limits = {});

/// Null where gpuwhy does not read the vendor's kernel module.
const KernelModule* module_of(const Host& host, Vendor vendor);

/// The GPU back end that a name such as onnxruntime-gpu or jax-rocm7-plugin shows.
std::optional<Backend> backend_in_name(std::string_view name);

}  // namespace gpuwhy
