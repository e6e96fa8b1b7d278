#include "model/vendors.h"

namespace gpuwhy {

const std::vector<VendorInfo>& all_vendors() {
  static const std::vector<VendorInfo> vendors{
      // Only a later version's snapshot has such a GPU.
      {.vendor = Vendor::other, .title = "other"},
      {.vendor = Vendor::nvidia,
       .title = "NVIDIA",
       .pci_id = 0x10de,
       .kernel_module = "nvidia",
       .control_node = "/dev/nvidiactl",
       .container = {"--gpus all", "--device nvidia.com/gpu=all", "--nv", "nvidia.com/gpu: 1",
                     "the NVIDIA Container Toolkit"},
       .module = [](const Host& host) { return &host.nvidia.module; },
       .visible = visible_to_cuda},
      {.vendor = Vendor::amd,
       .title = "AMD",
       .pci_id = 0x1002,
       .kernel_module = "amdgpu",
       .control_node = "/dev/kfd",
       .usual_groups = "render,video",
       .container = {"--device /dev/kfd --device /dev/dri", "--device /dev/kfd --device /dev/dri",
                     "--rocm", "amd.com/gpu: 1"},
       .module = [](const Host& host) { return &host.amd.module; },
       .visible = visible_to_rocm},
      {.vendor = Vendor::intel,
       .title = "Intel",
       .pci_id = 0x8086,
       .usual = false,
       .kernel_module = "i915",
       .usual_groups = "render",
       .container = {"--device /dev/dri", "--device /dev/dri", "--bind /dev/dri",
                     "gpu.intel.com/i915: 1"},
       .visible = visible_to_xpu},
  };
  return vendors;
}

const std::vector<BackendInfo>& all_backends() {
  static const std::vector<BackendInfo> backends{
      {.backend = Backend::cpu, .title = "CPU"},
      {.backend = Backend::cuda,
       .title = "CUDA",
       .vendors = {Vendor::nvidia},
       .runtime_library = "libcudart",
       .portable_code = "PTX",
       .in_names = {"cuda", "-gpu"},
       .fit = fit_on_nvidia},
      {.backend = Backend::rocm,
       .title = "ROCm",
       .vendors = {Vendor::amd},
       .runtime_library = "libamdhip64",
       .portable_code = "SPIR-V",
       .in_names = {"rocm", "migraphx"},
       .fit = fit_on_amd},
      {.backend = Backend::vulkan,
       .title = "Vulkan",
       .vendors = {Vendor::nvidia, Vendor::amd, Vendor::intel},
       .visible = visible_to_vulkan},
      {.backend = Backend::xpu,
       .title = "XPU",
       .vendors = {Vendor::intel},
       .portable_code = "SPIR-V",
       .in_names = {"xpu"},
       .fit = fit_on_intel},
      {.backend = Backend::openvino,
       .title = "OpenVINO",
       .vendors = {Vendor::intel},
       .in_names = {"openvino"},
       .visible = visible_to_openvino},
  };
  return backends;
}

const VendorInfo& info_of(Vendor vendor) { return all_vendors().at(static_cast<size_t>(vendor)); }

const BackendInfo& info_of(Backend backend) {
  return all_backends().at(static_cast<size_t>(backend));
}

std::string title(Vendor vendor) { return std::string(info_of(vendor).title); }
std::string title(Backend backend) { return std::string(info_of(backend).title); }

bool is_judged(const Gpu& gpu) { return info_of(gpu.vendor).usual || gpu.integrated.is(false); }

const Gpu* main_gpu(const Host& host) {
  const auto best = std::ranges::max_element(host.gpus, {}, [](const Gpu& gpu) {
    return std::tuple(is_judged(gpu), is_card(gpu), info_of(gpu.vendor).usual);
  });
  return best != host.gpus.end() && is_judged(*best) ? &*best : nullptr;
}

Vendor vendor_with_pci_id(std::optional<uint64_t> id) {
  for (const VendorInfo& row : all_vendors())
    if (row.pci_id == id) return row.vendor;
  return Vendor::other;
}

bool is_gpu_class(Vendor vendor, uint64_t kind) {
  return vendor != Vendor::other && (kind == 0x0300 || kind == 0x0302 || kind == 0x0380 ||
                                     (kind == 0x1200 && vendor == Vendor::amd));
}

const std::vector<Vendor>& served_vendors() {
  static const std::vector<Vendor> vendors = [] {
    std::vector<Vendor> served;
    for (const BackendInfo& row : all_backends())
      for (const Vendor vendor : row.vendors) add_once(served, vendor);
    return served;
  }();
  return vendors;
}

const std::vector<Vendor>& usual_vendors() {
  static const std::vector<Vendor> vendors = [] {
    std::vector<Vendor> usual = served_vendors();
    std::erase_if(usual, [](Vendor vendor) { return !info_of(vendor).usual; });
    return usual;
  }();
  return vendors;
}

bool serves(Backend backend, Vendor vendor) { return has(info_of(backend).vendors, vendor); }

Vendor vendor_of(Backend backend) {
  const std::vector<Vendor>& vendors = info_of(backend).vendors;
  return vendors.empty() ? Vendor::other : vendors[0];
}

Backend backend_of(Vendor vendor) {
  for (const BackendInfo& row : all_backends())
    if (row.vendors == std::vector{vendor}) return row.backend;
  return Backend::cpu;
}

const KernelModule* module_of(const Host& host, Vendor vendor) {
  const auto find = info_of(vendor).module;
  return find ? find(host) : nullptr;
}

Visibility visible_devices(const Host& host, Vendor vendor, const RuntimeLimits& limits) {
  const auto list = info_of(vendor).visible;
  return list ? list(host, limits) : Visibility();
}

Visibility visible_to(const Host& host, Backend backend, const RuntimeLimits& limits) {
  const auto list = info_of(backend).visible;
  return list ? list(host) : visible_devices(host, vendor_of(backend), limits);
}

Fit runs_on(const GpuCode& code, const Arch& gpu) {
  // LTO IR still needs a link step, which no driver performs.
  if (code.arch.vendor != gpu.vendor || code.kind == CodeKind::lto) return Fit::none;
  const auto fit = info_of(backend_of(gpu.vendor)).fit;
  return fit ? fit(code, gpu) : Fit::none;
}

std::optional<Backend> backend_in_name(std::string_view name) {
  std::optional<Backend> found;  // the last wins, as "-gpu" means CUDA only where it stands alone
  for (const BackendInfo& row : all_backends())
    for (const std::string& mark : row.in_names)
      if (contains(name, mark)) found = row.backend;
  return found;
}

}  // namespace gpuwhy
