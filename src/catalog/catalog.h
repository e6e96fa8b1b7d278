// The dated tables in data/: what is known about GPUs, drivers and releases without looking.
#pragma once

#include "base/embedded.h"
#include "base/result.h"
#include "base/text.h"
#include "model/build.h"
#include "model/host.h"

namespace gpuwhy {

struct PciId {
  std::string id;    ///< "10de:2684"
  std::string last;  ///< if set, the row is a guess about the ids from `id` to here
  std::optional<Arch> arch;
  std::string name;
};

struct GpuName {
  std::string name;
  Arch arch;
};

struct GpuAlias {
  Strings patterns;
  GpuName gpu;
};

struct GpuMemory {
  std::string name;
  std::vector<uint64_t> sizes;  ///< in bytes, smallest first
};

/// data/model-families.tsv explains the members.
struct ModelFamily {
  enum class Cache { plain, sliding, latent, hybrid };
  Strings architectures;
  Cache cache = Cache::plain;
  uint64_t period = 0;
  uint64_t window = 0;
};
GPUWHY_ENUM_NAMES(ModelFamily::Cache, "plain", "sliding", "latent", "hybrid")

struct AmdTarget {
  Arch arch;
  Strings graphics_ips;
  bool integrated = false;
  std::vector<Arch> stand_ins;  ///< the best first
  std::string unknown_to;       ///< the last ROCm that is known to lack it
  bool more_registers = false;  ///< than others of its family
};

struct CudaToolkit {
  std::string cuda;
  std::string driver;         ///< the oldest that compiles this toolkit's PTX
  std::string series_driver;  ///< the oldest that runs its machine code
  std::string ptx;
  int oldest_sm = 0;
  int newest_sm = 0;
  int newest_gcc = 0;
  int adds_sm = 0;             ///< a number within the range that earlier toolkits lack
  std::string windows_driver;  ///< as `series_driver`, on Windows
};

struct DriverBranch {
  int below_sm = 0;
  int last_branch = 0;
};

struct CudnnLimit {
  int below_sm = 0;
  std::string dropped_by;
};

struct VendorLibrary {
  std::string stem;  ///< a pattern
  Backend backend = Backend::cuda;
  std::string name;
  bool compute = false;
  Strings versions;  ///< of the soname, under CUDA 11, 12 and 13
  std::string wheel;
  std::string conda;

  /// It is released apart from the toolkit, as cuDNN is.
  bool has_own_versions() const { return versions.empty() && !wheel.empty(); }
  /// NVIDIA's wheel of it for one major version of CUDA, and its folder under site-packages.
  std::string wheel_name(int cuda_major) const;
  std::string wheel_folder(int cuda_major, Os os = Os::linux) const;
};

/// A package that needs no reader of its own. data/software.tsv explains the members.
struct SoftwareRow {
  Strings distributions;
  std::string versions;
  Strings imports;
  Strings opens;
  bool searches = false;
  bool compiles = false;
  int oldest_sm = 0;
  std::vector<Tool> tools;
  std::string precompiled;
  std::string route;
  std::string route_sign;
  bool incidental = false;
  std::string for_cuda_12;
  std::string advice;
};

/// data/dependents.tsv explains the members.
struct Dependent {
  Strings distributions;
  std::vector<Requirement> brings;
  bool compiled = false;
  bool is_resolved = false;  ///< a resolver gave it, for the very request
};

/// data/images.tsv explains the members.
struct KnownImage {
  Strings images;
  std::string software;
  std::string mark;
  Backend backend = Backend::cpu;
  std::string runtime;
  int driver = 0;
  std::vector<Arch> archs;
  std::string since;
  std::string latest;
  std::string also;
};

struct KnownBad {
  std::string distribution;
  std::string versions;
  Backend backend = Backend::cuda;
  Strings archs;  ///< patterns
  bool fatal = false;
  std::string problem;
  std::string variable;  ///< NAME=VALUE that avoids it
  std::string source;
  std::string runtimes;  ///< limits on its CUDA or ROCm version
};

struct OpsetLimit {
  std::string package;
  std::string version;
  int newest = 0;
};

/// One published build.
struct Release {
  std::string package;  ///< as imported: "onnxruntime", whichever distribution supplies it
  std::string version;
  std::string variant;  ///< "cpu", "cu126", "rocm7.1"
  Backend backend = Backend::cpu;
  std::string runtime;  ///< the CUDA or ROCm version
  std::string cpu;
  std::string python_min;
  std::string python_max;  ///< empty if there is no known limit
  std::string glibc;
  std::vector<Arch> archs;  ///< empty if unknown, or if it compiles everything at run time
  std::vector<Arch> ptx;
  Strings install;       ///< requirements; GFX stands for the GPU's target
  std::string index;     ///< empty for PyPI
  StringMap companions;  ///< the versions of the packages that go with it
  std::string needs;     ///< what no installer supplies
  std::string basis;     ///< "measured", "read", or "inferred:" and which columns are
  std::string source;
  std::string taken_from;      ///< the version whose row stands in, where the catalog has none
  bool may_not_exist = false;  ///< the row itself is inferred

