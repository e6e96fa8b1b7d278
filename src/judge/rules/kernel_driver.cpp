// Whether the vendor's kernel module drives the GPU.
#include "base/version.h"
#include "judge/rules/rules.h"
#include "judge/rules/windows_driver.h"

namespace gpuwhy {
namespace {

std::string module_name(const Case& c) { return std::string(info_of(c.gpu->vendor).kernel_module); }

/// The answer where no kernel module can be at fault, or none is known.
std::optional<Answer> without_module(const Case& c) {
  if (!c.serves_gpu()) return without_own_gpu(c);
  if (c.host.described) return assumed();
  if (c.host.system.wsl.is(true)) return refuted();  // Windows drives the GPU
  if (is_windows(c.host)) return inapplicable();
  if (c.host.system.jetson.known()) return inapplicable();
  const KernelModule* module = module_of(c.host, c.gpu->vendor);
  if (!module) return unknown();
  // A mask hid a GPU that has a driver, so a spare one that lacks it is not the cause.
  if (!c.visible.hidden_by.empty()) return module->loaded.is(true) ? refuted() : inapplicable();
  return std::nullopt;
}

const KernelModule& own_module(const Case& c) { return *module_of(c.host, c.gpu->vendor); }

bool is_held_by_other(const Case& c) {
  if (c.on_vulkan() && c.gpu->kernel_driver.is("nouveau")) return false;
  return c.gpu->kernel_driver.known() && !c.gpu->kernel_driver.is(module_name(c));
}

Remedy install_driver(const Case& c) {
  if (c.gpu->vendor == Vendor::amd)
    return linux_steps(
        "Install your distribution's full set of kernel modules and its AMD GPU firmware, or AMD's "
        "amdgpu-dkms, then reboot.");
  std::string text =
      strf("Install the {} driver for the running kernel, then reboot.", title(c.gpu->vendor));
  if (c.gpu->vendor != Vendor::nvidia) return linux_steps(text);
  if (const auto last =
          c.gpu->arch.known() ? c.catalog.last_driver_branch_for(c.gpu->arch.value) : std::nullopt)
    return linux_steps(
        text + strf(" This GPU needs the proprietary module, from branch {} or older.", *last));
  if (c.gpu->arch.value.sm >= 100) text += " This GPU needs the open kernel module.";
  if (c.host.system.is_like("ubuntu"))
    return linux_steps(text, {{"sudo", "ubuntu-drivers", "install"}});
  if (c.host.system.is_like("arch"))
    return linux_steps(text, {{"sudo", "pacman", "-S", "nvidia-open-dkms", "nvidia-utils"}});
  return linux_steps(text);
}

Remedy take_back(const Case& c, const std::string& driver) {
  if (one_of(driver, {"vfio-pci", "pci-stub", "gim"}))
    return linux_steps(
        "The GPU is set aside for a virtual machine. Run the software there, or give the GPU back "
        "to this system.");
  if (driver == "radeon" && c.on_vulkan())
    return linux_steps(
        "Vulkan needs the amdgpu driver. For a GCN card, boot with radeon.si_support=0 "
        "radeon.cik_support=0 amdgpu.si_support=1 amdgpu.cik_support=1; an older card has no "
        "Vulkan.");
  if (driver == "radeon")
    return linux_steps(
        "Cards that the radeon driver serves are too old for ROCm. Use a CPU build, or software "
        "with a Vulkan backend.");
  const Fact<bool>& installed = own_module(c).installed;
  if (installed.is(false) || (!installed.known() && !c.symptom)) return install_driver(c);
  return linux_steps(
      strf("Keep {0} from loading: add 'blacklist {0}' to a file in "
           "/etc/modprobe.d, rebuild the initramfs and reboot.",
           driver));
}

Answer other_driver(const Case& c) {
  if (auto answer = without_module(c)) return *answer;
  const Fact<std::string>& bound = c.gpu->kernel_driver;
  if (!is_held_by_other(c)) return bound.unknown() ? unknown() : refuted();
  if (c.symptom && c.is_reachable()) return unknown();  // so another GPU has the right driver
  return holds({.message = strf("{} is held by the {} driver, which offers no {}", describe(*c.gpu),
                                bound.value, title(c.backend.value)),
                .evidence = {{"its kernel driver is " + bound.value, bound.source}},
                .remedy = take_back(c, bound.value)});
}

Finding not_taken(const Case& c) {
  return {.message = strf("the {} kernel module is loaded, but is not driving {}", module_name(c),
                          describe(*c.gpu)),
          .evidence = {c.gpu_evidence(), {"no driver has claimed it", c.gpu->kernel_driver.source}},
          .remedy = linux_steps(
              "The kernel's log says why; usually the driver is too old or too new for this GPU, "
              "or its firmware is missing.",
              {{"sudo", "dmesg", "--level=err,warn"}})};
}

Remedy load_module(const Case& c) {
  const KernelModule& module = own_module(c);
  if (c.host.system.container.known())
    return linux_steps("Install and load the driver on the machine that runs this container.");
  if (module.installed.is(true))
    return linux_steps("Load it. If that fails, the message says why.",
                       {{"sudo", "modprobe", module_name(c)}});
  if (module.by_dkms.is(true))
    return linux_steps("Install that kernel's headers, build the module for it, and reboot.",
                       {{"sudo", "dkms", "autoinstall"}});
  return install_driver(c);
}

Finding not_loaded(const Case& c) {
  const KernelModule& module = own_module(c);
  Finding finding{
      .message = strf("the {} kernel module is not loaded", module_name(c)),
      .evidence = {c.gpu_evidence(),
                   {"the module is not loaded",
                    module.loaded.known() ? module.loaded.source : c.gpu->kernel_driver.source}},
      .remedy = load_module(c)};
  const Fact<std::string>& kernel = c.host.system.kernel;
  if (module.installed.known())
    finding.evidence.push_back(
        {strf("it is {}installed for {}", module.installed.value ? "" : "not ",
              kernel.known() ? "kernel " + kernel.value : "the running kernel"),
         module.installed.source});
  // The first CUDA program tries to load the module, though booting should already have.
  if (c.on(Vendor::nvidia) && module.installed.is(true) && c.host.nvidia.can_create_nodes.is(true))
    finding.certainty = Certainty::candidate;
  return finding;
}

/// amdgpu drives the card, but its compute half (KFD) has left it out.
bool lacks_compute_node(const Case& c) {
  const AmdDriver& amd = c.host.amd;
  return c.on(Vendor::amd) && c.gpu->kernel_driver.is(module_name(c)) && c.gpu->devices.empty() &&
         amd.hidden_nodes == 0 &&
         (amd.cpu_nodes.known() || (amd.cpu_nodes.absent() && !c.host.system.container.known()));
}

std::vector<Evidence> compute_node_evidence(const Case& c) {
  return {{"amdgpu is bound to it", c.gpu->kernel_driver.source},
          {"the kernel lists it for graphics only", c.host.amd.cpu_nodes.source}};
}

bool may_be_refused_for_atomics(const Case& c) {
  const std::string& gfx = c.gpu->arch.value.gfx;
  return c.host.amd.cpu_nodes.known() && (gfx == "gfx803" || gfx.starts_with("gfx10")) &&
         !c.gpu->integrated.is(true);
}

/// A real machine shows whether its driver took the GPU; one that is only named may have dropped
/// it.
std::optional<Finding> dropped_by_driver(const Case& c) {
  const Fact<std::string>& driver = c.host.nvidia.module.version;
  if (!c.serves_gpu() || c.gpu->vendor != Vendor::nvidia ||
      !driver.source.is(Source::Kind::option) || !c.gpu->arch.known())
    return std::nullopt;
  const auto last = c.catalog.last_driver_branch_for(c.gpu->arch.value);
  // On Windows a branch's numbers run on: 475.14 is of branch 470, and 581.57 of 580.
  constexpr int kBranchSpan = 5;
  if (!last || Version(driver.value).part(0) <= *last + kBranchSpan) return std::nullopt;
  return Finding{.message = strf("driver {} no longer supports {}", driver.value, describe(*c.gpu)),
                 .evidence = {c.gpu_evidence()},
                 .remedy = steps(strf("Use driver {} or older.", *last))};
}

Answer driver_not_loaded(const Case& c) {
  if (auto finding = dropped_by_driver(c)) return holds(std::move(*finding));
  if (is_windows(c.host) && c.serves_gpu() && !c.host.described) return driver_on_windows(c);
  if (auto answer = without_module(c)) return *answer;
  const KernelModule& module = own_module(c);
  const Fact<std::string>& bound = c.gpu->kernel_driver;
  if (is_held_by_other(c)) return inapplicable();
  if (bound.absent()) return holds(module.loaded.is(true) ? not_taken(c) : not_loaded(c));
  if (bound.unknown() && !module.loaded.is(true) &&
      (module.loaded.is(false) || module.installed.is(false)))
    return holds(not_loaded(c));
  if (c.gpu->excluded)
    return holds({.message = describe(*c.gpu) + " is excluded from the NVIDIA driver",
                  .evidence = {{"GPU Excluded: Yes", c.gpu->name.source}},
                  .remedy = linux_steps("Remove it from the module's NVreg_ExcludedGpus option in "
                                        "/etc/modprobe.d, and reboot.")});
  if (lacks_compute_node(c) && may_be_refused_for_atomics(c)) return inapplicable();
  if (lacks_compute_node(c))
    return holds(
        {.message = strf("the amdgpu driver offers only graphics on {}, and no computing",
                         describe(*c.gpu)),
         .evidence = compute_node_evidence(c),
         .remedy = linux_steps("Use a kernel that is newer than the GPU and was built with "
                               "CONFIG_HSA_AMD. The kernel's log says why it was skipped.",
                               {{"sudo", "dmesg"}})});
  // lspci shows a module to be bound even where it failed to start the GPU.
  const bool is_bound = bound.known() && !bound.source.is(Source::Kind::line);
  if (module.loaded.is(true) || is_bound || (c.is_reachable() && is_account(c.host)))
    return refuted();
  return not_captured(c, "/sys/module", "whether the GPU's kernel module is loaded is unknown");
}

Answer secure_boot(const Case& c) {
  const Fact<bool>& on = c.host.system.secure_boot;
  if (on.is(false)) return refuted();
  if (auto answer = without_module(c)) return *answer;
  const KernelModule& module = own_module(c);
  if (module.loaded.is(true)) return refuted();
  const Fact<std::string>& bound = c.gpu->kernel_driver;
  const bool is_free = !bound.known() || starts_with_any(bound.value, {"nouveau", "nova"});
  // The kernel's own amdgpu is signed with the kernel, so only NVIDIA's module falls foul of this.
  if (!c.on(Vendor::nvidia) || !is_free || !on.is(true) || !module.loaded.is(false) ||
      !module.installed.is(true))
    return unknown();
  return suspected(
      {.message = strf("the {} module is installed but not loaded, probably because Secure Boot "
                       "does not trust its key",
                       module_name(c)),
       .evidence = {{"Secure Boot or kernel lockdown is on", on.source},
                    {"the module is installed", module.installed.source},
                    {"it is not loaded", module.loaded.source}},
       .remedy = linux_steps(
           "Try loading it. If the key is rejected, enrol the key that signed it (mokutil "
           "--import) and reboot, or install your distribution's signed module.",
           {{"sudo", "modprobe", module_name(c)}})});
}

Answer pcie_atomics(const Case& c) {
  if (auto answer = without_module(c)) return *answer;
  if (!c.on(Vendor::amd) || is_held_by_other(c)) return inapplicable();
  if (lacks_compute_node(c) && may_be_refused_for_atomics(c))
    return suspected(
        {.message = strf(
             "the kernel offers no compute on {}, probably because its slot lacks PCIe atomics",
             describe(*c.gpu)),
         .evidence = compute_node_evidence(c),
         .remedy = linux_steps("Look for 'PCI rejects atomics' in the kernel's log. If it is "
                               "there, move the card to a slot that is wired to the CPU.",
                               {{"sudo", "dmesg"}})});
  const Fact<bool>& atomics = c.gpu->pcie_atomics;
  if (!atomics.known()) return unknown();
  // Later GPUs provide the atomics themselves, and integrated ones are not behind a slot.
  if (atomics.value || c.gpu->integrated.is(true) ||
      starts_with_any(c.gpu->arch.value.gfx, {"gfx11", "gfx12"}))
    return refuted();
  return holds({.severity = Severity::warning,
                .message = strf("the path to {} lacks PCIe atomics, so kernels that print or "
                                "assert will fail to launch",
                                describe(*c.gpu)),
                .evidence = {{"the link to the CPU has no atomics", atomics.source}},
                .remedy = steps("Move the card to a slot that is wired to the CPU. In a virtual "
                                "machine, turn atomics on for its root port.")});
}

}  // namespace

Rules kernel_driver_rules() {
  return {
      {{Code::secure_boot, Severity::error,
        "Secure Boot is on, and NVIDIA's module is installed but not loaded. The kernel refuses "
        "modules whose signing key is not enrolled. Files cannot prove that this is the reason, so "
        "the finding is a candidate.",
        "Enrol the key with mokutil, or install a module that your distribution signed."},
       secure_boot},
      {{Code::other_driver_bound, Severity::error,
        "Another kernel driver holds the GPU: nouveau or nova, which offer no CUDA; radeon, which "
        "offers no ROCm; or vfio-pci, which keeps it for a virtual machine.",
        "Install the vendor's driver and keep the other from loading."},
       other_driver},
      {{Code::driver_not_loaded, Severity::error,
        "The GPU is on the bus, but the vendor's kernel module is not driving it. After a kernel "
        "upgrade, the module may not have been built for the new kernel. On Windows, Device "
        "Manager shows it as disabled, stopped or without the vendor's driver.",
        "Load the module, or install it for the running kernel. On Windows, enable the GPU or "
        "install its driver."},
       driver_not_loaded,
       Duty::required},
      {{Code::pcie_atomics, Severity::error,
        "The path to an AMD GPU lacks PCIe atomics. The kernel offers no compute at all on some "
        "such cards. On others only kernels that print or assert fail, and it is a warning.",
        "Use a slot that is wired to the CPU, not the chipset."},
       pcie_atomics},
  };
}

}  // namespace gpuwhy
