// GPU architectures, and which code runs on which.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"

namespace gpuwhy {

enum class Vendor { other, nvidia, amd, intel };
GPUWHY_ENUM_NAMES(Vendor, "other", "nvidia", "amd", "intel")

enum class Backend { cpu, cuda, rocm, vulkan, xpu, openvino };
GPUWHY_ENUM_NAMES(Backend, "cpu", "cuda", "rocm", "vulkan", "xpu", "openvino")

/// "NVIDIA", "AMD"; "CUDA", "ROCm".
std::string title(Vendor vendor);
std::string title(Backend backend);
/// The first that it serves; the first that serves it alone, or else the CPU.
Vendor vendor_of(Backend backend);
Backend backend_of(Vendor vendor);

struct Arch {
  Vendor vendor = Vendor::other;
  int sm = 0;        ///< NVIDIA: major * 10 + minor
  char suffix = 0;   ///< NVIDIA: 'a', 'f' or 0
  std::string gfx;   ///< "gfx1030", "gfx11-generic" or "amdgcnspirv"; Intel: "acm-g10" or "spir64"
  char sramecc = 0;  ///< AMD: '+', '-', or 0 for either
  char xnack = 0;

  static Arch nvidia(int sm, char suffix = 0);
  static Arch amd(std::string gfx);
  /// From the three numbers of gfx_target_version or HSA_OVERRIDE_GFX_VERSION.
  static Arch amd(int major, int minor, int step);

  bool operator==(const Arch&) const = default;
  std::strong_ordering operator<=>(const Arch& other) const;
};

/// "sm_90a", "gfx90a:xnack-".
std::string to_string(const Arch& arch);
/// Also reads "8.6", "sm86" and "compute_86".
std::optional<Arch> parse_arch(std::string_view text);

/// An AMD processor as HSA_OVERRIDE_GFX_VERSION spells it: gfx90a is "9.0.10".
std::string override_spelling(const Arch& arch);
/// The generic target that covers an AMD processor, such as "gfx10-3-generic"; empty if none does.
std::string generic_target(const Arch& arch);

/// Whether one AMD processor runs another's code. Those of a generic family share an instruction
/// set.
bool can_stand_in(const Arch& real, const Arch& claimed);

enum class CodeKind { native, ptx, spirv, lto };
GPUWHY_ENUM_NAMES(CodeKind, "native", "ptx", "spirv", "lto")

struct GpuCode {
  Arch arch;
  CodeKind kind = CodeKind::native;
  std::string ptx_version;  ///< the PTX ISA, such as "8.8"

  auto operator<=>(const GpuCode&) const = default;
};

/// Ordered from worst to best.
enum class Fit {
  none,
  unsure,  ///< it depends on something that files do not show
  jit,     ///< the driver or runtime compiles it on first use
  native,
};

Fit runs_on(const GpuCode& code, const Arch& gpu);

/// For the table of back ends.
Fit fit_on_nvidia(const GpuCode& code, const Arch& gpu);
Fit fit_on_amd(const GpuCode& code, const Arch& gpu);

}  // namespace gpuwhy
