#include "gather/host/probe.h"

#include "base/system.h"
#include "catalog/gpu_names.h"
#include "catalog/typed_gpus.h"
#include "formats/symbols.h"
#include "gather/host/parts.h"
#include "gather/host/windows_host.h"
#include "gather/loader/intel_runtimes.h"
#include "gather/loader/vulkan.h"
#include "gather/toolkits/parts.h"
#include "gather/toolkits/toolkits.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

constexpr std::array kVendorReaders{read_amd, read_intel, read_nvidia};

bool needs_nvidia_smi(const Host& host, AskTool ask) {
  if (!host.nvidia.module.loaded.is(true)) return false;
  return std::ranges::any_of(host.gpus, [&](const Gpu& gpu) {
    if (gpu.vendor != Vendor::nvidia) return false;
    return ask == AskTool::for_everything || !gpu.arch.known() ||
           gpu.arch.source.is(Source::Kind::guess) || !host.nvidia.module.version.known();
  });
}

void sort_by_address(Host& host) {
  std::ranges::stable_sort(host.gpus, {},
                           [](const Gpu& gpu) { return std::pair(gpu.pci.size(), gpu.pci); });
}

}  // namespace

Gpu& gpu_at(Host& host, Vendor vendor, const std::string& pci) {
  const auto found = std::ranges::find(host.gpus, pci, &Gpu::pci);
  if (found != host.gpus.end() && !pci.empty()) return *found;
  return host.gpus.emplace_back(Gpu{.vendor = vendor, .pci = pci});
}

std::string machine_id(const Tree& tree) {
  std::string name = tree.text("/proc/sys/kernel/hostname") + tree.text("/etc/machine-id");
  if constexpr (kOnWindows) {
    if (tree.is_live()) name = windows_computer_name() + windows_machine_guid();
  }
  return name.empty() ? "" : strf("{:08x}", gnu_hash(name));
}

Host probe_host(const Tree& tree, const StringMap& variables, const Catalog& catalog, AskTool ask) {
  Host host;
  host.name = tree.text("/proc/sys/kernel/hostname");
  host.machine_id = machine_id(tree);
  for (const auto& [name, value] : variables)
    if (is_device_variable(name)) host.variables[name] = value;
  if constexpr (kOnWindows) {
    host.name = windows_computer_name();
    read_windows_host(ask_windows(), host);
    complete_from_catalog(catalog, host);
    sort_by_address(host);
    return host;
  }
  const StringMap own = tree.is_live() ? variables : StringMap();
  take_scheduler_name(host, own);

  read_platform(tree, own, host);
  read_buses(tree, host);
  for (const auto read : kVendorReaders) read(tree, own, host);
  complete_from_catalog(catalog, host);
  if (tree.is_live() && needs_nvidia_smi(host, ask)) {
    // Not having the tool is worth a note only if a verdict needed it.
    if (const auto asked = ask_nvidia_smi(host);
        !asked && (!asked.error().not_found() || needs_nvidia_smi(host, AskTool::for_verdict)))
      host.notes.push_back("nvidia-smi: " + asked.error().message);
    complete_from_catalog(catalog, host);
  }
  if (tree.is_live()) ask_fabric_state(host);
  sort_by_address(host);
  read_device_nodes(tree, host);
  host.toolkits = find_toolkits(tree, own);
  if (ask == AskTool::for_everything) {
    for (Toolkit& toolkit : host.toolkits) find_parts(tree, own, toolkit);
    host.opencl = find_opencl(tree, own, host.toolkits);
    if (captured(tree, "/usr/share"))
      host.vulkan = system_vulkan_drivers(tree, own, host.system.cpu.value);
  }
  const Gpu* main = main_gpu(host);
  const bool intel_matters =
      ask == AskTool::for_everything || !main || main->vendor == Vendor::intel;
  if (host.has_gpu(Vendor::intel) && intel_matters && captured(tree, "/usr"))
    host.intel = system_intel_runtimes(tree, own, host.system.cpu.value);
  return host;
}

Result<Host> describe_host(const Catalog& catalog, std::string_view gpus) {
  Host host{.name = std::string(trim(gpus)), .described = true};
  host.gpus_listed.set(true, "--gpu", FactState::assumed);
  GPUWHY_TRY(named, find_typed_gpus(catalog, gpus));
  for (const auto& [found, memory] : named) {
    Gpu& gpu = host.gpus.emplace_back(Gpu{.vendor = found.arch.vendor});
    if (!found.name.empty()) gpu.name.set(found.name, "--gpu");
    if (!memory.empty()) gpu.memory_bytes.set(memory[0], "--gpu, by the name", FactState::assumed);
    if (memory.size() > 1) gpu.largest_memory_bytes = memory.back();
    gpu.arch.set(found.arch,
                 found.name.empty() ? "--gpu" : "the catalog, by the name given to --gpu");
  }
  complete_from_catalog(catalog, host);
  return host;
}

void take_scheduler_name(Host& host, const StringMap& variables) {
  const std::string name = lookup(variables, "SLURMD_NODENAME");
  if (name.empty()) return;
  host.name = name;
  host.scheduler = "slurm";
}

void assume_driver(Host& host, const std::string& version) {
  const Source option(Source::Kind::option, "--driver");
  host.nvidia.module.version.set(version, option);
  host.nvidia.module.loaded.set(true, option, FactState::assumed);
  for (Fact<DriverLibrary>* library : {&host.nvidia.libcuda, &host.nvidia.libnvml})
    if (library->known() && library->value.kind == DriverKind::driver)
      library->value.version = version;
  if (host.nvidia.fabric_manager_version.known())
    host.nvidia.fabric_manager_version.set(version, option, FactState::assumed);
}

}  // namespace gpuwhy
