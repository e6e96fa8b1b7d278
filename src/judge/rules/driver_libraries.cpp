// The user-space half of the driver.
#include "base/path.h"
#include "base/version.h"
#include "judge/container_runtime.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"
#include "judge/rules/windows_driver.h"

namespace gpuwhy {
namespace {

/// Takes the library off the build's search path if it is there; else says what `otherwise` does.
Remedy get_rid_of(const Case& c, const DriverLibrary& library, Remedy otherwise) {
  for (const Load& load : c.build.loads)
    if (load.driver && load.driver->path == library.path)
      if (auto removal = remove_from_search(c, load)) return *removal;
  return otherwise;
}

Evidence libcuda_evidence(const Fact<DriverLibrary>& libcuda) {
  return {"libcuda.so.1 is " + libcuda.value.path, libcuda.source};
}

/// The package uses CUDA, and the machine has NVIDIA's GPU or none.
bool would_open_libcuda(const Case& c) {
  return c.backend.is(Backend::cuda) && (!c.gpu || c.on(Vendor::nvidia));
}

Answer stub_by_symptom(const Case& c) {
  if (const auto removal =
          prune_search_path(c, [](const std::string& entry) { return contains(entry, "stubs"); }))
    return suspected({.evidence = {c.variable_evidence("LD_LIBRARY_PATH")}, .remedy = *removal});
  const std::string folder = c.detail("folder");
  if (folder.empty()) return unknown();
  return possibly({.remedy = linux_steps(strf(
                       "Take {} out of LD_LIBRARY_PATH, here and wherever it is set.", folder))});
}

Answer stub_libcuda(const Case& c) {
  const Fact<DriverLibrary> libcuda = c.libcuda();
  if (!would_open_libcuda(c) || !libcuda.known() || libcuda.value.kind != DriverKind::stub)
    return c.symptom && !c.has_files() ? stub_by_symptom(c) : refuted();
  // With no GPU, a stub is how a build machine gets such programs to link and start.
  return holds(
      {.severity = c.gpu ? Severity::error : Severity::warning,
       .message = "the libcuda that is found is the toolkit's stub, which is only for linking",
       .evidence = {libcuda_evidence(libcuda)},
       .remedy = get_rid_of(
           c, libcuda.value,
           linux_steps("Remove the libcuda.so.1 that leads to the stub, and run ldconfig.",
                       {{"sudo", "ldconfig"}}))});
}

Finding native_rocm(std::vector<Evidence> evidence) {
  return {.message = "under WSL2, the ROCm runtime that is found is the one for native Linux",
          .evidence = std::move(evidence),
          .remedy = linux_steps("Install AMD's ROCm for WSL. If the package bundles "
                                "libhsa-runtime64.so, replace that copy with the one in "
                                "/opt/rocm/lib.")};
}

Answer wsl_rocm(const Case& c) {
  const Fact<bool>& wsl = c.host.system.wsl;
  if (c.symptom && !c.has_files()) {
    if (c.backend_supposed()) return unknown();
    // rocminfo uses the system's runtime, so the one that fails is the package's own.
    if (wsl.is(true) && c.is_reachable()) return holds(native_rocm({{"this is WSL2", wsl.source}}));
    return possibly(native_rocm({}));
  }
  const auto named = [&](const char* pattern) {
    const auto found = std::ranges::find_if(
        c.loads, [&](const Load* load) { return matches(pattern, base_name(load->soname)); });
    return found == c.loads.end() ? nullptr : *found;
  };
  const Fact<std::string>& bridge = c.host.amd.librocdxg;
  const Load* runtime = wsl.is(true) ? named("libhsa-runtime64.so*") : nullptr;
  if (!runtime || runtime->failed() || named("libdxcore.so*") || !bridge.absent())
    return refuted_by_files(c);
  return holds(native_rocm({{"it does not use the Windows driver", runtime->winner},
                            {"librocdxg is not installed", bridge.source}}));
}

Answer wsl_runtime(const Case& c) {
  const Fact<bool>& wsl = c.host.system.wsl;
  if (wsl.is(false) || is_windows(c.host)) return refuted();
  if (c.backend.is(Backend::rocm)) return wsl_rocm(c);
  if (!c.on(Vendor::nvidia) || !wsl.known()) return unknown();
  const Fact<DriverLibrary> libcuda = c.libcuda();
  if (!libcuda.known() || libcuda.value.kind != DriverKind::driver || libcuda.value.version.empty())
    return refuted_by_files(c);
  return holds(
      {.message = "under WSL2, a Linux driver's libcuda is found instead of the one from Windows",
       .evidence = {libcuda_evidence(libcuda)},
       .remedy = get_rid_of(c, libcuda.value,
                            linux_steps("Remove the NVIDIA driver packages inside WSL. The driver "
                                        "belongs on Windows, which supplies /usr/lib/wsl/lib."))});
}

/// CUDA itself works without NVML, so this is only a warning.
std::optional<Finding> other_nvml(const Case& c) {
  const Fact<std::string>& module = c.host.nvidia.module.version;
  const Fact<DriverLibrary>& nvml = c.host.nvidia.libnvml;
  if (!nvml.known() || nvml.value.kind != DriverKind::driver || nvml.value.version.empty() ||
      Version(nvml.value.version) == Version(module.value))
    return std::nullopt;
  return Finding{
      .severity = Severity::warning,
      .message = strf("libnvidia-ml is version {}, and the kernel module is {}, so nvidia-smi and "
                      "NCCL will fail",
                      nvml.value.version, module.value),
      .evidence = {{"libnvidia-ml.so.1 is " + nvml.value.path, nvml.source},
                   {"the loaded module is " + module.value, module.source}},
      .remedy = linux_steps("Remove what is left of the other driver, and run ldconfig.",
                            {{"sudo", "ldconfig"}})};
}

Remedy match_module(const Case& c, const DriverLibrary& library) {
  if (library.kind == DriverKind::compat)
    return linux_steps(
        strf("Stop {} from being searched: remove it from /etc/ld.so.conf.d and run "
             "ldconfig, or remove the cuda-compat package.",
             parent_of(library.path)));
  if (c.host.system.container.known())
    return linux_steps(
        "Remove the NVIDIA driver packages from the image; the container runtime brings the right "
        "libraries. If there are none, reboot the machine.");
  return linux_steps(
      "The driver was changed while the old module was loaded. Reboot; if it persists, two "
      "drivers are installed.",
      {{"sudo", "reboot"}});
}

std::optional<Finding> other_libcuda(const Case& c, const Fact<DriverLibrary>& libcuda) {
  const Fact<std::string>& module = c.host.nvidia.module.version;
  const DriverLibrary& library = libcuda.value;
  const bool compat = library.kind == DriverKind::compat;
  const bool newer = Version(library.version) > Version(module.value);
  if (library.version.empty() || Version(library.version) == Version(module.value) ||
      (compat && newer && takes_compat(*c.gpu) != false))
    return std::nullopt;
  Finding finding{.message = strf("libcuda is version {}, and the kernel module is {}",
                                  library.version, module.value),
                  .evidence = {libcuda_evidence(libcuda),
                               {"the loaded module is " + module.value, module.source}},
                  .remedy = get_rid_of(c, library, match_module(c, library))};
  if (compat)
    finding.message += newer ? "; this compatibility library works on data-centre GPUs only"
                             : "; a compatibility library must be newer than the module";
  return finding;
}

/// Where the GPU does take the library, as_seen_from() has already put it in place.
std::optional<Finding> unsuitable_compat(const Case& c, const Image& image) {
  const Fact<std::string>& driver = c.host.nvidia.module.version;
  if (!image.compat || contains(image.compat->path, "/lib.real/") ||
      !enables_compat(image, driver.value) || takes_compat(*c.gpu) != false ||
      c.libcuda().value.kind == DriverKind::compat)
    return std::nullopt;
  return Finding{
      .severity = Severity::warning,
      .certainty = Certainty::candidate,
      .message =
          "the container runtime may enable the image's compatibility libcuda, which gives "
          "error 804 on this GPU",
      .evidence = {{"the image has libcuda " + image.compat->version, image.compat->path},
                   {"the driver is " + driver.value, driver.source},
                   c.gpu_evidence()},
      .remedy = linux_steps("Remove /usr/local/cuda/compat from the image, or upgrade the driver "
                            "to that version.")};
}

Findings mismatches(const Case& c) {
  Findings found;
  const System& system = c.host.system;
  const Fact<DriverLibrary> libcuda = c.libcuda();
  // Neither Windows' libraries nor a Jetson's are numbered like a kernel module.
  if (libcuda.known() && libcuda.value.kind != DriverKind::stub && !system.wsl.is(true) &&
      !is_windows(c.host) && !system.jetson.known()) {
    auto finding = other_libcuda(c, libcuda);
    if (!finding) finding = other_nvml(c);
    if (finding) found.push_back(std::move(*finding));
  }
  if (const std::optional<Image>& image = c.build.image)
    if (auto finding = unsuitable_compat(c, *image)) found.push_back(std::move(*finding));
  return found;
}

Answer library_mismatch(const Case& c) {
  Findings found;
  // NVIDIA's Vulkan driver comes with libcuda, and has to match the module as that does.
  if (c.serves_gpu() && c.gpu->vendor == Vendor::nvidia && c.host.nvidia.module.version.known())
    found = mismatches(c);
  if (!found.empty() || c.has_files() || c.detail("compat").empty())
    return holds_if_any(std::move(found), refuted_by_files(c));
  return possibly(
      {.remedy = linux_steps(
           "A cuda-compat library is in use, and it works on data-centre GPUs only. "
           "Remove it, or upgrade the driver; if the driver was just upgraded, reboot.")});
}

Finding missing_libcuda(const Case& c, const Fact<DriverLibrary>& libcuda) {
  Finding finding{
      .message = "the driver's libcuda.so.1 is not installed",
      .evidence = {{"libcuda.so.1 was not found", libcuda.source}},
      .remedy = linux_steps(
          "Install the compute libraries of your driver's version: libnvidia-compute on Ubuntu, "
          "libcuda1 on Debian, nvidia-utils on Arch, nvidia-driver-cuda on Fedora and RHEL.")};
  if (c.host.system.jetson.known())
    finding.remedy = linux_steps("Install JetPack's nvidia-l4t-cuda package.");
  // Installing a Linux driver is just what must not be done there.
  if (c.host.system.wsl.is(true)) {
    finding.message = "the libcuda.so.1 that Windows supplies is not where the loader looks";
    finding.remedy =
        linux_steps("Name /usr/lib/wsl/lib in a file in /etc/ld.so.conf.d, and run ldconfig.",
                    {{"sudo", "ldconfig"}});
  }
  return finding;
}

Answer libcuda_missing(const Case& c) {
  if (!c.on_own_vendor()) return without_own_gpu(c);
  if (c.on(Vendor::amd)) return inapplicable();  // ROCm's runtime is among what the package loads
  if (!c.on(Vendor::nvidia)) return unknown();
  if (is_windows(c.host)) return nvcuda_missing(c);
  const Fact<DriverLibrary> libcuda = c.libcuda();
  if (libcuda.known() && c.package.demands.needs_nvml && c.host.nvidia.libnvml.absent())
    return holds(
        {.message =
             strf("{} finds GPUs through the driver's libnvidia-ml.so.1, which is not installed",
                  c.package.name),
         .evidence = {{"libnvidia-ml.so.1 was not found", c.host.nvidia.libnvml.source}},
         .remedy = linux_steps(
             c.host.system.container.known()
                 ? "Start the container with -e NVIDIA_DRIVER_CAPABILITIES=compute,utility."
                 : "Install the package of your driver's version that has it, as nvidia-smi needs "
                   "it too.")});
  if (libcuda.known()) return refuted();
  if (libcuda.absent()) return holds(missing_libcuda(c, libcuda));
  if (c.host.described || (c.host.system.jetson.known() && is_account(c.host))) return assumed();
  return not_captured(c, "/usr/lib", "whether the driver's libraries are installed is unknown");
}

}  // namespace

Rules driver_library_rules() {
  return {
      {{Code::stub_libcuda, Severity::error,
        "The CUDA toolkit has a libcuda for linking on machines with no driver, in which every "
        "call fails with error 34. It is being found in place of the driver's.",
        "Take the `stubs` folder off LD_LIBRARY_PATH."},
       stub_libcuda},
      {{Code::wsl_runtime, Severity::error,
        "WSL2 reaches the GPU through the Windows driver, and needs libraries made for that. A "
        "native Linux one is being found instead.",
        "For NVIDIA, remove the Linux driver packages. For AMD, install ROCm for WSL."},
       wsl_runtime},
      {{Code::driver_library_mismatch, Severity::error,
        "libcuda and the kernel module are of different versions, which gives CUDA error 803 or "
        "804. Either the driver was upgraded without a reboot, or a `compat` library is used where "
        "it does not apply.",
        "Reboot, or stop the other libcuda from being found."},
       library_mismatch},
      {{Code::driver_library_missing, Severity::error,
        "The kernel module is loaded, but libcuda.so.1 is not installed. Some distributions "
        "package it apart from the display driver. On Windows it is nvcuda.dll, in System32.",
        "Install the driver's compute libraries."},
       libcuda_missing,
       Duty::required},
  };
}

}  // namespace gpuwhy
