// Intel's families of GPUs, and the runtimes through which software computes on them.
#pragma once

#include <optional>

#include "base/text.h"
#include "model/arch.h"

namespace gpuwhy {

struct IntelFamily {
  std::string_view name;     ///< as ocloc spells it
  std::string_view ip;       ///< the version of its graphics block, without the stepping
  std::string_view generic;  ///< the wider target whose code it runs
  std::string_view kernel;   ///< the first Linux that drives it unforced
  std::string_view vulkan;   ///< that Mesa's manifest gives, from the release that took it
  bool integrated = true;

  bool is_before(std::string_view other_ip) const;
  /// Intel's runtime never served it.
  bool has_no_runtime() const { return is_before("8.0"); }
  /// Releases after 24.35 leave it to the legacy packages.
  bool is_legacy() const { return is_before("12.0"); }
  std::string_view kernel_module() const { return is_before("20.0") ? "i915" : "xe"; }
};

/// Null for another vendor's architecture, a wider target, or one that is not known.
const IntelFamily* intel_family(const Arch& arch);

/// SPIR-V, which the runtime compiles for any GPU.
Arch portable_intel_target();
/// A target as ocloc names it: "12.55.8", "acm-g10" or "bmg". One that is not known keeps its name.
Arch intel_target(std::string_view name);
/// What to_string gives for any of those.
std::optional<Arch> parse_intel_arch(std::string_view name);
Fit fit_on_intel(const GpuCode& code, const Arch& gpu);

/// One of Intel's drivers for GPUs, as a loader finds it.
struct ComputeDriver {
  std::string library;
  std::string named_by;  ///< the file or variable; empty where the loader knows the name itself
  std::string version;   ///< "22.43.24595"
  std::string problem;   ///< why it would not work; empty if it would
  std::string devices;   ///< the PCI device ids in its table, spaced; empty if that was not found

  bool knows(std::string_view pci_id) const { return has(words(devices), after(pci_id, ":")); }
};

/// Level Zero or OpenCL.
struct ComputeRuntime {
  std::string loader;       ///< empty if none loads
  std::string narrowed_by;  ///< a variable that takes the place of its search
  std::vector<ComputeDriver> drivers;
};

/// Each is none if it was not looked for.
struct IntelRuntimes {
  std::optional<ComputeRuntime> level_zero;
  std::optional<ComputeRuntime> opencl;

  bool empty() const { return !level_zero && !opencl; }
};

}  // namespace gpuwhy
