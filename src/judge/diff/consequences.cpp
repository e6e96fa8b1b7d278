#include "judge/diff/consequences.h"

#include "base/version.h"
#include "judge/coverage.h"
#include "judge/inspect.h"

namespace gpuwhy {
namespace {

class Writer {
 public:
  explicit Writer(bool name_package) : name_package_(name_package) {}

  void add(const Side& side, Code code, Severity severity, const std::string& predicate) {
    const std::string subject =
        name_package_ ? strf("{} in {}", side.package->name, side.name) : side.name;
    findings.push_back({.code = code,
                        .severity = severity,
                        .message = subject + " " + predicate,
                        .results = {side.index}});
  }

  std::vector<Finding> findings;

 private:
  bool name_package_;
};

void add_lacks(const std::vector<Side>& sides, const Side& side, Writer& out) {
  const auto lacks = [&](const char* key) {
    return trait(side.traits, key) == kNone && std::ranges::any_of(sides, [&](const Side& other) {
             return !one_of(trait(other.traits, key), {"", kNone});
           });
  };
  if (lacks("lapack"))
    out.add(side, Code::linalg_not_in_build, Severity::warning,
            "has no LAPACK: torch.linalg fails on CPU tensors");
  // CUDA builds have cuSOLVER to fall back on.
  if (lacks("magma") && side.package->backend.is(Backend::rocm))
    out.add(side, Code::linalg_not_in_build, Severity::warning,
            "has no MAGMA: parts of torch.linalg fail on the GPU");
  if (lacks("runtime"))
    out.add(side, Code::cpu_only_build, Severity::warning, "is for the CPU only: it uses no GPU");
}

/// The architectures that `from` has code for and `to` cannot run on, with a GPU of each.
Strings lost_gpus(const std::vector<GpuName>& gpus, const Side& from, const Side& to) {
  Strings lost;
  if (trait(to.traits, "archs").empty()) return lost;
  for (const std::string& name : words(trait(from.traits, "archs"))) {
    auto arch = parse_arch(before(name, ":"));
    if (!arch || contains(name, "generic")) continue;
    arch->suffix = 0;
    if (coverage_of(*to.package, *arch).kind != Coverage::Kind::none) continue;
    const auto gpu = std::ranges::find(gpus, *arch, &GpuName::arch);
    add_once(lost, to_string(*arch) + (gpu == gpus.end() ? "" : " (" + gpu->name + ")"));
  }
  return lost;
}

void add_changes(const std::vector<GpuName>& gpus, const Side& first, const Side& side,
                 Writer& out) {
  const auto both = [&](const char* key) {
    return std::pair(trait(first.traits, key), trait(side.traits, key));
  };
  const Fact<Backend>& was = first.package->backend;
  const Fact<Backend>& is = side.package->backend;
  if (was.known() && is.known() && was.value != Backend::cpu && is.value != Backend::cpu) {
    if (was.value != is.value) {
      out.add(
          side, Code::wrong_vendor_build, Severity::warning,
          strf("is for {} GPUs, not {}", title(vendor_of(is.value)), title(vendor_of(was.value))));
    } else {
      if (const Strings lost = lost_gpus(gpus, first, side); !lost.empty())
        out.add(side, Code::arch_not_in_build, Severity::warning,
                "no longer runs on " + prose_list(lost));
      if (const Strings gained = lost_gpus(gpus, side, first); !gained.empty())
        out.add(
            first, Code::arch_not_in_build, Severity::note,
            strf("does not run on {}, as {} does", prose_list(gained), before(side.name, " (")));
    }
  }
  if (const auto [old, now] = both("driver"); !Version(old).empty() && Version(now) > Version(old))
    out.add(side, Code::driver_too_old, Severity::warning,
            strf("needs NVIDIA driver {} or later, up from {}", now, old));
  if (const auto [old, now] = both("cxx11_abi"); !old.empty() && !now.empty() && old != now)
    out.add(side, Code::extension_abi_mismatch, Severity::warning,
            strf("has the {} ABI: C++ extensions must be compiled again", now));
  if (const auto [old, now] = both("glibc"); !old.empty() && Version(now) > Version(old))
    out.add(side, Code::platform_mismatch, Severity::note,
            strf("needs glibc {} or later, up from {}", now, old));
}

}  // namespace

std::vector<Finding> consequences(const Catalog& catalog, const std::vector<Side>& sides,
                                  bool name_package) {
  const std::vector<GpuName> gpus = well_known_gpus(catalog);
  Writer out(name_package);
  for (const Side& side : sides) {
    add_lacks(sides, side, out);
    if (&side != sides.data()) add_changes(gpus, sides[0], side, out);
  }
  return std::move(out.findings);
}

}  // namespace gpuwhy
