// Whether a Level Zero or OpenCL driver is installed, loads, and lists the GPU in its own table.
#include "judge/rules/intel_runtime.h"

#include "base/path.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

constexpr const char* kRuntimeReleases = "https://github.com/intel/compute-runtime/releases";

bool wants_opencl(const Case& c) { return c.backend.is(Backend::openvino); }
const char* api_of(const Case& c) { return wants_opencl(c) ? "OpenCL" : "Level Zero"; }

std::string ask_the_runtime(const Case& c) {
  if (c.profile().needs_level_zero)
    return "Run python -c 'import torch; print(torch.xpu.is_available())'.";
  return strf("Run '{}', and look for the GPU.", wants_opencl(c) ? "clinfo -l" : "sycl-ls");
}

/// A container has its image's runtime, and not the machine's.
const ComputeRuntime* runtime_for(const Case& c, bool opencl) {
  const auto member = opencl ? &IntelRuntimes::opencl : &IntelRuntimes::level_zero;
  const std::optional<ComputeRuntime>& own = c.build.intel.*member;
  const std::optional<ComputeRuntime>& found =
      c.build.image || (c.same_machine() && own) ? own : c.host.intel.*member;
  return found ? &*found : nullptr;
}

const ComputeDriver* best_driver(const ComputeRuntime* runtime, const Gpu& gpu) {
  const ComputeDriver* unread = nullptr;
  if (!runtime) return nullptr;
  for (const ComputeDriver& driver : runtime->drivers) {
    if (!driver.problem.empty()) continue;
    if (driver.knows(gpu.pci_id)) return &driver;
    if (driver.devices.empty() || gpu.pci_id.empty()) unread = &driver;
  }
  return unread;
}

/// Debian 12 and Ubuntu 24.04 have releases that know the GPUs up to Arc A.
Remedy install_with_apt(const Case& c, bool newest, const std::string& text) {
  const bool on_ubuntu = c.host.system.is_like("ubuntu");
  Strings install{"sudo", "apt", "install"};
  // Debian 12's one package has both drivers.
  install.emplace_back(wants_opencl(c) || !on_ubuntu ? "intel-opencl-icd" : "libze-intel-gpu1");
  install.emplace_back(wants_opencl(c) ? "ocl-icd-libopencl1" : "libze1");
  if (!newest)
    return linux_steps(
        strf("{} If your release has no such package, take it from {}.", text, kRuntimeReleases),
        {install});
  if (!on_ubuntu)
    return linux_steps(strf("{} Debian's own is too old, so take {} and what it needs from {}.",
                            text, wants_opencl(c) ? "intel-opencl-icd" : "libze-intel-gpu1",
                            kRuntimeReleases));
  return linux_steps(text + " Intel's archive has it for Ubuntu 24.04 and later.",
                     {{"sudo", "add-apt-repository", "ppa:kobuk-team/intel-graphics"}, install});
}

Remedy install_runtime(const Case& c, bool is_too_old) {
  const IntelFamily* family = intel_family(c.gpu->arch.value);
  const bool in_image = c.build.image || c.host.system.container.known();
  const char* where = in_image ? " in the image, as a container does not use the machine's" : "";
  if (family && family->is_legacy())
    return linux_steps(
        strf("Install Intel's legacy runtime{}: {}, from release 24.35 at {}. A distribution's own "
             "package does too, up to that version.",
             where, wants_opencl(c) ? "intel-opencl-icd-legacy1" : "intel-level-zero-gpu-legacy1",
             kRuntimeReleases));
  const bool newest = is_too_old || !family || !family->is_before("12.60");
  const std::string text =
      strf("Install {} compute runtime{}.", newest ? "Intel's newest" : "Intel's", where);
  const System& system = c.host.system;
  if (!in_image && (system.is_like("debian") || system.is_like("ubuntu")))
    return install_with_apt(c, newest, text);
  if (!in_image && system.is_like("fedora") && !system.is_like("rhel"))
    return linux_steps(text,
                       {{"sudo", "dnf", is_too_old ? "upgrade" : "install", "intel-compute-runtime",
                         wants_opencl(c) ? "ocl-icd" : "oneapi-level-zero"}});
  if (!in_image && system.is_like("arch"))
    return linux_steps(text,
                       {{"sudo", "pacman", is_too_old ? "-Syu" : "-S", "intel-compute-runtime",
                         wants_opencl(c) ? "ocl-icd" : "level-zero-loader"}});
  return linux_steps(strf("{} On Ubuntu that is {}; the newest are at {}.", text,
                          wants_opencl(c) ? "intel-opencl-icd" : "libze-intel-gpu1 and libze1",
                          kRuntimeReleases));
}

