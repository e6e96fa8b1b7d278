#include "judge/inspect.h"

#include "base/path.h"
#include "catalog/gpu_names.h"
#include "judge/coverage.h"
#include "judge/rules/rule.h"

namespace gpuwhy {
namespace {

using Kind = Coverage::Kind;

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
    case Kind::native: return {};
    case Kind::jit:
      if (allow_ptx) return {};
      return strf("{} (only {})", to_string(arch), info_of(backend_of(arch.vendor)).portable_code);
    case Kind::partial: return to_string(arch) + " (only some kernels)";
    case Kind::unsure: return to_string(arch) + " (only in some modes)";
    default: return to_string(arch);
  }
}

Strings& list_for(Kind kind, GpusServed& served) {
  switch (kind) {
    case Kind::native: return served.native;
    case Kind::jit: return served.compiled;
    case Kind::none: return served.unserved;
    default: return served.partly;
  }
}

Finding unmet(std::string message, std::vector<Evidence> evidence) {
  return {.code = Code::arch_not_in_build,
          .message = std::move(message),
          .evidence = std::move(evidence)};
}

void check_own_library(const Library& library, const std::vector<Arch>& required, bool allow_ptx,
                       Findings& out) {
  const Package alone{.libraries = {library}};
  for (const Vendor vendor : served_vendors()) {
    Strings lacking;
    for (const Arch& arch : required)
      if (arch.vendor == vendor && has_code_of(library, vendor))
        if (std::string why = shortfall(alone, arch, allow_ptx); !why.empty())
          lacking.push_back(std::move(why));
    if (!lacking.empty())
      out.push_back(
          unmet(strf("{} does not serve {}",
                     library.path.starts_with('/') ? base_name(library.path) : library.path,
                     prose_list(lacking)),
                {baseline_evidence(alone, vendor)}));
  }
}

/// A bundled rocBLAS is as much a part of what is shipped.
void check_kernel_files(const Library& library, const std::vector<Arch>& required, Findings& out) {
  for (const KernelFiles& files : library.kernel_files) {
    Strings lacking;
    for (const Arch& arch : required)
      if (files.are_needed() && arch.vendor == Vendor::amd && !files.serve(arch))
        lacking.push_back(to_string(arch));
    if (lacking.empty()) continue;
    out.push_back(
        unmet(strf("{} has no kernel files for {}", base_name(library.path), prose_list(lacking)),
              {{"it has them for " + prose_list(arch_names(files.archs)), files.folder}}));
    out.back().code = Code::blas_kernels_missing;
  }
}

Findings check_build(const Build& build, const std::vector<Arch>& required, bool allow_ptx) {
  Findings out;
  std::vector<const Library*> own;
  for (const Package& package : build.packages) {
    for (const Library& library : package.libraries) {
      check_kernel_files(library, required, out);
      if (library.role != Role::primary) continue;
      own.push_back(&library);
      if (library.damage.empty())
        check_own_library(library, required, allow_ptx, out);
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

std::vector<GpuName> well_known_gpus(const Catalog& catalog) {
  std::vector<GpuName> gpus;
  for (const char* name :
       {"GTX 1080",     "V100",       "T4",         "A100",        "RTX 3090",   "RTX 4090",
        "H100",         "B200",       "RTX 5090",   "MI50",        "MI100",      "MI250X",
        "MI300X",       "MI355X",     "RX 6800 XT", "RX 7900 XTX", "RX 7800 XT", "RX 7600",
        "Radeon 8060S", "RX 9060 XT", "RX 9070 XT"})
    if (const auto gpu = find_gpu(catalog, name)) gpus.push_back({name, gpu->arch});
  return gpus;
}

std::vector<GpusServed> gpus_served(const Catalog& catalog, const std::vector<Build>& builds) {
  const std::vector<GpuName> gpus = well_known_gpus(catalog);
  std::vector<GpusServed> all;
  for (size_t target = 0; target < builds.size(); ++target) {
    for (const Package& package : builds[target].packages) {
      GpusServed served{target, package.name};
      bool any = false;
      for (const auto& [name, arch] : gpus) {
        const Kind kind = coverage_of(package, arch).kind;
        if (kind == Kind::no_code || kind == Kind::only_stubs) continue;
        any = true;
        list_for(kind, served).push_back(name);
      }
      if (any && is_fully_read(package)) all.push_back(std::move(served));
    }
  }
  return all;
}

Findings unmet_requirements(const std::vector<Build>& builds, const std::vector<Arch>& required,
                            bool allow_ptx) {
  Findings all;
  for (size_t target = 0; target < builds.size() && !required.empty(); ++target) {
    for (Finding& finding : check_build(builds[target], required, allow_ptx)) {
      finding.results = {static_cast<int>(target)};
      if (!finding.leaves_unknown)
        finding.fix.text = "Add it to the architectures that the build compiles for.";
      all.push_back(std::move(finding));
    }
  }
  return all;
}

}  // namespace gpuwhy
