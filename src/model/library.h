// The GPU code of one file.
#pragma once

#include <cstdint>
#include <vector>

#include "base/text.h"
#include "model/arch.h"

namespace gpuwhy {

struct CodeEntry {
  GpuCode code;
  uint64_t count = 0;
  uint64_t bytes = 0;  ///< as stored, so after any compression
};

/// The containers (about one per source file) that hold the same set of code.
struct CodeGroup {
  std::vector<CodeEntry> entries;  ///< sorted by code
  uint64_t containers = 0;
  bool stub = false;  ///< they hold no kernels
};

/// Per-architecture files that a library reads at run time.
struct KernelFiles {
  std::string kind;  ///< "rocBLAS", "hipBLASLt", "AOTriton"
  std::string folder;
  std::vector<Arch> archs;

  /// hipBLASLt and AOTriton serve only some GPUs, and their callers fall back on the rest.
  bool are_needed() const { return kind == "rocBLAS"; }
  bool serve(const Arch& gpu) const;
};

enum class Role {
  primary,  ///< the package's own code: its baseline decides the verdict
  compute,  ///< a vendor library that the package computes with, such as cuBLAS
  other,    ///< listed, never judged
};
GPUWHY_ENUM_NAMES(Role, "primary", "compute", "other")

struct Library {
  std::string path;
  Role role = Role::primary;
  uint64_t size = 0;
  std::vector<CodeGroup> groups;
  std::string damage;           ///< why it was not fully read; empty if it was
  std::string cuda_version;     ///< of the toolkit that compiled it, where the code says
  int code_object_version = 0;  ///< of AMD code; 0 if it is compressed, and so was not read
  Strings kpack_paths;          ///< where a split ROCm build looks for its code
  std::vector<KernelFiles> kernel_files;
  bool denied = false;            ///< the damage is that this user may not read it
  std::optional<size_t> variant;  ///< of its package; none if every variant has it
};

/// Adds one container to the group that it belongs in.
void add_container(std::vector<CodeGroup>& groups, std::vector<CodeEntry> entries, bool stub);

/// Entries and bytes per architecture and kind, over all groups.
std::vector<CodeEntry> total_code(const Library& library);

/// The best way in which any entry of the group serves the GPU.
Fit best_fit(const CodeGroup& group, const Arch& gpu);

struct LibraryGroup {
  const Library* library;
  const CodeGroup* group;
};

/// The groups that all of a package's work needs, as opposed to fast paths for a few GPUs: those
/// with kernels that span the most GPU generations and, on a tie, reach the oldest. A group
/// that is small beside the largest does not speak for the package.
std::vector<LibraryGroup> baseline(const std::vector<Library>& libraries, Vendor vendor);

/// The architectures for which every baseline group has code of this kind.
std::vector<Arch> common_archs(const std::vector<LibraryGroup>& groups, CodeKind kind);

Strings arch_names(const std::vector<Arch>& archs);

}  // namespace gpuwhy
