#include "model/visibility.h"

#include "base/format.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

struct Candidate {
  VisibleDevice device;
  std::optional<std::string> uuid;  // lower case; empty if the device is known to have none
};
using Candidates = std::vector<Candidate>;

bool is_withheld(Access access) { return access == Access::missing || access == Access::blocked; }

/// The runtimes read a mask differently. A repeated device makes CUDA hide all, ends ROCR's list,
/// and is skipped by HIP.
enum class Runtime { cuda, rocr, hip };

/// HIP takes the first that starts so, and the others only a start that is unique.
std::optional<size_t> find_by_uuid(const Candidates& all, const std::string& token,
                                   Runtime runtime) {
  if (runtime == Runtime::hip && token != "GPU-" + lower(token.substr(4))) return std::nullopt;
  std::optional<size_t> found;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!all[i].uuid.value_or("").starts_with(lower(token))) continue;
    if (runtime == Runtime::hip) return i;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

/// CUDA stops at the first character that is no digit, so "0 1" and "0;1" mean 0. ROCr reads a C
/// integer. HIP takes only a number as it would itself print it.
std::optional<size_t> parse_index(const std::string& token, Runtime runtime) {
  if (runtime == Runtime::cuda)
    return parse_number(token.substr(0, token.find_first_not_of("0123456789")));
  char* end = nullptr;
  const long index = std::strtol(token.c_str(), &end, 0);
  if (token.empty() || *end != '\0' || index < 0) return std::nullopt;
  if (runtime == Runtime::hip && token != std::to_string(index)) return std::nullopt;
  return static_cast<size_t>(index);
}

/// A token that names no device ends the list. Where a token cannot be told because we lack the
/// identifiers that it could name, every device stays and `sure` is cleared.
Candidates apply_mask(const Candidates& all, std::string_view mask, Runtime runtime, bool& sure) {
  if (runtime == Runtime::hip && mask.size() > 1 && mask.front() == '"' && mask.back() == '"')
    mask = mask.substr(1, mask.size() - 2);
  if (mask.ends_with(',')) mask.remove_suffix(1);
  std::vector<size_t> chosen;
  for (const std::string_view field : split(mask, ',')) {
    const std::string token(runtime == Runtime::hip ? field : trim(field));
    // ROCr fails to start on an empty entry, if it reads that far.
    if (runtime == Runtime::rocr && token.empty() && chosen.size() < all.size()) return {};
    const bool is_mig = lower(token).starts_with("mig-");
    const bool is_uuid = is_mig || lower(token).starts_with("gpu-");
    const auto index = is_uuid ? find_by_uuid(all, token, runtime) : parse_index(token, runtime);
    const bool could_name_one =
        is_mig ? runtime == Runtime::cuda
               : std::ranges::any_of(all, [](const Candidate& c) { return !c.uuid; });
    if (is_uuid && !index && could_name_one && chosen.empty()) {
      sure = false;
      return all;
    }
    if (!index || *index >= all.size()) break;
    if (has(chosen, *index) && runtime == Runtime::cuda) return {};
    if (has(chosen, *index) && runtime == Runtime::rocr) break;
    add_once(chosen, *index);
  }
  Candidates kept;
  for (const size_t index : chosen) kept.push_back(all[index]);
  return kept;
}

void mask_with(const Host& host, const char* variable, Runtime runtime, Candidates& devices,
               Visibility& seen) {
  const auto mask = host.variables.find(variable);
  if (mask == host.variables.end() || devices.empty()) return;
  devices = apply_mask(devices, mask->second, runtime, seen.order_known);
  if (devices.empty()) seen.hidden_by = variable;
}

std::optional<Arch> known_arch(const Gpu& gpu) {
  return gpu.arch.known() ? std::optional(gpu.arch.value) : std::nullopt;
}

