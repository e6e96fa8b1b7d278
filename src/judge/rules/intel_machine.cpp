// Whether the kernel and the firmware offer an Intel GPU for computing.
#include "base/version.h"
#include "judge/rules/intel_runtime.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

bool is_on_intel_kernel(const Case& c) {
  return c.serves_gpu() && !c.host.described && !is_windows(c.host) && !c.host.system.wsl.is(true);
}

bool has_intel_module(const Gpu& gpu) { return one_of(gpu.kernel_driver.value, {"i915", "xe"}); }

Remedy newer_kernel(const Case& c, std::string_view oldest) {
  const std::string text =
      strf("Install Linux {} or later, with its firmware, and reboot.", oldest);
  if (c.host.system.container.known())
    return linux_steps(text + " That is on the machine that runs this container.");
  if (c.host.system.is_like("ubuntu"))
    return linux_steps(
        text + " Ubuntu's newest is linux-generic-hwe-24.04, with your own release's number.");
  if (c.host.system.is_like("debian"))
    return linux_steps(text + " Debian's backports have linux-image-amd64.");
  return linux_steps(text);
}

Finding unclaimed(const Case& c) {
  const IntelFamily* family = intel_family(c.gpu->arch.value);
  const Fact<std::string>& kernel = c.host.system.kernel;
  Finding finding{
      .evidence = {c.gpu_evidence(), {"no driver has claimed it", c.gpu->kernel_driver.source}}};
  if (family && kernel.known() && Version(kernel.value) < Version(family->kernel)) {
    finding.message = strf("Linux {} is too old for {}, which needs {} or later",
                           Version(kernel.value).head(2), describe(*c.gpu), family->kernel);
    finding.remedy = newer_kernel(c, family->kernel);
    return finding;
  }
  finding.message = "no kernel module is driving " + describe(*c.gpu);
  finding.remedy = linux_steps(
      "The kernel's log says why: usually its firmware is missing, the module is blacklisted, "
      "the machine was booted with nomodeset, or the kernel is older than the GPU.",
      {{"sudo", "dmesg", "--level=err,warn"}});
  if (family && !c.host.system.container.known()) {
    finding.remedy.text =
        "Load the module. If that does not help: t" + finding.remedy.text.substr(1);
    finding.remedy.commands.insert(finding.remedy.commands.begin(),
                                   {"sudo", "modprobe", std::string(family->kernel_module())});
  }
  return finding;
}

std::optional<Answer> intel_module_missing(const Case& c) {
  if (!is_on_intel_kernel(c)) return std::nullopt;
  const Fact<std::string>& bound = c.gpu->kernel_driver;
  if (bound.absent()) return holds(unclaimed(c));
  if (bound.known()) return has_intel_module(*c.gpu) ? refuted() : inapplicable();
  return not_captured(c, "/sys/module", "whether the GPU's kernel module is loaded is unknown");
}

std::optional<Answer> intel_module_unsuited(const Case& c) {
  if (!is_on_intel_kernel(c)) return std::nullopt;
  const Fact<std::string>& bound = c.gpu->kernel_driver;
  if (!bound.known()) return unknown();
  const std::vector<Evidence> evidence{{"its kernel driver is " + bound.value, bound.source}};
  if (!has_intel_module(*c.gpu))
    return holds({.message = strf("{} is held by the {} driver", describe(*c.gpu), bound.value),
                  .evidence = evidence,
                  .remedy = linux_steps(
                      "The GPU is set aside, as for a virtual machine. Run the software there, or "
                      "give the GPU back to this system.")});
  const IntelFamily* family = intel_family(c.gpu->arch.value);
  if (c.on_vulkan() || !family || !bound.is("xe") || family->kernel_module() == "xe")
    return refuted();
  return suspected(
      {.severity = Severity::warning,
       .message =
           strf("{} has been forced onto the xe driver, where Intel's runtime may not find it",
                describe(*c.gpu)),
       .evidence = evidence,
       .remedy = linux_steps("If it does not, take xe.force_probe and i915.force_probe out of the "
                             "kernel's command line and /etc/modprobe.d, and reboot."),
       .leaves_unknown = true});
}

/// The runtime has refused such a card since 25.18. On i915 only that one release does.
Answer small_bar(const Case& c) {
  constexpr uint64_t kUnresized = uint64_t{256} << 20;
  if (c.symptom && (!c.gpu || !c.gpu->bar_bytes.known())) return unknown();
  if (!c.serves_gpu() || c.gpu->vendor != Vendor::intel || !is_card(*c.gpu)) return inapplicable();
  const Fact<uint64_t>& bar = c.gpu->bar_bytes;
  if (!bar.known()) return unknown();
  if (bar.value > kUnresized && bar.value >= c.gpu->memory_bytes.value) return refuted();
  const ComputeDriver* driver = c.on_vulkan() ? nullptr : driver_for_gpu(c);
  const Version release(Version(driver ? driver->version : "").head(2));
  const bool on_xe = !c.on_vulkan() && c.gpu->kernel_driver.is("xe");
  Finding finding{
      .message = "Resizable BAR is off, so Intel's runtime refuses the GPU",
      .evidence = {c.gpu_evidence(),
                   {strf("the CPU can address only {} of its memory", byte_size(bar.value)),
                    bar.source}},
      .remedy =
          steps("In the firmware's settings, turn on Above 4G Decoding and Resizable BAR, and "
                "turn off CSM. For a virtual machine, that is the host's firmware.")};
  if (on_xe && (!driver || release >= Version("25.18"))) return holds(std::move(finding));
  finding.severity = Severity::warning;
  finding.leaves_unknown = on_xe || release == Version("25.18");
  finding.message =
      finding.leaves_unknown
          ? "Resizable BAR is off, so Intel's runtime may refuse the GPU or crash"
          : "Resizable BAR is off, which slows the GPU and can make large allocations fail";
  return holds(std::move(finding));
}

}  // namespace

Rules intel_rules() {
  return {
      {{Code::small_bar, Severity::error,
        "Resizable BAR is off, so the CPU can address only part of an Intel card's memory. "
        "Intel's runtime refuses such a card on the xe driver. On i915, and for Vulkan, it is a "
        "warning.",
        "Turn on Above 4G Decoding and Resizable BAR in the firmware's settings."},
       small_bar}};
}

VendorRules intel_machine_rules() {
  return {{Vendor::intel, Code::driver_not_loaded, intel_module_missing},
          {Vendor::intel, Code::other_driver_bound, intel_module_unsuited}};
}

}  // namespace gpuwhy
