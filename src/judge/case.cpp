#include "judge/case.h"

#include "base/version.h"

namespace gpuwhy {

Loads loads_of(const Build& build, const Package& package, size_t variant) {
  return BuildIndex(build).loads_of(package, variant);
}

bool Case::is_reachable() const {
  const Vendor vendor = backend.known() ? vendor_of(backend.value) : Vendor::other;
  return host.access(info_of(vendor).control_node) == Access::ok ||
         host.access("/dev/dxg") == Access::ok;
}

std::optional<Arch> Case::arch() const {
  if (device) return device->arch;
  return gpu && gpu->arch.known() ? std::optional(gpu->arch.value) : std::nullopt;
}

const Coverage& Case::coverage() const {
  if (coverage_cache) return *coverage_cache;
  auto target = arch();
  if (target && gpu->sram_ecc.known()) target->sramecc = gpu->sram_ecc.value ? '+' : '-';
  const bool only_ptx = on(Vendor::nvidia) && lookup(host.variables, "CUDA_FORCE_PTX_JIT") == "1";
  return coverage_cache.emplace(target ? coverage_of(package, *target, only_ptx) : Coverage());
}

Fact<DriverLibrary> Case::libcuda() const {
  for (const Load* each : index ? index->driver_loads() : driver_loads_of(build)) {
    const Load& load = *each;
    if (!load.driver || (load.package != package.name && load.package != package.parent) ||
        !load.soname.starts_with("libcuda.so"))
      continue;
    // The real driver of the machine that the build was read on says nothing about another machine.
    const DriverKind kind = load.driver->kind;
    if (same_machine() || kind == DriverKind::stub || kind == DriverKind::compat)
      return {FactState::known, *load.driver,
              strf("{}, through {}", load.winner, to_string(load.reason))};
  }
  return host.nvidia.libcuda;
}

Fact<std::string> Case::driver_version() const {
  const Fact<DriverLibrary> library = libcuda();
  const Fact<std::string>& module = host.nvidia.module.version;
  if (library.known() && library.value.kind == DriverKind::compat && module.known() &&
      Version(library.value.version) > Version(module.value))
    return {FactState::known, library.value.version, library.source};
  return module;
}

Evidence Case::gpu_evidence() const {
  Evidence evidence{"the GPU is " + describe(*gpu), gpu->name.source, true};
  if (gpu->arch.known())
    evidence.source = gpu->arch.source;
  else if (!gpu->pci.empty())
    evidence.source = "PCI device " + gpu->pci;
  return evidence;
}

Evidence Case::backend_evidence() const {
  const Fact<Backend>& own = package.backend;
  if (own.value == Backend::cpu)
    return {describe(package) + " is built for the CPU only", own.source, true};
  std::string runtime = title(own.value);
  if (package.runtime_version.known()) {
    // Files give HIP's version, and the catalog ROCm's.
    if (own.value == Backend::rocm && info_of(build.kind).seen != Seen::listed)
      runtime += ", with HIP";
    runtime += " " + package.runtime_version.value;
  }
  return {strf("{} is built for {}", describe(package), runtime), own.source, true};
}

Evidence Case::variable_evidence(const std::string& name) const {
  const std::string value =
      lookup(is_loader_variable(name) ? build.variables : host.variables, name);
  return {value.empty() ? name + " is set, and empty" : strf("{}={}", name, value),
          {Source::Kind::variable, name}};
}

}  // namespace gpuwhy
