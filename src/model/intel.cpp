#include "model/intel.h"

#include "base/version.h"

namespace gpuwhy {
namespace {

/// Names, versions and wider targets are from compute-runtime's platforms.h. The kernels and Mesa's
/// releases are from recall, so neither ever establishes a fault by itself.
constexpr IntelFamily kIntelFamilies[] = {
    {"gen7", "7.0", "", "", ""},
    {"bdw", "8.0", "", "", "1.2"},
    {"skl", "9.0", "", "", "1.2"},
    {"kbl", "9.1", "", "", "1.2"},
    {"cfl", "9.2", "", "", "1.2"},
    {"apl", "9.3", "", "", "1.2"},
    {"glk", "9.4", "", "", "1.2"},
    {"icllp", "11.0", "", "5.2", "1.2"},
    {"lkf", "11.1", "", "", "1.2"},
    {"ehl", "11.2", "", "5.8", "1.2"},
    {"tgllp", "12.0", "", "5.7", "1.2"},
    {"rkl", "12.1", "", "5.13", "1.3"},
    {"adl-s", "12.2", "", "5.16", "1.3"},
    {"adl-p", "12.3", "", "5.17", "1.3"},
    {"adl-n", "12.4", "", "5.18", "1.3.224"},
    {"dg1", "12.10", "", "", "1.3", false},
    {"acm-g10", "12.55", "dg2", "6.2", "1.3.224", false},
    {"acm-g11", "12.56", "dg2", "6.2", "1.3.224", false},
    {"acm-g12", "12.57", "dg2", "6.2", "1.3.224", false},
    {"pvc", "12.60", "", "", "", false},
    {"pvc-vg", "12.61", "", "", "", false},
    {"mtl-u", "12.70", "mtl", "6.7", "1.3.274"},
    {"mtl-h", "12.71", "mtl", "6.7", "1.3.274"},
    {"arl-h", "12.74", "", "6.9", "1.3.278"},
    {"bmg-g21", "20.1", "bmg", "6.12", "1.3.296", false},
    {"bmg-g31", "20.2", "bmg", "6.17", "1.4.318", false},
    {"lnl-m", "20.4", "bmg", "6.12", "1.3.289"},
    {"ptl-h", "30.0", "ptl", "6.17", "1.4.311"},
    {"ptl-u", "30.1", "ptl", "6.17", "1.4.311"},
    {"wcl", "30.3", "ptl", "6.18", "1.4.328"},
    {"nvl-s", "30.4", "ptl", "", ""},
    {"nvl-u", "30.5", "ptl", "", ""},
    {"nvl-p", "35.10", "", "", ""},
    {"cri", "35.11", "", "", "", false},
};

constexpr std::string_view kUnlistedIntel = "intel-";

Arch intel_arch(std::string_view name) {
  return {.vendor = Vendor::intel, .gfx = std::string(name)};
}

bool is_target_character(char c) {
  return is_digit(c) || is_letter(c) || c == '.' || c == '-' || c == '_';
}

}  // namespace

bool IntelFamily::is_before(std::string_view other_ip) const {
  return Version(ip) < Version(other_ip);
}

const IntelFamily* intel_family(const Arch& arch) {
  const auto* found = std::ranges::find(kIntelFamilies, arch.gfx, &IntelFamily::name);
  return arch.vendor == Vendor::intel && found != std::end(kIntelFamilies) ? found : nullptr;
}

Arch portable_intel_target() { return intel_arch("spir64"); }

Arch intel_target(std::string_view name) {
  const Version version(name);
  for (const IntelFamily& family : kIntelFamilies)
    if (version.size() > 1 && version.head(2) == family.ip) return intel_arch(family.name);
  // A product's name may be followed by its stepping.
  if (auto known = parse_intel_arch(before(name, "."))) return *known;
  std::string unlisted(kUnlistedIntel);
  std::ranges::copy_if(lower(name), std::back_inserter(unlisted), is_target_character);
  return intel_arch(unlisted);
}

std::optional<Arch> parse_intel_arch(std::string_view name) {
  const bool is_listed = std::ranges::any_of(kIntelFamilies, [&](const IntelFamily& family) {
    return name == family.name || (!name.empty() && name == family.generic);
  });
  if (is_listed || name == portable_intel_target().gfx ||
      (name.starts_with(kUnlistedIntel) && std::ranges::all_of(name, is_target_character)))
    return intel_arch(name);
  return std::nullopt;
}

Fit fit_on_intel(const GpuCode& code, const Arch& gpu) {
  if (code.arch == portable_intel_target()) return Fit::jit;
  const IntelFamily* family = intel_family(gpu);
  if (code.arch == gpu || (family && code.arch.gfx == family->generic)) return Fit::native;
  return Fit::none;
}

}  // namespace gpuwhy