/// Where no GPU's node can be opened they all stay, so that the rules can say why.
bool is_kept_back(const Host& host, const Gpu& gpu) {
  // A container's /proc lists only the GPUs that it was given, while its /sys lists them all.
  if (!gpu.minor)
    return std::ranges::any_of(host.gpus, [](const Gpu& other) { return other.minor.has_value(); });
  const Access access = host.access(nvidia_node(*gpu.minor));
  if (access == Access::blocked) return true;
  const bool made_on_use =
      !host.system.container.known() && !host.nvidia.can_create_nodes.is(false);
  return (access == Access::denied || (access == Access::missing && !made_on_use)) &&
         std::ranges::any_of(host.gpus, [&](const Gpu& other) {
           return other.minor && host.access(nvidia_node(*other.minor)) == Access::ok;
         });
}

Candidates nvidia_devices(const Host& host, Visibility& seen) {
  Candidates all;
  for (size_t i = 0; i < host.gpus.size(); ++i) {
    const Gpu& gpu = host.gpus[i];
    if (gpu.vendor != Vendor::nvidia || gpu.excluded || is_out_of_service(host, gpu)) continue;
    if (!is_windows(host) && !gpu.kernel_driver.unknown() && !gpu.kernel_driver.is("nvidia"))
      continue;
    if (is_kept_back(host, gpu)) continue;
    const int ordinal = static_cast<int>(all.size());
    all.push_back({{.gpu = i, .arch = known_arch(gpu), .ordinal = ordinal},
                   gpu.uuid.empty() ? std::nullopt : std::optional(lower(gpu.uuid))});
  }
  const bool alike = std::ranges::all_of(
      all, [&](const Candidate& c) { return c.device.arch == all[0].device.arch; });
  const std::string mask = lower(lookup(host.variables, "CUDA_VISIBLE_DEVICES"));
  const bool by_position = !starts_with_any(trim(mask), {"gpu-", "mig-"});
  const bool fastest_first = lookup(host.variables, "CUDA_DEVICE_ORDER") != "PCI_BUS_ID";

  Candidates left = all;
  mask_with(host, "CUDA_VISIBLE_DEVICES", Runtime::cuda, left, seen);
  if (alike) seen.order_known = true;
  if (alike || left.empty() || !by_position || !fastest_first) return left;
  seen.order_known = false;
  return all;
}

