#include "model/host.h"

#include "base/format.h"

namespace gpuwhy {

std::string describe(const Gpu& gpu) {
  const std::string vendor = title(gpu.vendor);
  std::string name = gpu.name.known() ? gpu.name.value : "GPU";
  if (!name.starts_with(vendor)) name = vendor + " " + name;
  if (gpu.arch.known()) return strf("{} ({})", name, to_string(gpu.arch.value));
  return gpu.name.known() || gpu.pci_id.empty() ? name : strf("{} [{}]", name, gpu.pci_id);
}

const DeviceNode* Host::node(std::string_view path) const {
  const auto found = std::ranges::find(nodes, path, &DeviceNode::path);
  return found == nodes.end() ? nullptr : &*found;
}

Access Host::access(std::string_view path) const {
  const DeviceNode* found = node(path);
  return found ? found->access : Access::unknown;
}

bool Host::has_gpu(Vendor vendor) const {
  return std::ranges::find(gpus, vendor, &Gpu::vendor) != gpus.end();
}

std::string nvidia_driver_number(std::string_view windows_version) {
  const auto parts = split(windows_version, '.');
  const auto is_part = [](std::string_view part) {
    return !part.empty() && part.size() <= 4 && std::ranges::all_of(part, is_digit);
  };
  if (parts.size() != 4 || !std::ranges::all_of(parts, is_part) || parts[0].size() > 2 ||
      !matches("1[1-9]", parts[2]))
    return {};
  // Windows drops the leading zeros of the last part.
  const int last = parse_int(parts[3]).value_or(0);
  return strf("{}{:02}.{:02}", parts[2][1], last / 100, last % 100);
}

bool is_device_variable(std::string_view name) {
  return one_of(name,
                {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_FORCE_PTX_JIT",
                 "CUDA_DISABLE_PTX_JIT", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES",
                 "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                 "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "HSA_ENABLE_DXG_DETECTION",
                 "ZE_AFFINITY_MASK", "ONEAPI_DEVICE_SELECTOR", "GGML_VK_VISIBLE_DEVICES"}) ||
         (name.starts_with("HSA_OVERRIDE_GFX_VERSION_") && parse_int(after(name, "VERSION_")));
}

std::string render_node(int minor) { return strf("/dev/dri/renderD{}", minor); }
std::string nvidia_node(int minor) { return strf("/dev/nvidia{}", minor); }

}  // namespace gpuwhy
