#include "judge/inspect.h"

#include "catalog/gpu_names.h"
#include "judge/coverage.h"

namespace gpuwhy {
namespace {

using Kind = Coverage::Kind;

Strings& list_for(Kind kind, GpusServed& served) {
  switch (kind) {
    case Kind::native: return served.native;
    case Kind::jit: return served.compiled;
    case Kind::none: return served.unserved;
    default: return served.partly;
  }
}

}  // namespace

std::vector<GpuName> well_known_gpus(const Catalog& catalog) {
  std::vector<GpuName> gpus;
  for (const char* name :
       {"GTX 1080",     "V100",       "T4",         "A100",        "RTX 3090",   "RTX 4090",
        "H100",         "B200",       "RTX 5090",   "MI50",        "MI100",      "MI250X",
        "MI300X",       "MI355X",     "RX 6800 XT", "RX 7900 XTX", "RX 7800 XT", "RX 7600",
        "Radeon 8060S", "RX 9060 XT", "RX 9070 XT", "Arc A770",    "Arc B580",   "Arc 140V"})
    if (const auto gpu = find_gpu(catalog, name)) gpus.push_back({name, gpu->arch});
  return gpus;
}

std::vector<GpusServed> gpus_served(const Catalog& catalog, const std::vector<Build>& builds) {
  const std::vector<GpuName> gpus = well_known_gpus(catalog);
  std::vector<GpusServed> all;
  for (size_t target = 0; target < builds.size(); ++target) {
    for (const Package& package : builds[target].packages) {
      GpusServed served{target, package.name};
      bool any = false;
      for (const auto& [name, arch] : gpus) {
        const Kind kind = coverage_of(package, arch).kind;
        if (kind == Kind::no_code || kind == Kind::only_stubs) continue;
        any = true;
        list_for(kind, served).push_back(name);
      }
      if (any && is_fully_read(package)) all.push_back(std::move(served));
    }
  }
  return all;
}

}  // namespace gpuwhy
