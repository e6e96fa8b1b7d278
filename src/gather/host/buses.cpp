// GPUs as the PCI bus and the DRM subsystem list them. Neither needs a vendor's driver.
#include "base/path.h"
#include "gather/host/parts.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

struct PciDevice {
  std::string folder;
  std::string address;
  std::optional<uint64_t> vendor;
  std::optional<uint64_t> device;
  std::optional<uint64_t> kind;  // class and subclass
  std::string driver;
};

/// Captures differ in which of the files they kept, so each fact has two sources.
PciDevice read_device(const Tree& tree, const std::string& folder, const std::string& address) {
  const StringMap event = parse_pairs(tree.text(folder + "/uevent"), '=');
  const auto number = [&](const char* file, std::string_view fallback) {
    const auto value = parse_number(tree.text(path_join(folder, file)), 16);
    return value ? value : parse_number(fallback, 16);
  };
  const std::string id = lookup(event, "PCI_ID");
  PciDevice pci{folder, address.empty() ? lookup(event, "PCI_SLOT_NAME") : address,
                number("vendor", before(id, ":")), number("device", after(id, ":")),
                number("class", lookup(event, "PCI_CLASS"))};
  if (pci.kind) *pci.kind >>= 8;
  pci.driver = base_name(tree.read_link(folder + "/driver").value_or(lookup(event, "DRIVER")));
  return pci;
}

Vendor vendor_of(const PciDevice& pci) { return vendor_with_pci_id(pci.vendor); }

bool is_gpu(const PciDevice& pci) { return is_gpu_class(vendor_of(pci), pci.kind.value_or(0)); }

bool is_nvswitch(const PciDevice& pci) {
  // Old chipsets by NVIDIA have bridges of this class too.
  constexpr uint64_t kFirstSwitch = 0x1ac0;
  return vendor_of(pci) == Vendor::nvidia && pci.kind == 0x0680 && pci.device >= kFirstSwitch;
}

void add_gpu(const Tree& tree, const PciDevice& pci, Host& host) {
  Gpu& gpu = gpu_at(host, vendor_of(pci), pci.address);
  if (pci.vendor && pci.device) gpu.pci_id = strf("{:04x}:{:04x}", *pci.vendor, *pci.device);
  if (!pci.driver.empty())
    gpu.kernel_driver.set(pci.driver, pci.folder + "/driver");
  else if (!gpu.kernel_driver.known() && captured(tree, "/sys/module"))
    gpu.kernel_driver.set_absent(pci.folder + "/driver");

  const auto fill_size = [&](Fact<uint64_t>& fact, const char* file) {
    const std::string path = path_join(pci.folder, file);
    if (const auto bytes = parse_number(tree.text(path))) fact.fill(*bytes, path);
  };
  fill_size(gpu.memory_bytes, "mem_info_vram_total");
  fill_size(gpu.shared_memory_bytes, "mem_info_gtt_total");
  if (const auto used = parse_number(tree.text(pci.folder + "/mem_info_vram_used"));
      used && tree.is_live())
    gpu.free_bytes = gpu.memory_bytes.value - std::min(*used, gpu.memory_bytes.value);
  if (one_of(pci.driver, {"amdgpu", "nouveau", "i915", "xe"}))
    for (const std::string& node : tree.glob(pci.folder, "drm/renderD*"))
      gpu.render_minor = parse_int(after(base_name(node), "renderD"));
  if (const std::string name = tree.text(pci.folder + "/product_name");
      !name.empty() && gpu.vendor == Vendor::amd)
    gpu.name.fill(name, pci.folder + "/product_name");
  const std::string block = pci.folder + "/ip_discovery/die/0/11/0/";
  if (tree.exists(block + "major"))
    gpu.graphics_ip = join(
        {tree.text(block + "major"), tree.text(block + "minor"), tree.text(block + "revision")},
        ".");
}

}  // namespace

void read_buses(const Tree& tree, Host& host) {
  const std::string bus = "/sys/bus/pci/devices";
  if (const auto addresses = tree.list(bus)) {
    host.gpus_listed.set(true, bus);
    host.nvidia.nvswitch.set(false, bus);
    for (const std::string& address : *addresses) {
      const std::string folder = path_join(bus, address);
      // A large server has hundreds of devices, and this one file rules most of them out.
      if (const std::string kind = tree.text(folder + "/class");
          !kind.empty() && !starts_with_any(kind, {"0x03", "0x12", "0x0680"}))
        continue;
      const PciDevice pci = read_device(tree, folder, address);
      if (is_gpu(pci)) add_gpu(tree, pci, host);
      if (is_nvswitch(pci) && pci.driver != "vfio-pci") host.nvidia.nvswitch.set(true, folder);
    }
  } else if (tree.is_live() && tree.is_folder("/sys/bus")) {
    host.gpus_listed.set(true, "/sys/bus, which has no PCI bus");
  } else {
    host.gpus_listed.set_unknown(strf("{}: {}", bus, addresses.error().message));
  }
  for (const std::string& card : tree.glob("/sys/class/drm", "card[0-9]*"))
    if (!contains(base_name(card), "-"))  // card1-DP-1 is a connector
      if (const PciDevice pci = read_device(tree, card + "/device", ""); is_gpu(pci))
        add_gpu(tree, pci, host);
}

}  // namespace gpuwhy
