#include "model/arch.h"

#include <tuple>

#include "base/format.h"
#include "base/text.h"
#include "model/intel.h"

namespace gpuwhy {
namespace {

/// CUDA 13 renamed Thor from sm_101 to sm_110.
int chip_of(int sm) { return sm == 101 ? 110 : sm; }

/// Jetson and other integrated parts, which sit inside a family's numbers but outside its promise
/// of binary compatibility.
bool is_integrated_part(int sm) { return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88; }

std::optional<Arch> parse_amd(std::string_view text) {
  const auto fields = split(text, ':');
  const bool is_name = fields[0].starts_with("gfx") && fields[0].size() >= 6 &&
                       fields[0].size() <= 7 && is_digit(fields[0][3]) &&
                       parse_number(fields[0].substr(3), 16);
  if (!is_name && !matches("gfx[1-9]*-generic", fields[0]) && fields[0] != "amdgcnspirv")
    return std::nullopt;
  Arch arch = Arch::amd(std::string(fields[0]));
  for (size_t i = 1; i < fields.size(); ++i) {
    if (one_of(fields[i], {"xnack+", "xnack-"}))
      arch.xnack = fields[i].back();
    else if (one_of(fields[i], {"sramecc+", "sramecc-"}))
      arch.sramecc = fields[i].back();
    else
      return std::nullopt;
  }
  return arch;
}

std::optional<Arch> parse_nvidia(std::string_view text) {
  std::string digits;
  if (contains(text, ".") && (matches("[1-9]*.[0-9]", text) || matches("[1-9]*.[0-9][af]", text)))
    digits = replace_all(text, ".", "");
  for (const std::string_view prefix : {"sm_", "sm", "compute_"})
    if (digits.empty() && text.starts_with(prefix)) digits = text.substr(prefix.size());
  char suffix = 0;
  if (digits.ends_with('a') || digits.ends_with('f')) {
    suffix = digits.back();
    digits.pop_back();
  }
  const auto sm = parse_int(digits);
  if (!sm || *sm < 10 || *sm > 999 || std::ranges::count(text, '.') > 1) return std::nullopt;
  return Arch::nvidia(*sm, suffix);
}

}  // namespace

Arch Arch::nvidia(int sm, char suffix) {
  return {.vendor = Vendor::nvidia, .sm = sm, .suffix = suffix};
}

Arch Arch::amd(std::string gfx) { return {.vendor = Vendor::amd, .gfx = std::move(gfx)}; }

Arch Arch::amd(int major, int minor, int step) {
  return amd(strf("gfx{}{:x}{:x}", major, minor, step));
}

std::strong_ordering Arch::operator<=>(const Arch& other) const {
  // A shorter name is an older processor: gfx90a before gfx1010.
  const auto key = [](const Arch& a) {
    return std::tuple(a.vendor, a.sm, a.suffix, a.gfx.size(), std::string_view(a.gfx), a.sramecc,
                      a.xnack);
  };
  return key(*this) <=> key(other);
}

std::string to_string(const Arch& arch) {
  std::string text = arch.vendor == Vendor::nvidia ? strf("sm_{}", arch.sm) : arch.gfx;
  if (arch.suffix) text += arch.suffix;
  if (arch.sramecc) text += strf(":sramecc{}", arch.sramecc);
  if (arch.xnack) text += strf(":xnack{}", arch.xnack);
  return text;
}

std::optional<Arch> parse_arch(std::string_view text) {
  const std::string name = lower(trim(text));
  if (auto intel = parse_intel_arch(name)) return intel;
  return starts_with_any(name, {"gfx", "amdgcn"}) ? parse_amd(name) : parse_nvidia(name);
}

std::string override_spelling(const Arch& arch) {
  const std::string_view gfx = arch.gfx;
  if (gfx.size() < 6) return {};
  const auto digit = [&](size_t from_end) {
    return parse_int(gfx.substr(gfx.size() - from_end, 1), 16).value_or(0);
  };
  return strf("{}.{}.{}", gfx.substr(3, gfx.size() - 5), digit(2), digit(1));
}

std::string generic_target(const Arch& arch) {
  const std::pair<const char*, const char*> families[] = {
      {"gfx90[02469c]", "gfx9-generic"},  {"gfx94[0-2]", "gfx9-4-generic"},
      {"gfx950", "gfx9-4-generic"},       {"gfx101[0-3]", "gfx10-1-generic"},
      {"gfx103[0-6]", "gfx10-3-generic"}, {"gfx11[05][0-3]", "gfx11-generic"},
      {"gfx120[01]", "gfx12-generic"}};
  for (const auto& [members, generic] : families)
    if (matches(members, arch.gfx)) return generic;
  return {};
}

bool can_stand_in(const Arch& real, const Arch& claimed) {
  return real.gfx == claimed.gfx ||
         (!generic_target(real).empty() && generic_target(real) == generic_target(claimed));
}

Fit fit_on_nvidia(const GpuCode& code, const Arch& gpu) {
  const int built = chip_of(code.arch.sm);
  const int device = chip_of(gpu.sm);
  const Fit served = code.kind == CodeKind::ptx ? Fit::jit : Fit::native;
  if (built == device) return served;
  if (code.arch.suffix == 'a' || built > device) return Fit::none;
  const bool same_family = built / 10 == device / 10;
  if (code.kind == CodeKind::ptx)
    return same_family || code.arch.suffix != 'f' ? served : Fit::none;
  if (!same_family) return Fit::none;
  // Whether such a part takes its family's cubins depends on its system software: from CUDA 13.2,
  // sm_72 and sm_87 do.
  if (device == 72 || device == 87) return Fit::unsure;
  return is_integrated_part(device) || is_integrated_part(built) ? Fit::none : served;
}

Fit fit_on_amd(const GpuCode& code, const Arch& gpu) {
  if (code.kind == CodeKind::spirv) return Fit::jit;
  if (code.arch.gfx != gpu.gfx && code.arch.gfx != generic_target(gpu)) return Fit::none;
  // XNACK is off unless it is asked for. The SRAM ECC mode is a property of the board.
  if (code.arch.xnack && code.arch.xnack != (gpu.xnack ? gpu.xnack : '-')) return Fit::none;
  if (!code.arch.sramecc || code.arch.sramecc == gpu.sramecc) return Fit::native;
  return gpu.sramecc ? Fit::none : Fit::unsure;
}

}  // namespace gpuwhy