  bool serves_python(std::string_view python) const;
  /// "torch 2.10.0+cu128".
  std::string label() const;
  bool is_inferred() const { return basis.starts_with("inferred"); }
};

struct Catalog {
  std::string date;
  std::vector<PciId> pci_ids;
  std::vector<GpuName> gpu_names;
  std::vector<GpuAlias> gpu_aliases;
  std::vector<GpuMemory> gpu_memory;
  std::vector<ModelFamily> model_families;
  std::vector<AmdTarget> amd_targets;
  std::vector<CudaToolkit> cuda_toolkits;  ///< oldest first
  std::vector<DriverBranch> driver_branches;
  std::vector<CudnnLimit> cudnn_limits;
  std::vector<VendorLibrary> vendor_libraries;
  std::vector<SoftwareRow> software;
  std::vector<Dependent> dependents;
  std::vector<KnownImage> images;
  std::vector<KnownBad> known_bad;
  Os system = Os::linux;  ///< that `releases` are for
  std::vector<Release> releases;
  std::vector<Release> windows_releases;
  std::vector<OpsetLimit> opsets;  ///< oldest first

  /// The tables that were compiled in.
  static const Catalog& built_in();
  /// The built-in tables, with those in `replacements` (by file name) taking their place.
  static Result<Catalog> load(const StringMap& replacements);
  static Strings table_names();

  /// With that system's releases.
  const Catalog& for_system(Os os) const;

  const PciId* pci_id(std::string_view id) const;
  const AmdTarget* amd_target(const Arch& arch) const;
  /// Whether code for `claimed` may ask for more registers than `real` has.
  bool lacks_registers_for(const Arch& real, const Arch& claimed) const;
  const VendorLibrary* vendor_library(std::string_view file_name) const;
  const SoftwareRow* software_row(std::string_view distribution, std::string_view version) const;
  const Dependent* dependent(std::string_view distribution) const;
  /// Whether a distribution, or a requirement, is the wheel of one.
  bool is_vendor_wheel(std::string_view name) const;

  /// "libcufft.so.11" for libcufft under CUDA 12; empty if the catalog cannot say.
  std::string cuda_soname(std::string_view stem, int cuda_major) const;

  /// Likewise, "cufft64_11.dll".
  std::string cuda_dll(std::string_view stem, int cuda_major) const;

  /// Whether only a later toolkit has this architecture, though it lies within this one's range.
  bool came_later(int sm, const CudaToolkit& toolkit) const;

  /// Each of these gives a driver version, or nothing where the catalog has no row.
  std::string driver_for_cuda(std::string_view cuda) const;
  std::string driver_for_cuda(std::string_view cuda, const Host& host) const;
  std::string driver_for_ptx(std::string_view ptx) const;
  std::string oldest_driver_for(const Arch& gpu) const;
  std::optional<int> last_driver_branch_for(const Arch& gpu) const;

  /// The first cuDNN that has no code for the GPU; empty if the newest has.
  std::string cudnn_limit_for(const Arch& gpu) const;

  /// Zero if the catalog cannot say.
  int oldest_sm_for(std::string_view cuda) const;
  int newest_opset(std::string_view package, std::string_view version) const;

  /// The PTX version that a toolkit writes.
  std::string ptx_for_cuda(std::string_view cuda) const;

 private:
  mutable std::shared_ptr<const Catalog> on_windows_;
};

EmbeddedFiles embedded_tables();

}  // namespace gpuwhy
