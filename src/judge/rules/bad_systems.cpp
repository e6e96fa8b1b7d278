// Faults of the kernel, its modules, firmware and container runtimes. Only the table of known
// faults can be checked without a message.
#include "base/version.h"
#include "catalog/messages.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

/// Distributions carry fixes back to older kernels, so a version alone is only worth a note.
Answer listed_as_bad(const Case& c, Code code) {
  if (!c.on_own_vendor() || !c.gpu->arch.known() || is_windows(c.host) ||
      c.host.system.wsl.is(true))
    return unknown();
  const Fact<std::string>& kernel = c.host.system.kernel;
  for (const BadSystem& row : known_bad_systems()) {
    if (row.code != code || !matches_any(row.archs, c.gpu->arch.value.gfx)) continue;
    const bool by_topic = c.paste && !row.topic.empty() && c.paste->is_about(row.topic);
    const bool by_kernel = !row.below_kernel.empty() && kernel.known() &&
                           Version(before(kernel.value, "-")) < Version(row.below_kernel);
    if (!by_topic && !by_kernel) continue;
    Finding finding{.severity = Severity::note,
                    .message = row.problem,
                    .evidence = {c.gpu_evidence(), {"it has been reported", row.source}},
                    .remedy = linux_steps(row.fix)};
    if (by_kernel) finding.evidence.push_back({"the kernel is " + kernel.value, kernel.source});
    return c.symptom && !by_topic ? suspected(std::move(finding)) : holds(std::move(finding));
  }
  return unknown();
}

}  // namespace

Rules bad_system_rules() {
  return {
      {{Code::known_bad_system, Severity::error,
        "A release of the kernel, the firmware or the driver has a reported fault on this GPU. "
        "Without a failure to explain it is a note, as distributions carry fixes back.",
        "Move to the release that the finding names."},
       [](const Case& c) { return listed_as_bad(c, Code::known_bad_system); }},
      {{Code::apu_memory_limit, Severity::error,
        "Integrated graphics may use too little of the machine's memory, because of the share that "
        "the firmware reserves, or the kernel's limit. Without a failure to explain it is a note.",
        "Use a recent kernel, and raise ttm.pages_limit or the reserved share."},
       [](const Case& c) { return listed_as_bad(c, Code::apu_memory_limit); }},
      {{Code::open_module_required, Severity::error,
        "This NVIDIA GPU, of the Blackwell generation or later, works only with the open kernel "
        "modules, and the proprietary ones are installed.",
        "Install the driver's open variant, and reboot."}},
      {{Code::dkms_build_failed, Severity::error,
        "The vendor's kernel module does not compile for this kernel, which is usually newer than "
        "the driver, or lacks its headers.",
        "Install the kernel's headers and a driver that supports it, or boot an older kernel."}},
      {{Code::container_runtime_fault, Severity::error,
        "The container toolkit or Docker Desktop is misconfigured, or too old for the driver.",
        "Update it, configure it again, and restart the container engine."}},
      {{Code::container_lost_gpu, Severity::error,
        "A running container has lost its devices, usually after systemd reloaded.",
        "Start it again, and name the device files or use CDI so that it keeps them."}},
  };
}

}  // namespace gpuwhy
