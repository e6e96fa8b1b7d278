// What sysfs says of Intel's GPUs beyond their ids.
#include "gather/host/parts.h"

namespace gpuwhy {
namespace {

/// Each line is a region's start, end and flags, and the third region is the GPU's memory.
void read_memory_window(const Tree& tree, const std::string& folder, Gpu& gpu) {
  const std::string path = folder + "/resource";
  const Strings numbers = words(tree.text(path));
  // A virtual function has only its share.
  if (numbers.size() < 9 || tree.exists(folder + "/physfn")) return;
  const uint64_t start = parse_number(numbers[6], 16).value_or(0);
  const uint64_t end = parse_number(numbers[7], 16).value_or(0);
  if (start > 0 && end > start) gpu.bar_bytes.set(end - start + 1, path);
}

}  // namespace

void read_intel(const Tree& tree, const StringMap&, Host& host) {
  for (Gpu& gpu : host.gpus)
    if (gpu.vendor == Vendor::intel && !gpu.pci.empty())
      read_memory_window(tree, "/sys/bus/pci/devices/" + gpu.pci, gpu);
}

}  // namespace gpuwhy
