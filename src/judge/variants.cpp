#include "judge/variants.h"

#include "base/version.h"

namespace gpuwhy {
namespace {

/// What is not known is taken to suit: the stages that need it then say that it is unknown.
bool suits(const Variant& variant, const Gpu& gpu, const Host& host) {
  if (!variant.backend.known() || !serves(variant.backend.value, gpu.vendor)) return false;
  if (gpu.arch.known() && gpu.arch.value.sm < variant.oldest_sm) return false;
  const KernelModule* module = module_of(host, gpu.vendor);
  return !module || !module->version.known() ||
         Version(module->version.value).part(0) >= variant.oldest_driver;
}

/// Those that a process would see come first, in its order.
std::vector<const Gpu*> gpus_in_order(const Host& host) {
  std::vector<const Gpu*> gpus;
  for (const Vendor vendor : served_vendors())
    for (const VisibleDevice& device : visible_devices(host, vendor).devices)
      add_once(gpus, &host.gpus[device.gpu]);
  for (const Gpu& gpu : host.gpus) add_once(gpus, &gpu);
  return gpus;
}

/// The GPU that a back end would use by default; null if it has none.
const Gpu* default_gpu(const Variant& variant, const std::vector<const Gpu*>& gpus,
                       bool cards_only) {
  for (const Gpu* gpu : gpus)
    if (variant.backend.known() && serves(variant.backend.value, gpu->vendor) &&
        (!cards_only || is_card(*gpu)))
      return gpu;
  return nullptr;
}

}  // namespace

size_t choose_variant(const Package& package, const Package* parent, const Host& host) {
  std::vector<size_t> allowed;
  for (size_t i = 0; i < package.variants.size(); ++i)
    if (!parent || package.variants[i].backend.is(parent->backend.value)) allowed.push_back(i);
  const std::vector<const Gpu*> gpus = gpus_in_order(host);
  for (const bool cards_only : {true, false})
    for (const size_t i : allowed)
      if (const Gpu* gpu = default_gpu(package.variants[i], gpus, cards_only);
          gpu && suits(package.variants[i], *gpu, host))
        return i;
  for (const size_t i : allowed)
    if (!package.variants[i].backend.known() && !gpus.empty()) return i;
  // One for the right vendor gets the more useful answer: what keeps it from this GPU.
  for (const size_t i : allowed)
    if (default_gpu(package.variants[i], gpus, false)) return i;
  return allowed.empty() ? 0 : allowed[0];
}

Package as_variant(const Package& package, size_t variant) {
  Package chosen = package;
  adopt(chosen, package.variants[variant]);
  chosen.variants.clear();
  std::erase_if(chosen.libraries, [&](const Library& library) {
    return library.variant.value_or(variant) != variant;
  });
  return chosen;
}

}  // namespace gpuwhy
