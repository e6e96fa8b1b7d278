// What CUDA needs on the machine, and nvidia-smi does not.
#include "base/version.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

Answer uvm_unavailable(const Case& c) {
  if (c.host.system.wsl.is(true) || c.host.system.jetson.known() || is_windows(c.host))
    return refuted();
  // A module that is stuck after a suspend does not show in files, so nothing else refutes it.
  if (!c.on(Vendor::nvidia) || c.host.access("/dev/nvidia-uvm") != Access::missing)
    return unknown();
  const NvidiaDriver& driver = c.host.nvidia;
  Finding finding{.message = "CUDA needs /dev/nvidia-uvm, which is missing",
                  .evidence = {{"/dev/nvidia-uvm does not exist", "/dev"}}};
  if (c.host.system.container.known()) {
    finding.remedy = linux_steps(
        "Run 'sudo nvidia-modprobe -u -c 0' outside the container, then start it again.");
    return holds(std::move(finding));
  }
  if (driver.uvm.installed.is(false)) {
    finding.evidence.push_back(
        {"the nvidia_uvm module is not installed for this kernel", driver.uvm.installed.source});
    finding.remedy = linux_steps("Install the driver again, with its nvidia-uvm module.");
    return holds(std::move(finding));
  }
  if (!driver.can_create_nodes.known())
    return not_captured(
        c, "/usr/bin",
        "/dev/nvidia-uvm is missing, and whether it is made on first use is unknown");
  // The first CUDA program makes the node. If no node can be made, that is device-permission.
  if (driver.can_create_nodes.value || c.host.access("/dev/nvidiactl") == Access::missing)
    return unknown();
  finding.evidence.push_back(
      {"nvidia-modprobe, which would make it, is not installed", driver.can_create_nodes.source});
  finding.remedy = linux_steps(
      "Install nvidia-modprobe, which loads the module and makes the device file for any user.",
      {{"sudo", "nvidia-modprobe", "-u", "-c", "0"}});
  return holds(std::move(finding));
}

Answer fabric_manager(const Case& c) {
  const NvidiaDriver& driver = c.host.nvidia;
  const Fact<bool>& running = driver.fabric_manager_running;
  if (driver.nvswitch.is(false) || running.is(true)) return refuted();
  if (!c.on(Vendor::nvidia) || !driver.nvswitch.known()) return unknown();
  const Evidence switches{"there is an NVSwitch", driver.nvswitch.source};
  if (!running.known())
    return lacking("whether Fabric Manager is running cannot be seen from here", {switches},
                   "Run 'gpuwhy verify', or run gpuwhy as root outside any container.");
  Finding finding{.message = "this machine has NVSwitches, and Fabric Manager is not running",
                  .evidence = {switches, {"no nv-fabricmanager process", running.source}}};
  const Fact<std::string>& installed = driver.fabric_manager_version;
  const Fact<std::string>& version = driver.module.version;
  if (installed.known() && version.known() && Version(installed.value) != Version(version.value))
    finding.evidence.push_back(
        {strf("Fabric Manager is {} and the driver is {}", installed.value, version.value),
         installed.source});
  finding.remedy =
      linux_steps(strf("Install Fabric Manager of exactly the driver's version{}, and start it.",
                       version.known() ? ", " + version.value : ""),
                  {{"sudo", "systemctl", "enable", "--now", "nvidia-fabricmanager"}});
  return holds(std::move(finding));
}

}  // namespace

Rules nvidia_service_rules() {
  return {
      {{Code::uvm_unavailable, Severity::error,
        "CUDA needs the nvidia_uvm module and its device node, which nvidia-smi does not. They are "
        "missing and will not be made on first use. A module that is stuck after suspend does not "
        "show in files; `gpuwhy verify` finds that.",
        "Run `sudo nvidia-modprobe -u -c 0`."},
       uvm_unavailable},
      {{Code::fabric_manager, Severity::error,
        "On a machine with NVSwitches, CUDA fails with error 802 until Fabric Manager runs, though "
        "nvidia-smi works. It starts only if its version is exactly the driver's.",
        "Install that version and start the nvidia-fabricmanager service."},
       fabric_manager},
  };
}

}  // namespace gpuwhy
