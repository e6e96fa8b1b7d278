#include "model/vulkan.h"

#include "base/path.h"

namespace gpuwhy {

std::string_view served_by(const VulkanDriver& driver) {
  constexpr std::pair<const char*, const char*> kLibraries[] = {
      {"lib*_nvidia.so*", "nvidia"},
      {"libvulkan_nouveau.so", "nouveau"},
      {"libvulkan_radeon.so", "amdgpu"},
      {"amdvlk*.so*", "amdgpu"},
      {"libvulkan_intel*.so", "i915"},
      {"libvulkan_lvp.so", "cpu"},
      {"libvk_swiftshader.so", "cpu"},
      {"libvulkan_virtio.so", "virtio_gpu"},
      {"libvulkan_gfxstream.so", "virtio_gpu"},
      {"libvulkan_asahi.so", "asahi"},
      {"libvulkan_dzn.so", "dxgkrnl"}};
  for (const auto& [pattern, kernel_driver] : kLibraries)
    if (matches(pattern, base_name(driver.library))) return kernel_driver;
  return {};
}

}  // namespace gpuwhy
