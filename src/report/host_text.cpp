#include "base/format.h"
#include "model/vendors.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

void show_system(Page& page, const Host& host) {
  const System& system = host.system;
  Strings parts;
  const auto add = [&](const Fact<std::string>& fact, const char* label) {
    if (fact.known())
      parts.push_back(label + std::string(&fact == &system.distribution ? before(fact.value, " ")
                                                                        : fact.value));
  };
  add(system.distribution, "");
  add(system.cpu, "");
  add(system.kernel, "kernel ");
  add(system.glibc, "glibc ");
  add(system.container, "in a container: ");
  add(system.jetson, "Jetson ");
  if (system.wsl.is(true)) parts.emplace_back("WSL2");
  if (system.gvisor.is(true)) parts.emplace_back("gVisor");
  if (system.secure_boot.is(true)) parts.emplace_back("Secure Boot on");
  page.field("system", join(parts, ", "));
}

std::string summary_of(const Host& host) {
  if (host.gpus.empty())
    return host.gpus_listed.known() ? host.name + " has no GPU"
                                    : strf("The GPUs of {} are unknown", host.name);
  Strings names;
  for (const Gpu& gpu : host.gpus) {
    const auto alike = std::ranges::count(host.gpus, describe(gpu),
                                          [](const Gpu& other) { return describe(other); });
    add_once(names, strf("{} x {}", alike, describe(gpu)));
  }
  const Fact<std::string>& driver = host.nvidia.module.version;
  return strf(
      "{} has {}{}", host.name, prose_list(names),
      driver.known() && host.has_gpu(Vendor::nvidia) ? ", with NVIDIA driver " + driver.value : "");
}

void show_gpu(Page& page, const Gpu& gpu, size_t index) {
  page.verbatim(strf("GPU {}", index), describe(gpu), Tone::strong);
  Strings parts;
  if (!gpu.pci.empty()) parts.push_back("at " + gpu.pci);
  if (gpu.integrated.is(true)) parts.emplace_back("integrated");
  if (gpu.memory_bytes.known()) parts.push_back(byte_size(gpu.memory_bytes.value));
  if (gpu.integrated.is(true) && gpu.shared_memory_bytes.known())
    parts.push_back(byte_size(gpu.shared_memory_bytes.value) + " shared");
  if (gpu.devices.size() > 1 || (gpu.vendor == Vendor::nvidia && !gpu.devices.empty()))
    parts.push_back(
        counted(gpu.devices.size(), gpu.vendor == Vendor::amd ? "partition" : "MIG instance"));
  if (!gpu.devices.empty() && gpu.devices[0].compute_units)
    parts.push_back(strf("{} compute units{}", gpu.devices[0].compute_units.value_or(0),
                         gpu.devices.size() > 1 ? " each" : ""));
  if (gpu.driver_version.known())
    parts.push_back("driver " + gpu.driver_version.value);
  else if (!gpu.kernel_driver.unknown())
    parts.push_back(gpu.kernel_driver.known() ? "driver " + gpu.kernel_driver.value
                                              : "no driver bound");
  if (gpu.problem.value != 0) parts.push_back(strf("not working (code {})", gpu.problem.value));
  if (gpu.pcie_atomics.is(false)) parts.emplace_back("no PCIe atomics");
  if (is_card(gpu) && gpu.bar_bytes.known())
    parts.push_back("BAR " + byte_size(gpu.bar_bytes.value));
  if (!gpu.arch.known()) parts.emplace_back("architecture unknown");
  page.field("", join(parts, ", "));
}

std::string describe(const KernelModule& module) {
  if (!module.loaded.known()) return "unknown";
  if (module.loaded.value) return module.version.known() ? module.version.value : "loaded";
  if (!module.installed.known()) return "not loaded";
  return module.installed.value ? "installed, not loaded" : "not installed for this kernel";
}

std::string service_state(const Fact<bool>& running) {
  if (!running.known()) return "cannot be seen from here";
  return running.value ? "is running" : "is not running";
}

std::string caveat_of(const Visibility& visible, Vendor vendor) {
  if (!visible.hidden_by.empty()) return ", because of " + visible.hidden_by;
  if (visible.order_known) return "";
  return vendor == Vendor::nvidia ? " at most, fastest first" : " at most, in an unknown order";
}

void show_windows_drivers(Page& page, const Host& host) {
  const Fact<DriverLibrary>& nvcuda = host.nvidia.libcuda;
  if (host.has_gpu(Vendor::nvidia) && !nvcuda.unknown())
    page.verbatim("nvidia", nvcuda.known() ? nvcuda.value.path : "nvcuda.dll: not found");
  if (!host.has_gpu(Vendor::amd)) return;
  const AmdDriver& amd = host.amd;
  Strings parts = amd.hip_runtimes;
  if (parts.empty() && amd.module.installed.is(true))
    parts.emplace_back("no HIP runtime in System32");
  if (amd.adrenalin.known()) parts.insert(parts.begin(), "Adrenalin " + amd.adrenalin.value);
  page.field("amd", join(parts, ", "));
}

