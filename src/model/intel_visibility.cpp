// Which of Intel's GPUs a process would use, after compute-runtime's parseAffinityMask and SYCL's
// device selector.
#include "model/visibility.h"

namespace gpuwhy {
namespace {

using GpuIndexes = std::vector<size_t>;

constexpr const char* kAffinityMask = "ZE_AFFINITY_MASK";
constexpr const char* kDeviceSelector = "ONEAPI_DEVICE_SELECTOR";

Access render_access(const Host& host, const Gpu& gpu) {
  return gpu.render_minor ? host.access(render_node(*gpu.render_minor)) : Access::unknown;
}

/// Somebody has given it to another machine, container or job.
bool is_set_aside(const Host& host, const Gpu& gpu) {
  const Access access = render_access(host, gpu);
  return gpu.kernel_driver.is("vfio-pci") || access == Access::missing || access == Access::blocked;
}

bool can_be_opened(const Host& host, const Gpu& gpu) {
  if (is_windows(host)) return !is_out_of_service(host, gpu);
  return (gpu.kernel_driver.unknown() || one_of(gpu.kernel_driver.value, {"i915", "xe"})) &&
         render_access(host, gpu) != Access::denied;
}

/// An entry that cannot be followed keeps all. So does one that may count a Max's two tiles.
GpuIndexes picked_by(const Strings& entries, const GpuIndexes& all, const Host& host) {
  const bool has_tiles = std::ranges::any_of(
      all, [&](size_t gpu) { return host.gpus[gpu].arch.value.gfx.starts_with("pvc"); });
  GpuIndexes picked;
  for (const std::string& entry : entries) {
    if (entry == "-1") continue;
    const auto index = parse_number(before(entry, "."));
    if (!index || (has_tiles && *index < 2 * all.size())) return all;
    if (*index < all.size()) add_once(picked, all[*index]);
  }
  std::ranges::sort(picked, {}, [&](size_t gpu) { return std::ranges::find(all, gpu); });
  return picked;
}

/// Terms are BACKEND:DEVICES, and those that start with ! take away. Only Level Zero's count.
GpuIndexes selected_by(const std::string& selector, const GpuIndexes& all, const Host& host) {
  Strings wanted;
  Strings discarded;
  bool only_discards = true;
  for (const std::string& term : words(lower(selector), ";")) {
    if (!contains(term, ":")) return all;
    const bool discards = term.starts_with('!');
    only_discards = only_discards && discards;
    if (!one_of(trim(before(term, ":"), "! "), {"level_zero", "*"})) continue;
    for (const std::string& device : words(after(term, ":"), ", "))
      if (!one_of(device, {"cpu", "fpga"})) (discards ? discarded : wanted).push_back(device);
  }
  GpuIndexes left = only_discards ? all : picked_by(wanted, all, host);
  for (const std::string& device : discarded) {
    if (one_of(device, {"*", "gpu"})) return {};
    if (const auto index = parse_number(device); index && *index < all.size())
      std::erase(left, all[*index]);
  }
  return left;
}

/// Cards are taken to be what is meant, so integrated graphics count only where none is left.
Visibility intel_devices(const Host& host, bool through_sycl) {
  const auto is_a_card = [&](size_t gpu) { return is_card(host.gpus[gpu]); };
  Visibility seen;
  GpuIndexes left;
  for (size_t i = 0; i < host.gpus.size(); ++i) {
    const Gpu& gpu = host.gpus[i];
    if (gpu.vendor != Vendor::intel || is_set_aside(host, gpu)) continue;
    if (can_be_opened(host, gpu))
      left.push_back(i);
    else if (is_card(gpu))
      seen.dropped.push_back(i);
  }
  if (!seen.dropped.empty() && std::ranges::none_of(left, is_a_card)) return {};
  std::ranges::stable_partition(left, is_a_card);
  const GpuIndexes unmasked = left;
  if (const Strings mask = words(lookup(host.variables, kAffinityMask), ", ");
      !mask.empty() && !left.empty()) {
    left = picked_by(mask, left, host);
    if (left.empty()) return {.hidden_by = kAffinityMask};
  }
  if (through_sycl && !left.empty()) {
    left = selected_by(lookup(host.variables, kDeviceSelector), left, host);
    if (left.empty()) return {.hidden_by = kDeviceSelector};
  }
  if (std::ranges::any_of(left, is_a_card)) std::erase_if(left, std::not_fn(is_a_card));
  for (const size_t gpu : left) {
    const Fact<Arch>& arch = host.gpus[gpu].arch;
    seen.devices.push_back(
        {.gpu = gpu,
         .arch = arch.known() ? std::optional(arch.value) : std::nullopt,
         .ordinal = static_cast<int>(std::ranges::find(unmasked, gpu) - unmasked.begin())});
  }
  return seen;
}

}  // namespace

Visibility visible_to_xpu(const Host& host, const RuntimeLimits&) {
  return intel_devices(host, true);
}

Visibility visible_to_openvino(const Host& host) { return intel_devices(host, false); }

}  // namespace gpuwhy
