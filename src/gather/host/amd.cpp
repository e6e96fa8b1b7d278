// AMD's compute driver (KFD) and the topology that it publishes.
#include <cerrno>

#include "base/path.h"
#include "gather/host/parts.h"

namespace gpuwhy {
namespace {

class Properties {
 public:
  explicit Properties(std::string_view text) : pairs_(parse_pairs(text, ' ')) {}
  uint64_t operator[](std::string_view key) const {
    return parse_number(lookup(pairs_, key)).value_or(0);
  }
  /// Zero if the value is too large to be meant.
  int small(std::string_view key) const { return parse_int(lookup(pairs_, key)).value_or(0); }

 private:
  StringMap pairs_;
};

/// A partition's number is folded into the function bits of its GPU's address.
std::string pci_address(const Properties& node, const Host& host) {
  const uint64_t location = node["location_id"];
  const std::string slot =
      strf("{:04x}:{:02x}:{:02x}.", node["domain"], location >> 8 & 0xff, location >> 3 & 31);
  const std::string exact = slot + std::to_string(location & 7);
  return std::ranges::find(host.gpus, exact, &Gpu::pci) != host.gpus.end() ? exact : slot + "0";
}

void read_atomics(const Tree& tree, const std::string& folder, Gpu& gpu) {
  constexpr uint64_t kPcieLink = 2;
  constexpr uint64_t kNoAtomics = 0b1100;  // 32-bit and 64-bit
  const std::string path = folder + "/io_links/0/properties";
  const Properties link(tree.text(path));
  if (link["type"] == kPcieLink) gpu.pcie_atomics.set((link["flags"] & kNoAtomics) == 0, path);
}

void add_node(const Tree& tree, const std::string& folder, const Properties& node, Host& host) {
  const std::string source = folder + "/properties";
  Gpu& gpu = gpu_at(host, Vendor::amd, pci_address(node, host));
  if (gpu.pci_id.empty() && node["device_id"]) gpu.pci_id = strf("1002:{:04x}", node["device_id"]);
  gpu.kernel_driver.fill("amdgpu", folder);
  if (const int target = node.small("gfx_target_version"))
    gpu.arch.set(Arch::amd(target / 10000, target / 100 % 100, target % 100), source);

  constexpr uint64_t kSramEcc = 0x04000000;
  if (node["capability"]) gpu.sram_ecc.set((node["capability"] & kSramEcc) != 0, source);

  Device device{.index = parse_int(base_name(folder)).value_or(0)};
  if (node.small("drm_render_minor")) device.render_minor = node.small("drm_render_minor");
  if (const int per_unit = node.small("simd_per_cu"))
    device.compute_units = node.small("simd_count") / per_unit;
  if (node["unique_id"]) device.uuid = strf("GPU-{:016x}", node["unique_id"]);
  for (const std::string& bank : tree.glob(folder, "mem_banks/*/properties"))
    device.memory_bytes =
        device.memory_bytes.value_or(0) + Properties(tree.text(bank))["size_in_bytes"];
  if (gpu.uuid.empty()) gpu.uuid = device.uuid;
  gpu.devices.push_back(device);
  if (device.render_minor) gpu.render_minor.reset();
  read_atomics(tree, folder, gpu);
}

void read_topology(const Tree& tree, Host& host) {
  std::string nodes = "/sys/devices/virtual/kfd/kfd/topology/nodes";
  if (!tree.is_folder(nodes)) nodes = "/sys/class/kfd/kfd/topology/nodes";
  if (!tree.is_folder(nodes)) {
    if (captured(tree, "/sys/module") && captured(tree, "/sys/class"))
      host.amd.cpu_nodes.set_absent(nodes);
    return;
  }
  int cpu_nodes = 0;
  const Strings folders = tree.glob(nodes, "[0-9]*");
  bool complete = !folders.empty();
  for (const std::string& folder : folders) {
    const auto text = tree.read(folder + "/properties");
    if (!text && text.error().number == EPERM)
      ++host.amd.hidden_nodes;
    else if (!text || !contains(*text, "simd_count"))
      complete = false;
    else if (const Properties node(*text); node["simd_count"] > 0)
      add_node(tree, folder, node, host);
    else
      ++cpu_nodes;
  }
  // Only a whole topology shows that a GPU has no node.
  if (complete)
    host.amd.cpu_nodes.set(cpu_nodes, nodes);
  else
    host.amd.cpu_nodes.set_unknown(nodes + " could not be read in full");
  host.amd.module.loaded.set(true, nodes);
  for (Gpu& gpu : host.gpus)
    if (gpu.devices.size() == 1 && gpu.devices[0].memory_bytes)
      gpu.memory_bytes.fill(gpu.devices[0].memory_bytes.value_or(0), nodes);
}

}  // namespace

void read_amd(const Tree& tree, const StringMap&, Host& host) {
  host.amd.module = read_kernel_module(tree, host, "amdgpu", {"amdgpu"});
  read_topology(tree, host);
  if (!host.system.wsl.is(true)) return;
  host.amd.librocdxg.set_absent("/opt/rocm*/lib and /usr/lib");
  for (const char* pattern :
       {"opt/rocm*/lib/librocdxg.so*", "usr/lib/librocdxg.so*", "usr/lib/*/librocdxg.so*"})
    for (const std::string& path : tree.glob("/", pattern)) host.amd.librocdxg.fill(path, path);
}

}  // namespace gpuwhy