void show_drivers(Page& page, const Host& host) {
  const NvidiaDriver& nvidia = host.nvidia;
  if (host.has_gpu(Vendor::nvidia) || nvidia.libcuda.known()) {
    page.field("nvidia", "kernel module: " + describe(nvidia.module) +
                             (nvidia.open_module.is(true) ? " (open)" : ""));
    for (const auto& [name, library] :
         {std::pair("libcuda", &nvidia.libcuda), {"libnvidia-ml", &nvidia.libnvml}}) {
      if (library->absent()) page.field("", strf("{}: not found", name));
      if (library->known())
        page.verbatim("", strf("{}: {}{}", name, library->value.path,
                               library->value.kind == DriverKind::driver
                                   ? ""
                                   : " (" + to_string(library->value.kind) + ")"));
    }
    if (nvidia.nvswitch.is(true))
      page.field("", "NVSwitch; Fabric Manager " + service_state(nvidia.fabric_manager_running));
  }
  if (host.has_gpu(Vendor::amd)) {
    page.field("amdgpu", "kernel module: " + describe(host.amd.module));
    if (host.amd.hidden_nodes > 0)
      page.field("", counted(static_cast<uint64_t>(host.amd.hidden_nodes), "compute node") +
                         " withheld from this job or container");
  }
  std::map<Access, Strings> by_access;
  for (const DeviceNode& node : host.nodes)
    by_access[node.access].push_back(
        node.path + (node.access == Access::denied ? " (group " + node.group + ")" : ""));
  std::string_view label = "devices";
  for (const auto& [access, paths] : by_access)
    page.field(std::exchange(label, ""), strf("{}: {}", to_string(access), prose_list(paths, 6)));
}

void show_runtime(Page& page, const Host& host, std::string_view api,
                  const std::optional<ComputeRuntime>& runtime) {
  if (!runtime) return;
  page.verbatim(
      "intel", strf("{} loader: {}", api, runtime->loader.empty() ? "not found" : runtime->loader));
  if (runtime->drivers.empty() && !is_windows(host)) page.field("", "no driver of Intel's");
  for (const ComputeDriver& driver : runtime->drivers) {
    Strings known;
    for (size_t i = 0; i < host.gpus.size(); ++i)
      if (host.gpus[i].vendor == Vendor::intel && driver.knows(host.gpus[i].pci_id))
        known.push_back(strf("GPU {}", i));
    const std::string state =
        !driver.problem.empty() ? driver.problem
        : driver.devices.empty()
            ? "its table of GPUs was not recognised"
            : "it knows " + (known.empty() ? "none of these GPUs" : prose_list(known));
    page.verbatim("", strf("{}: {}", trim(driver.library + " " + driver.version), state));
  }
}

void show_visibility(Page& page, const Host& host) {
  std::string_view label = "variables";
  for (const auto& [name, value] : host.variables)
    page.verbatim(std::exchange(label, ""), strf("{}={}", name, value));
  label = "visible";
  for (const Vendor vendor : served_vendors()) {
    if (!host.has_gpu(vendor)) continue;
    const Visibility visible = visible_devices(host, vendor);
    Strings gpus;
    for (const VisibleDevice& device : visible.devices)
      add_once(gpus, strf("GPU {}{}", device.gpu,
                          device.arch && !device.override_variable.empty()
                              ? " as " + to_string(*device.arch)
                              : ""));
    page.field(std::exchange(label, ""),
               strf("to {}: {}{}", title(backend_of(vendor)),
                    gpus.empty() ? "none" : join(gpus, ", "), caveat_of(visible, vendor)));
  }
}

}  // namespace

void show_host(Page& page, const Host& host) {
  page.gap().line(summary_of(host), Tone::strong);
  show_system(page, host);
  for (size_t i = 0; i < host.gpus.size(); ++i) show_gpu(page, host.gpus[i], i);
  if (host.gpus.empty())
    page.field("GPUs", host.gpus_listed.known() ? "none"
                                                : "unknown: " + to_string(host.gpus_listed.source));
  if (!host.described) (is_windows(host) ? show_windows_drivers : show_drivers)(page, host);
  show_runtime(page, host, "Level Zero", host.intel.level_zero);
  show_runtime(page, host, "OpenCL", host.intel.opencl);
  show_visibility(page, host);
  std::string_view label = "toolkits";
  for (const Toolkit& toolkit : host.toolkits) {
    page.verbatim(
        std::exchange(label, ""),
        strf("{} {} in {}", title(toolkit.backend),
             toolkit.version.known() ? toolkit.version.value : "of unknown version", toolkit.path));
    Strings parts;
    for (const Part& part : toolkit.parts)
      if (!contains(part.name, "version"))
        parts.push_back(part.name + (part.version.empty() ? "" : " " + part.version));
    page.field("", parts.empty() ? "" : "with " + join(parts, ", "));
  }
  if (host.opencl) page.verbatim(label, "OpenCL in " + host.opencl->prefix);
  label = "Vulkan";
  for (const VulkanDriver& driver : host.vulkan.value_or(VulkanDrivers()))
    page.verbatim(std::exchange(label, ""),
                  driver.library + (!driver.problem.empty()      ? ": " + driver.problem
                                    : served_by(driver) == "cpu" ? " (on the CPU)"
                                                                 : ""));
  for (const std::string& note : host.notes) page.field("note", note);
}

}  // namespace gpuwhy
