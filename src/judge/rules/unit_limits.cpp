#include "judge/rules/unit_limits.h"

namespace gpuwhy {
namespace {

struct NeededDevice {
  std::string path;  // a pattern, where its number is not known
  Strings classes;   // of /proc/devices, which differ between versions of a driver
};

std::vector<NeededDevice> needed_devices(const Case& c) {
  if (c.host.system.wsl.is(true)) return {{"/dev/dxg", {"misc"}}};
  if (c.gpu->vendor == Vendor::nvidia && !c.gpu->kernel_driver.is("nouveau")) {
    const Strings classes{"nvidia", "nvidiactl", "nvidia-frontend"};
    std::vector<NeededDevice> needed{
        {"/dev/nvidiactl", classes},
        {c.gpu->minor ? nvidia_node(*c.gpu->minor) : "/dev/nvidia[0-9]*", classes}};
    if (!c.on_vulkan()) needed.push_back({"/dev/nvidia-uvm", {"nvidia-uvm"}});
    return needed;
  }
  std::vector<NeededDevice> needed{{"/dev/dri/*render*", {"drm"}}};
  if (c.on(Vendor::amd)) needed.push_back({"/dev/kfd", {"kfd"}});
  return needed;
}

bool is_allowed(const NeededDevice& device, const std::string& entry) {
  if (!entry.starts_with("char-")) return matches(device.path, entry);
  return std::ranges::any_of(
      device.classes, [&](const std::string& name) { return matches(after(entry, "-"), name); });
}

}  // namespace

std::optional<Finding> kept_out_by_unit(const Case& c) {
  if (!c.build.launch || c.host.system.jetson.known()) return std::nullopt;
  const Launch& launch = *c.build.launch;
  change::AllowDevices allow;
  for (const NeededDevice& device : needed_devices(c))
    if (launch.limits.closed &&
        std::ranges::none_of(launch.limits.allowed,
                             [&](const std::string& entry) { return is_allowed(device, entry); }))
      add_once(allow.paths,
               c.host.system.wsl.is(true)
                   ? device.path
                   : "char-" + (c.gpu->vendor == Vendor::nvidia && device.classes[0] != "drm"
                                    ? "nvidia*"
                                    : device.classes[0]));
  if (allow.paths.empty() && !launch.limits.private_devices) return std::nullopt;
  return Finding{.message = launch.unit + " is not allowed to open the GPU",
                 .evidence = {{launch.limits.private_devices
                                   ? "it has PrivateDevices=yes"
                                   : "its DeviceAllow and DevicePolicy leave the GPU out",
                               launch.unit}},
                 .remedy = for_linux({"Let it.", allow})};
}

}  // namespace gpuwhy
