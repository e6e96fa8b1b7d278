#include "judge/gate.h"

#include "base/path.h"
#include "judge/coverage.h"
#include "judge/rules/rule.h"

namespace gpuwhy {
namespace {

bool has_code_of(const Library& library, Vendor vendor) {
  return std::ranges::any_of(library.groups, [&](const CodeGroup& group) {
    return !group.stub && group.entries[0].code.arch.vendor == vendor;
  });
}

/// Why the library does not serve the architecture; empty if it does.
std::string shortfall(const Package& alone, const Arch& arch, bool allow_ptx) {
  // sm_90a names code, not a GPU: it asks for that very code.
  if (arch.suffix)
    return std::ranges::any_of(total_code(alone.libraries[0]),
                               [&](const CodeEntry& entry) {
                                 return entry.code.arch == arch &&
                                        (allow_ptx || entry.code.kind == CodeKind::native);
                               })
               ? ""
               : to_string(arch);
  switch (coverage_of(alone, arch).kind) {
    case Coverage::Kind::native: return {};
    case Coverage::Kind::jit:
      if (allow_ptx) return {};
      return strf("{} (only {})", to_string(arch), info_of(backend_of(arch.vendor)).portable_code);
    case Coverage::Kind::partial: return to_string(arch) + " (only some kernels)";
    case Coverage::Kind::unsure: return to_string(arch) + " (only in some modes)";
    default: return to_string(arch);
  }
}

Finding unmet(std::string message, std::vector<Evidence> evidence) {
  return {.code = Code::arch_not_in_build,
          .message = std::move(message),
          .evidence = std::move(evidence)};
}

/// The same for libraries that differ only in the CUDA, ROCm or GPU version that they are named
/// for.
std::string family_of(const std::string& path) {
  std::string family;
  for (const char c : path) {
    const bool is_tag = std::ranges::any_of(std::array{"cuda", "cu", "rocm", "sm", "sm_"},
                                            [&](const char* tag) { return family.ends_with(tag); });
    if (!is_digit(c) || !is_tag) family += c;
  }
  return family;
}

int oldest_sm_of(const Library& library) {
  int oldest = INT32_MAX;
  for (const CodeGroup& group : library.groups)
    if (!group.stub && group.entries[0].code.arch.vendor == Vendor::nvidia)
      oldest = std::min(oldest, group.entries[0].code.arch.sm);
  return oldest;
}

/// Kernels that need Ampere's instructions are not expected on older GPUs, nor those written for
/// Hopper or later on any other, where the package has code that reaches further back.
bool is_fast_path(const Library& library, const Library& other, const Arch& arch) {
  constexpr int kAmpere = 80;
  constexpr int kHopper = 90;
  const int oldest = oldest_sm_of(library);
  return arch.vendor == Vendor::nvidia && oldest_sm_of(other) < oldest &&
         (oldest >= kHopper || (oldest >= kAmpere && arch.sm < oldest));
}

/// Whether the package has another library that does this one's work on that GPU.
bool does_without(const Package& package, const Library& library, const Arch& arch,
                  const Gate& gate) {
  const auto groups = baseline(package.libraries, arch.vendor);
  const bool is_baseline =
      std::ranges::find(groups, &library, &LibraryGroup::library) != groups.end();
  return !gate.every_library && std::ranges::any_of(package.libraries, [&](const Library& other) {
    if (other.role != Role::primary || &other == &library || !has_code_of(other, arch.vendor))
      return false;
    if (is_fast_path(library, other, arch) && !is_baseline) return true;
    return family_of(other.path) == family_of(library.path) &&
           shortfall({.libraries = {other}}, arch, gate.allow_ptx).empty();
  });
}

void check_own_library(const Package& package, const Library& library, const Gate& gate,
                       Findings& out, Inspection& inspection) {
  const Package alone{.libraries = {library}};
  for (const Vendor vendor : served_vendors()) {
    Strings lacking;
    for (const Arch& arch : gate.required) {
      if (arch.vendor != vendor || !has_code_of(library, vendor)) continue;
      std::string why = shortfall(alone, arch, gate.allow_ptx);
      if (!why.empty() && does_without(package, library, arch, gate))
        add_once(inspection.passed_over, base_name(library.path));
      else if (!why.empty()) {
        lacking.push_back(std::move(why));
        add_once(inspection.unmet, arch);
      } else if (coverage_of(package, arch).kind == Coverage::Kind::jit)
        add_once(inspection.by_portable_code, arch);
    }
    if (!lacking.empty())
      out.push_back(unmet(strf("{} does not serve {}",
                               is_absolute(library.path) ? base_name(library.path) : library.path,
                               prose_list(lacking)),
                          {baseline_evidence(alone, vendor)}));
  }
}

/// A bundled rocBLAS is as much a part of what is shipped.
void check_kernel_files(const Library& library, const std::vector<Arch>& required, Findings& out,
                        Inspection& inspection) {
  for (const KernelFiles& files : library.kernel_files) {
    Strings lacking;
    for (const Arch& arch : required)
      if (files.are_needed() && arch.vendor == Vendor::amd && !files.serve(arch)) {
        lacking.push_back(to_string(arch));
        add_once(inspection.unmet, arch);
      }
    if (lacking.empty()) continue;
    out.push_back(
        unmet(strf("{} has no kernel files for {}", base_name(library.path), prose_list(lacking)),
              {{"it has them for " + prose_list(arch_names(files.archs)), files.folder}}));
    out.back().code = Code::blas_kernels_missing;
  }
}

bool is_ignored(const std::string& path, const Gate& gate) {
  return std::ranges::any_of(gate.ignored, [&](const std::string& pattern) {
    return matches(pattern, path) || matches("*/" + pattern, path);
  });
}

Findings check_build(const Build& build, const Gate& gate, Inspection& inspection) {
  const std::vector<Arch>& required = gate.required;
  Findings out;
  std::vector<const Library*> own;
  for (const Package& package : build.packages) {
    for (const Damage& damage : package.damage)
      if (!is_ignored(damage.path, gate))
        out.push_back(not_checked(strf("{} is not whole", describe(package)),
                                  {{"it differs from its own records", damage.path}}, ""));
    for (const Library& library : package.libraries) {
      if (is_ignored(library.path, gate)) continue;
      check_kernel_files(library, required, out, inspection);
      if (library.role != Role::primary) continue;
      own.push_back(&library);
      if (library.damage.empty())
        check_own_library(package, library, gate, out, inspection);
      else
        out.push_back(not_checked(strf("what {} serves is unknown", describe(package)),
                                  {{library.damage, library.path}}, ""));
    }
  }
  if (build.image && build.packages.empty())
    out.push_back(not_checked("no package with GPU code was found in " + build.target, {}, ""));
  if (std::ranges::any_of(out, &Finding::leaves_unknown)) return out;
  for (const Vendor vendor : served_vendors()) {
    std::vector<Arch> archs;
    std::ranges::copy_if(required, std::back_inserter(archs),
                         [&](const Arch& arch) { return arch.vendor == vendor; });
    if (archs.empty() || std::ranges::any_of(own, [&](const Library* library) {
          return has_code_of(*library, vendor);
        }))
      continue;
    for (const Arch& arch : archs) add_once(inspection.unmet, arch);
    Finding finding = unmet(strf("{} has no code for {} GPUs, so it does not serve {}",
                                 build.target, title(vendor), prose_list(arch_names(archs))),
                            {});
    for (const Library* library : own)
      finding.evidence.push_back({base_name(library->path) + " has none", library->path});
    out.push_back(std::move(finding));
  }
  return out;
}

}  // namespace

void apply_gate(const std::vector<Build>& builds, const Gate& gate, Inspection& inspection) {
  for (size_t target = 0; target < builds.size() && !gate.required.empty(); ++target) {
    for (Finding& finding : check_build(builds[target], gate, inspection)) {
      finding.results = {static_cast<int>(target)};
      if (!finding.leaves_unknown)
        finding.fix.text = "Add what is missing to the architectures that the build compiles for.";
      inspection.findings.push_back(std::move(finding));
    }
  }
}

}  // namespace gpuwhy
