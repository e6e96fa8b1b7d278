// What a rule looks at.
#pragma once

#include "catalog/catalog.h"
#include "judge/build_index.h"
#include "judge/coverage.h"
#include "model/paste.h"
#include "model/vendors.h"

namespace gpuwhy {

/// One package on one GPU of one machine.
struct Case {
  const Catalog& catalog;
  const Host& host;
  const Build& build;
  const Package& package;                 ///< as the variant that it would use here
  const Loads& loads;                     ///< likewise
  const Fact<Backend>& backend;           ///< the package's own, or that of what it runs on
  const Visibility& visible;              ///< to that backend
  const Gpu* gpu = nullptr;               ///< null if the machine has none that is judged
  const VisibleDevice* device = nullptr;  ///< null if the package cannot see the GPU

  // The rest is set by `explain` alone.
  const Paste* paste = nullptr;
  const Symptom* symptom = nullptr;  ///< the message whose cause is being asked for
  bool gpu_supposed = false;         ///< nothing names a GPU, so `gpu` stands for any of its vendor

  /// What keeps the package from a back end that it would rather use; null if nothing does.
  const Finding* detour = nullptr;
  const BuildIndex* index = nullptr;  ///< of `build`, where all its packages are being judged

  /// True if the package is built for this GPU's vendor, and the vendor is `vendor`.
  bool on(Vendor vendor) const { return on_own_vendor() && gpu->vendor == vendor; }
  bool on_own_vendor() const { return serves_gpu() && !on_vulkan(); }
  /// Through the vendor's own runtime, or through Vulkan.
  bool serves_gpu() const { return gpu && backend.known() && serves(backend.value, gpu->vendor); }
  bool on_vulkan() const { return serves_gpu() && backend.value == Backend::vulkan; }
  bool same_machine() const {
    return !host.machine_id.empty() && host.machine_id == build.machine_id;
  }
  /// The package's files were read, so what they do not show is not there.
  bool has_files() const { return info_of(build.kind).seen <= Seen::packed; }
  /// Nothing shows the backend, so it is taken to be the GPU's own.
  bool backend_supposed() const { return backend.state == FactState::assumed; }
  /// The text shows the package to have found a GPU.
  bool found_gpu() const { return paste && paste->sees_gpu.contains(package.name); }
  /// The vendor's driver answers on its device node.
  bool is_reachable() const;
  /// What the symptom names under this key; empty if there is no symptom.
  std::string detail(std::string_view key) const { return symptom ? symptom->detail(key) : ""; }
  /// Null if the catalog does not list the package.
  const SoftwareRow* row() const {
    return catalog.software_row(package.installed_as(), package.version);
  }
  const Profile& profile() const { return profile_of(package.framework); }

  /// A program, and not a Python package that holds its libraries.
  bool is_native() const {
    return profile().is_native && package.requirements.empty() && has_files();
  }

  /// The architecture that the runtime would report.
  std::optional<Arch> arch() const;
  /// How the package's own code serves that architecture, under the machine's variables.
  const Coverage& coverage() const;
  /// The driver library that the package would get, from its own search paths or the machine's.
  Fact<DriverLibrary> libcuda() const;
  /// The version that decides which CUDA releases work: a compatibility library's, if one is used.
  Fact<std::string> driver_version() const;

  Evidence gpu_evidence() const;
  Evidence backend_evidence() const;
  /// "NAME=value", from the machine's variables or the build's.
  Evidence variable_evidence(const std::string& name) const;

  mutable std::optional<Coverage> coverage_cache;
};

/// Those of one package, without those of its other variants.
Loads loads_of(const Build& build, const Package& package, size_t variant = 0);

}  // namespace gpuwhy