Remedy install_loader(const Case& c) {
  const System& system = c.host.system;
  const char* on_debian = wants_opencl(c) ? "ocl-icd-libopencl1" : "libze1";
  const std::string text = strf("Install the {} loader", api_of(c));
  if (c.build.image || system.container.known())
    return linux_steps(strf("{} in the image: {} on Debian and Ubuntu.", text, on_debian));
  if (system.is_like("debian") || system.is_like("ubuntu"))
    return linux_steps(text + ".", {{"sudo", "apt", "install", on_debian}});
  return linux_steps(
      strf("{}: {}.", text,
           wants_opencl(c) ? "ocl-icd" : "oneapi-level-zero on Fedora, level-zero-loader on Arch"));
}

Evidence driver_without_gpu(const Case& c, const ComputeDriver& driver) {
  return {strf("{}{} lists {} GPUs, and {} is not one", base_name(driver.library),
               driver.version.empty() ? "" : " " + driver.version, words(driver.devices).size(),
               c.gpu->pci_id),
          driver.library};
}

/// No driver that loads lists the GPU. The code is that of the cause.
Finding without_intel_driver(const Case& c, const ComputeRuntime& runtime) {
  const IntelFamily* family = intel_family(c.gpu->arch.value);
  Finding finding{.code = Code::compute_runtime_missing,
                  .message = strf("Intel's {} driver is not installed", api_of(c)),
                  .evidence = {c.gpu_evidence()},
                  .remedy = install_runtime(c, false)};
  const auto broken = std::ranges::find_if(runtime.drivers, [&](const ComputeDriver& driver) {
    return driver.devices.empty() || driver.knows(c.gpu->pci_id);
  });
  if (broken != runtime.drivers.end()) {
    finding.message = strf("Intel's {} driver does not load: {}", api_of(c), broken->problem);
    finding.evidence.push_back({"the driver is " + broken->library,
                                broken->named_by.empty() ? broken->library : broken->named_by});
    if (contains(broken->problem, "libstdc++") && !broken->problem.starts_with("libstdc++"))
      finding.remedy =
          linux_steps("Update that copy of libstdc++, or keep it from being found first.");
  } else if (!runtime.drivers.empty()) {
    for (const ComputeDriver& driver : runtime.drivers)
      finding.evidence.push_back(driver_without_gpu(c, driver));
    finding.message = strf("Intel's {} driver no longer serves this GPU", api_of(c));
    if (!family || !family->is_legacy()) {
      finding.code = Code::driver_too_old;
      finding.message = strf("Intel's {} driver {} this GPU", api_of(c),
                             family ? "is too old for" : "does not know");
      finding.remedy = install_runtime(c, true);
    }
  } else if (base_name(parent_of(runtime.loader)) == "lib" && wants_opencl(c) &&
             c.build.distribution("ocl-icd") && !c.build.distribution("ocl-icd-system")) {
    finding.message = "the environment's OpenCL loader finds no driver of Intel's";
    finding.remedy.text =
        "Install conda's ocl-icd-system, without which it does not see the machine's drivers. If "
        "the machine has none: " +
        finding.remedy.text;
  }
  if (!runtime.narrowed_by.empty()) {
    finding.code = Code::compute_runtime_missing;
    finding.message = strf("{} leaves no {} driver for this GPU", runtime.narrowed_by, api_of(c));
    finding.remedy = unset_variable("Unset it.", runtime.narrowed_by);
  }
  return finding;
}

Answer runtime_on_windows(const Case& c, const ComputeRuntime* runtime) {
  if (!runtime)
    return lacking(strf("whether the GPU's driver offers {} is unknown", api_of(c)),
                   {c.gpu_evidence()}, ask_the_runtime(c));
  if (!runtime->loader.empty()) return refuted();
  return holds(
      {.code = Code::compute_runtime_missing,
       .message = strf("the GPU's driver has not brought {}", api_of(c)),
       .evidence = {{strf("there is no {}", wants_opencl(c) ? "OpenCL.dll" : "ze_loader.dll"),
                     "System32"}},
       .remedy = steps("Install the newest graphics driver from Intel's website, then restart.")});
}

