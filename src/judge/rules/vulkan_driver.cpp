// Whether a Vulkan driver for the GPU is installed. Files show that one is there and loads, and for
// Mesa's which chips it names; they do not show it to start.
#include "base/path.h"
#include "base/version.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

constexpr const char* kAskVulkan = "Run 'vulkaninfo --summary', and look for the GPU.";
constexpr const char* kForGraphics =
    "Start the container with -e NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics.";

std::string kernel_driver_of(const Case& c) {
  if (c.gpu->vendor == Vendor::intel) return "i915";  // one driver serves xe too
  return c.gpu->kernel_driver.known() ? c.gpu->kernel_driver.value
                                      : std::string(info_of(c.gpu->vendor).kernel_module);
}

Remedy install_vulkan(const Case& c) {
  Strings narrowing;
  for (const auto& entry : c.build.variables)
    if (entry.first.starts_with("VK_") && entry.first != "VK_ADD_DRIVER_FILES")
      narrowing.push_back(entry.first);
  if (!narrowing.empty())
    return {strf("Unset {}, by which the loader is kept to other drivers.", prose_list(narrowing)),
            change::UnsetVariables{narrowing}};
  const System& system = c.host.system;
  const bool in_container = c.build.image || system.container.known();
  if (kernel_driver_of(c) == "nvidia")
    return linux_steps(
        in_container ? kForGraphics
                     : "Install the graphics libraries of your driver's version: libnvidia-gl on "
                       "Ubuntu, nvidia-vulkan-icd on Debian, nvidia-utils on Arch.");
  if (in_container)
    return linux_steps(
        "Install Mesa's Vulkan drivers in the image: mesa-vulkan-drivers on Debian, Ubuntu and "
        "Fedora.");
  const std::string text = "Install Mesa's Vulkan drivers.";
  if (system.is_like("debian") || system.is_like("ubuntu"))
    return linux_steps(text, {{"sudo", "apt", "install", "mesa-vulkan-drivers"}});
  if (system.is_like("fedora"))
    return linux_steps(text, {{"sudo", "dnf", "install", "mesa-vulkan-drivers"}});
  if (system.is_like("arch"))
    return linux_steps(text, {{"sudo", "pacman", "-S",
                               c.gpu->vendor == Vendor::amd     ? "vulkan-radeon"
                               : c.gpu->vendor == Vendor::intel ? "vulkan-intel"
                                                                : "vulkan-nouveau"}});
  return linux_steps(text);
}

Finding no_vulkan_driver(const Case& c, const VulkanDrivers& drivers) {
  Finding finding{.message = "no Vulkan driver for this GPU is installed",
                  .evidence = {c.gpu_evidence()},
                  .remedy = install_vulkan(c)};
  if (finding.remedy.as<change::UnsetVariables>())
    finding.message = "no Vulkan driver for this GPU is found";
  for (const VulkanDriver& driver : drivers) {
    if (served_by(driver) == "cpu")
      finding.evidence.push_back(
          {base_name(driver.library) + " is found, which draws with the CPU", driver.manifest});
    if (served_by(driver) != kernel_driver_of(c)) continue;
    finding.message = strf("the Vulkan driver for this GPU does not load: {}", driver.problem);
    finding.evidence = {c.gpu_evidence(), {"the driver is " + driver.library, driver.manifest}};
    if (!contains(driver.problem, base_name(driver.library)))
      finding.remedy = linux_steps(
          "Install the library that it lacks, or install the driver again; your distribution's "
          "package manager can search by file name.");
    break;
  }
  return finding;
}

/// Why it may not take the GPU, although it loads; empty if nothing says so.
std::string doubt_about(const Case& c, const VulkanDriver& driver) {
  const std::string& gfx = c.gpu->arch.value.gfx;
  if (Version(driver.api_version) < Version("1.2")) return "it does not offer Vulkan 1.2";
  if (served_by(driver) == "nvidia") return {};
  if (const IntelFamily* family = intel_family(c.gpu->arch.value);
      family && !family->vulkan.empty()) {
    if (contains(driver.library, "hasvk") != family->is_before("9.0"))
      return "it is for other GPUs";
    return Version(driver.api_version) < Version(family->vulkan) ? "it may be older than the GPU"
                                                                 : "";
  }
  if (base_name(driver.library) != "libvulkan_radeon.so" || gfx.empty())
    return "which GPUs it knows cannot be read from it";
  return !matches("gfx1???", gfx) || has(driver.processors, gfx) ? "" : "it does not name " + gfx;
}

Answer among_drivers(const Case& c, const VulkanDrivers& drivers) {
  std::vector<Evidence> doubts;
  for (const VulkanDriver& driver : drivers) {
    const bool is_own = served_by(driver) == kernel_driver_of(c);
    if (!driver.problem.empty() || (!is_own && !served_by(driver).empty())) continue;
    const std::string doubt =
        is_own ? doubt_about(c, driver) : "gpuwhy does not know which GPUs it is for";
    if (doubt.empty()) return refuted();
    doubts.push_back(
        {strf("{} is installed, but {}", base_name(driver.library), doubt), driver.manifest});
  }
  if (doubts.empty()) return holds(no_vulkan_driver(c, drivers));
  return lacking("whether a Vulkan driver takes this GPU is unknown", doubts, kAskVulkan);
}

Answer vulkan_driver_missing(const Case& c) {
  if (!c.on_vulkan()) return inapplicable();
  if (is_windows(c.host) && !c.host.described)
    return c.gpu->offers_vulkan.is(true)
               ? refuted()
               : lacking("whether the GPU's driver offers Vulkan is unknown", {c.gpu_evidence()},
                         kAskVulkan);
  const bool only_computes =
      starts_with_any(c.gpu->arch.value.gfx, {"gfx908", "gfx90a", "gfx94", "gfx95"});
  if (only_computes || c.host.system.wsl.is(true))
    return lacking(strf("whether Vulkan reaches {} is unknown",
                        only_computes ? "a GPU that has no graphics" : "a GPU under WSL2"),
                   {c.gpu_evidence()}, kAskVulkan);
  if (c.build.image && c.gpu->vendor == Vendor::nvidia) {
    const std::string granted = lookup(c.host.variables, "NVIDIA_DRIVER_CAPABILITIES");
    if (contains(granted, "graphics") || contains(granted, "all")) return assumed();
    return holds({.message = "the container is not given NVIDIA's Vulkan driver",
                  .evidence = {c.gpu_evidence()},
                  .remedy = linux_steps(kForGraphics)});
  }
  if (c.host.described && !c.build.image) return assumed();
  const std::optional<VulkanDrivers>& drivers =
      c.same_machine() || c.build.image ? c.build.vulkan : c.host.vulkan;
  if (drivers) return among_drivers(c, *drivers);
  return lacking(
      "the machine's Vulkan drivers were not read", {c.backend_evidence()},
      "Run gpuwhy on that machine, or give --host what 'gpuwhy host --json' prints there.");
}

}  // namespace

Rules vulkan_rules() {
  return {{{Code::compute_runtime_missing, Severity::error,
            "No Vulkan, Level Zero or OpenCL driver for this GPU is found, whichever the software "
            "would use, or the one that is found does not load. Mesa's llvmpipe does not count: it "
            "runs on the CPU.",
            "Install Mesa's Vulkan drivers, the graphics libraries of NVIDIA's driver, or Intel's "
            "compute runtime."},
           vulkan_driver_missing,
           Duty::required}};
}

}  // namespace gpuwhy
