#include "gather/host/windows_host.h"

#include "base/path.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

constexpr const char* kDeviceManager = "Device Manager";
constexpr const char* kDriverKey = "the driver's key in the registry";

/// The four hexadecimal digits that follow a mark such as "VEN_".
std::optional<uint64_t> number_in_ids(const WindowsDevice& device, std::string_view mark) {
  for (const std::string& id : device.ids)
    if (const auto number = parse_number(after(upper(id), mark).substr(0, 4), 16)) return number;
  return std::nullopt;
}

/// Hyper-V and Windows Sandbox lend the host's GPU through an adapter of Microsoft's.
bool is_lent_gpu(const WindowsDevice& device) {
  return number_in_ids(device, "VEN_") == 0x1414U && number_in_ids(device, "DEV_") == 0x008eU;
}

/// Microsoft's basic driver takes any display adapter that has no other.
bool lacks_driver(const WindowsDevice& device) {
  return lower(device.service) == "basicdisplay" || (device.service.empty() && device.problem);
}

std::string pci_address(const WindowsDevice& device) {
  if (!device.bus || !device.address) return {};
  return strf("{:04x}:{:02x}:{:02x}.{:x}", *device.bus >> 8, *device.bus & 0xff,
              *device.address >> 16, *device.address & 0xffff);
}

/// Without the vendor's driver, the name and the registry's values are the basic driver's own.
void take_driver_facts(const WindowsDevice& device, Gpu& gpu) {
  gpu.kernel_driver.set(device.service, kDeviceManager);
  if (!device.name.empty()) gpu.name.set(device.name, kDeviceManager);
  if (!device.driver_version.empty()) gpu.driver_version.set(device.driver_version, kDriverKey);
  if (device.memory_bytes.value_or(0) > 0)
    gpu.memory_bytes.set(device.memory_bytes.value_or(0), kDriverKey);
  if (device.offers_vulkan) gpu.offers_vulkan.set(true, kDriverKey);
}

void add_adapter(const WindowsDevice& device, Host& host) {
  const auto maker = number_in_ids(device, "VEN_");
  const Vendor vendor = vendor_with_pci_id(maker);
  if (!is_gpu_class(vendor, number_in_ids(device, "CC_").value_or(0))) return;
  Gpu& gpu = host.gpus.emplace_back(Gpu{.vendor = vendor, .pci = pci_address(device)});
  if (const auto model = number_in_ids(device, "DEV_"))
    gpu.pci_id = strf("{:04x}:{:04x}", maker.value_or(0), *model);
  if (device.problem)
    gpu.problem.set(*device.problem, kDeviceManager);
  else
    gpu.problem.set_unknown("Windows does not say whether it has started");
  if (lacks_driver(device))
    gpu.kernel_driver.set_absent(kDeviceManager);
  else if (!device.service.empty())
    take_driver_facts(device, gpu);
  if (vendor == Vendor::amd && !device.adrenalin.empty() && !is_out_of_service(host, gpu))
    host.amd.adrenalin.fill(device.adrenalin, kDriverKey);
}

void read_adapters(const Result<std::vector<WindowsDevice>>& devices, Host& host) {
  if (!devices) return host.gpus_listed.set_unknown("SetupAPI: " + devices.error().message);
  for (const WindowsDevice& device : *devices) add_adapter(device, host);
  const auto is_real = [](const WindowsDevice& device) {
    return number_in_ids(device, "VEN_") > 0U;
  };
  if (std::ranges::none_of(*devices, is_real))
    host.gpus_listed.set_unknown("Windows shows no PCI device, as in a container or under Wine");
  else if (std::ranges::any_of(*devices, is_lent_gpu))
    host.gpus_listed.set_unknown("this virtual machine borrows a GPU, and does not show which");
  else
    host.gpus_listed.set(true, kDeviceManager);
}

/// The vendor's driver as a whole. A GPU that has stopped may be left with another version of it.
KernelModule driver_of_vendor(const Host& host, Vendor vendor) {
  KernelModule module;
  if (!host.has_gpu(vendor)) return module;
  Strings in_service;
  Strings stopped;
  bool may_run = false;
  for (const Gpu& gpu : host.gpus) {
    if (gpu.vendor != vendor) continue;
    const bool is_out = is_out_of_service(host, gpu);
    may_run |= !is_out;
    if (!is_out && gpu.problem.known()) module.loaded.set(true, kDeviceManager);
    if (gpu.kernel_driver.known()) module.installed.set(true, kDeviceManager);
    const std::string& spelt = gpu.driver_version.value;
    const std::string version = vendor == Vendor::nvidia ? nvidia_driver_number(spelt) : spelt;
    if (!version.empty()) add_once(is_out ? stopped : in_service, version);
  }
  if (!may_run) module.loaded.set(false, kDeviceManager);
  const Strings& versions = may_run ? in_service : stopped;
  if (versions.size() == 1) module.version.set(versions[0], kDriverKey);
  if (versions.size() > 1) module.version.set_unknown("its GPUs have " + prose_list(versions));
  return module;
}

void read_system_folder(const WindowsMachine& machine, Host& host) {
  const std::string& folder = machine.system_folder;
  if (!machine.system_files) {
    const std::string why = strf("{}: {}", folder, machine.system_files.error().message);
    host.nvidia.libcuda.set_unknown(why);
    return host.amd.module.installed.set_unknown(why);
  }
  host.nvidia.libcuda.set_absent(folder);
  // Intel's graphics driver brings both loaders, and keeps the rest to itself.
  const auto runtime_of = [&](const char* loader) {
    ComputeRuntime runtime;
    for (const std::string& file : *machine.system_files)
      if (lower(file) == loader) runtime.loader = path_join(folder, file);
    return runtime;
  };
  if (host.has_gpu(Vendor::intel))
    host.intel = {runtime_of("ze_loader.dll"), runtime_of("opencl.dll")};
  for (const std::string& file : *machine.system_files) {
    const std::string name = lower(file);
    if (name == "nvcuda.dll") host.nvidia.libcuda.set({path_join(folder, file)}, folder);
    // Older drivers keep it elsewhere, so it is never known to be absent.
    if (name == "nvml.dll") host.nvidia.libnvml.set({path_join(folder, file)}, folder);
    if (name == "amdhip64.dll" || matches("amdhip64_[0-9]*.dll", name))
      host.amd.hip_runtimes.push_back(name);
  }
  std::ranges::sort(host.amd.hip_runtimes, natural_less);
}

}  // namespace

void read_windows_host(const WindowsMachine& machine, Host& host) {
  System& system = host.system;
  system.os.set(Os::windows, "the registry");
  system.distribution.set(to_string(Os::windows), "the registry");
  if (!machine.build.empty()) system.kernel.set("10.0." + machine.build, "the registry");
  if (machine.cpu == "AMD64")
    system.cpu.set("x86_64", "the registry");
  else
    system.cpu.set_unknown(strf("the processor is '{}', and x86-64 is emulated", machine.cpu));
  // Only a variable with a value is set, to a Windows program's C library.
  std::erase_if(host.variables, [](const auto& entry) { return entry.second.empty(); });

  read_adapters(machine.devices, host);
  host.nvidia.module = driver_of_vendor(host, Vendor::nvidia);
  host.amd.module = driver_of_vendor(host, Vendor::amd);
  read_system_folder(machine, host);
}

}  // namespace gpuwhy