/// Exactly three decimals, within the runtime's own limits.
std::optional<Arch> parse_override(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  if (text.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
  std::vector<int> numbers;
  for (const std::string_view part : split(text, '.'))
    numbers.push_back(parse_int(part).value_or(-1));
  if (numbers.size() != 3 || has(numbers, -1) || numbers[0] > 63 || std::ranges::max(numbers) > 255)
    return std::nullopt;
  return Arch::amd(numbers[0], numbers[1], numbers[2]);
}

void apply_override(const Host& host, const RuntimeLimits& limits, VisibleDevice& device) {
  const std::string general = "HSA_OVERRIDE_GFX_VERSION";
  auto setting = host.variables.find(strf("{}_{}", general, device.node));
  if (setting == host.variables.end() || !limits.per_gpu_overrides)
    setting = host.variables.find(general);
  // Windows has no ROCr, which takes all zeros for no override.
  if (setting != host.variables.end() && setting->second != "0.0.0" && !is_windows(host)) {
    device.override_variable = setting->first;
    const auto reported = parse_override(setting->second);
    device.override_malformed = !reported;
    if (reported && (!device.arch || device.arch->gfx != reported->gfx)) device.arch = reported;
  }
  if (device.arch && lookup(host.variables, "HSA_XNACK") == "1" &&
      device.arch->gfx.starts_with("gfx9"))
    device.arch->xnack = '+';
}

/// On Windows HIP has the GPUs in the driver's order, which only a tool's output shows.
bool is_in_unknown_order(const Host& host, const Candidates& all) {
  const auto is_unlike = [&](const Candidate& c) { return c.device.arch != all[0].device.arch; };
  const auto is_placed = [&](const Candidate& c) {
    return !host.gpus[c.device.gpu].devices.empty();
  };
  return is_windows(host) && !host.pasted && std::ranges::any_of(all, is_unlike) &&
         !std::ranges::all_of(all, is_placed);
}

Candidates amd_devices(const Host& host, Visibility& seen) {
  std::vector<std::pair<int, Candidate>> nodes;
  for (size_t i = 0; i < host.gpus.size(); ++i) {
    const Gpu& gpu = host.gpus[i];
    if (gpu.vendor != Vendor::amd || is_out_of_service(host, gpu)) continue;
    const VisibleDevice whole{.gpu = i, .arch = known_arch(gpu)};
    // With no topology to go by, each GPU is taken as one node, in bus order.
    if (gpu.devices.empty() && host.amd.cpu_nodes.unknown())
      nodes.push_back({static_cast<int>(i), {whole, std::nullopt}});
    for (const Device& device : gpu.devices)
      if (!device.render_minor || !is_withheld(host.access(render_node(*device.render_minor))))
        nodes.push_back({device.index, {whole, lower(device.uuid)}});
  }
  std::ranges::stable_sort(nodes, {}, &std::pair<int, Candidate>::first);

  Candidates devices;
  const int cpu_nodes = std::max(host.amd.cpu_nodes.value, 1);
  for (auto& [index, candidate] : nodes) {
    candidate.device.ordinal = static_cast<int>(devices.size());
    candidate.device.node = cpu_nodes + candidate.device.ordinal;
    apply_override(host, seen.limits, candidate.device);
    devices.push_back(candidate);
  }
  // One malformed override stops the runtime, whichever GPU it is for and whatever is masked later.
  const auto bad =
      std::ranges::find_if(devices, [](const Candidate& c) { return c.device.override_malformed; });
  for (Candidate& other : devices) {
    if (bad == devices.end()) break;
    other.device.override_variable = bad->device.override_variable;
    other.device.override_malformed = true;
  }
  if (!is_windows(host)) mask_with(host, "ROCR_VISIBLE_DEVICES", Runtime::rocr, devices, seen);
  std::erase_if(devices, [&](const Candidate& c) {
    const bool unknown = c.device.arch && has(seen.limits.unknown_processors, c.device.arch->gfx) &&
                         c.device.override_variable.empty();
    if (unknown) add_once(seen.dropped, c.device.gpu);
    return unknown;
  });
  for (Candidate& candidate : devices)
    if (!seen.limits.uuids_in_hip_mask) candidate.uuid = "";
  Candidates unmasked = devices;
  const bool has_hip_mask = host.variables.contains("HIP_VISIBLE_DEVICES");
  mask_with(host, has_hip_mask ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", Runtime::hip,
            devices, seen);
  if (devices.empty() || !is_in_unknown_order(host, unmasked)) return devices;
  seen.order_known = false;
  return unmasked;
}

Visibility listed_by(Candidates (*list)(const Host&, Visibility&), const Host& host,
                     const RuntimeLimits& limits) {
  Visibility seen{limits};
  for (const Candidate& candidate : list(host, seen)) seen.devices.push_back(candidate.device);
  return seen;
}

}  // namespace

Visibility visible_to_cuda(const Host& host, const RuntimeLimits&) {
  return listed_by(nvidia_devices, host, {});
}

Visibility visible_to_rocm(const Host& host, const RuntimeLimits& limits) {
  return listed_by(amd_devices, host, limits);
}

/// As ggml chooses: the cards, or else the processor's own graphics; Intel's cards are left out
/// beside another vendor's. Its mask counts in the drivers' order, which files do not show, so only
/// one that names nothing is followed.
Visibility visible_to_vulkan(const Host& host) {
  Visibility seen;
  const Gpu* main = main_gpu(host);
  const auto is_alike = [&](const Gpu& gpu) {
    return !main || std::pair(is_card(gpu), info_of(gpu.vendor).usual) ==
                        std::pair(is_card(*main), info_of(main->vendor).usual);
  };
  for (size_t i = 0; i < host.gpus.size(); ++i)
    if (const Gpu& gpu = host.gpus[i];
        is_alike(gpu) && !gpu.kernel_driver.absent() && !is_out_of_service(host, gpu))
      seen.devices.push_back(
          {.gpu = i, .arch = known_arch(gpu), .ordinal = static_cast<int>(seen.devices.size())});
  const auto mask = host.variables.find("GGML_VK_VISIBLE_DEVICES");
  if (mask == host.variables.end() || seen.devices.empty() || matches("[0-9]*", trim(mask->second)))
    return seen;
  return {.hidden_by = mask->first};
}

}  // namespace gpuwhy