/// For both codes.
Answer state_of_runtime(const Case& c) {
  if (const IntelFamily* family = intel_family(c.gpu->arch.value);
      family && family->has_no_runtime())
    return holds({.code = Code::compute_runtime_missing,
                  .message = strf("{} is older than any GPU that Intel's compute runtime serves",
                                  describe(*c.gpu)),
                  .evidence = {c.gpu_evidence()},
                  .remedy = steps("Run it on the CPU.")});
  const ComputeRuntime* runtime = runtime_for(c, wants_opencl(c));
  if (c.host.described && !c.build.image) return assumed();
  if (is_windows(c.host)) return runtime_on_windows(c, runtime);
  if (!runtime && c.build.image)
    return lacking("whether the image has a runtime of Intel's that knows this GPU is unknown",
                   {c.backend_evidence()},
                   "Save the image with 'docker save', and run gpuwhy on that.");
  if (!runtime)
    return lacking(
        strf("the machine's {} drivers were not read", api_of(c)), {c.backend_evidence()},
        "Run gpuwhy on that machine, or give --host what 'gpuwhy host --json' prints there.");
  // A GPU that is only named stands for the first id of its name or family.
  Gpu gpu = *c.gpu;
  for (const bool by_name : {true, false})
    for (const PciId& row : c.catalog.pci_ids)
      if (gpu.pci_id.empty() && row.arch == gpu.arch.value &&
          (!by_name || row.name == gpu.name.value))
        gpu.pci_id = row.id;
  Case named = c;
  named.gpu = &gpu;
  const ComputeDriver* driver = best_driver(runtime, gpu);
  if (driver && !runtime->loader.empty())
    return driver->knows(gpu.pci_id)
               ? refuted()
               : lacking(strf("whether Intel's {} driver knows this GPU is unknown", api_of(c)),
                         {{"its table of GPUs was not recognised", driver->library}},
                         ask_the_runtime(c));
  if (const ComputeRuntime* opencl = runtime_for(c, true);
      !wants_opencl(c) && !c.profile().needs_level_zero && c.package.parent.empty() &&
      best_driver(opencl, gpu) && !opencl->loader.empty())
    return lacking(
        "Level Zero does not reach this GPU, and whether the software can do with OpenCL is "
        "unknown",
        {c.gpu_evidence()},
        "Try it with your own workload, or install Level Zero: libze-intel-gpu1 and libze1 on "
        "Ubuntu.");
  if (!driver) return holds(without_intel_driver(named, *runtime));
  return holds(
      {.code = Code::compute_runtime_missing,
       .message = strf("Intel's {} driver is installed, but {} is missing or does not load",
                       api_of(c), wants_opencl(c) ? "libOpenCL.so.1" : "libze_loader.so.1"),
       .evidence = {{"the driver is " + driver->library, driver->library}},
       .remedy = install_loader(c)});
}

template <Code kCause>
std::optional<Answer> runtime_fault(const Case& c) {
  if (!c.on(Vendor::intel)) return std::nullopt;
  Answer answer = state_of_runtime(c);
  const bool is_own = answer.findings.empty() ? kCause == Code::compute_runtime_missing
                                              : answer.findings[0].code == kCause;
  return is_own ? answer : inapplicable();
}

std::optional<Answer> without_libcuda_on_intel(const Case&) { return inapplicable(); }

/// SYCL software other than torch can compute through OpenCL too.
std::optional<Answer> selects_opencl(const Case& c) {
  const std::string selector = "ONEAPI_DEVICE_SELECTOR";
  if (c.visible.hidden_by != selector || c.profile().needs_level_zero ||
      !c.package.parent.empty() || !contains(lower(lookup(c.host.variables, selector)), "opencl:"))
    return std::nullopt;
  return lacking(selector + " keeps it to OpenCL, and whether it can do with that is unknown",
                 {c.variable_evidence(selector)},
                 "Try it with your own workload, or unset the variable.");
}

}  // namespace

const ComputeDriver* driver_for_gpu(const Case& c) {
  return best_driver(runtime_for(c, wants_opencl(c)), *c.gpu);
}

VendorRules intel_runtime_rules() {
  return {
      {Vendor::intel, Code::compute_runtime_missing, runtime_fault<Code::compute_runtime_missing>},
      {Vendor::intel, Code::driver_too_old, runtime_fault<Code::driver_too_old>},
      {Vendor::intel, Code::driver_library_missing, without_libcuda_on_intel},
      {Vendor::intel, Code::visible_devices, selects_opencl}};
}

}  // namespace gpuwhy
