#include "catalog/releases.h"

#include "base/path.h"
#include "base/version.h"
#include "model/intel.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

Failure no_such_version(const Catalog& catalog, const std::string& name, const std::string& wanted,
                        const std::vector<const Release*>& releases) {
  std::map<Version, std::string> versions;
  for (const Release* release : releases) versions[Version(release->version)] = release->version;
  Strings near;
  const auto above = versions.upper_bound(Version(wanted));
  if (above != versions.begin()) near.push_back(std::prev(above)->second);
  if (above != versions.end()) near.push_back(above->second);
  return fail(
      "as of {}, gpuwhy knows no {} {}; the nearest: {}. It can check an installed copy of any "
      "version",
      catalog.date, name, wanted, join(near, ", "));
}

}  // namespace

std::string distribution_of(const Release& release) {
  const auto first = release.install.empty() ? std::nullopt : parse_requirement(release.install[0]);
  return first ? first->name : release.package;
}

std::optional<Backend> published_backend(const Catalog& catalog, std::string_view package,
                                         Vendor vendor) {
  for (const Release& release : catalog.releases)
    if (release.package == package && serves(release.backend, vendor)) return release.backend;
  return std::nullopt;
}

std::string package_of(const Catalog& catalog, std::string_view distribution) {
  for (const Release& release : catalog.releases)
    if (release.package == distribution || distribution_of(release) == distribution)
      return release.package;
  return {};
}

Result<Release> find_release(const Catalog& catalog, std::string_view pin, const std::string& cpu) {
  const auto requirement = parse_requirement(pin);
  const std::string wanted(requirement ? after(requirement->limits, "==") : "");
  if (!requirement || Version(wanted).empty() || !requirement->limits.starts_with("=="))
    return fail("'{}' is not a pinned release such as torch==2.10.0+rocm7.1", pin);
  const std::string& name = requirement->name;
  std::vector<const Release*> releases;
  Strings names;
  for (const Release& release : catalog.releases) {
    add_once(names, distribution_of(release));
    if (release.cpu == cpu && distribution_of(release) == name) releases.push_back(&release);
  }
  if (const Profile& profile = profile_named(name); profile.tie == Tie::released_with)
    return fail("{0} is checked with its {1}; pin that instead, as in {1}==2.10.0", name,
                profile.runs_on);
  if (releases.empty()) {
    const Strings near = nearest(name, names);
    return fail("gpuwhy knows no releases of '{}' for {}; {}: {}", name, cpu,
                near.empty() ? "it has" : "the nearest", join(near.empty() ? names : near, ", "));
  }

  std::string variant(after(wanted, "+"));
  Strings variants;
  const Release* found = nullptr;
  for (const Release* release : releases) {
    if (Version(release->version) != Version(wanted)) continue;
    const auto listed = parse_requirement(release->install.empty() ? name : release->install[0]);
    const bool is_default =
        release->index.empty() && listed && !release->install.empty() &&
        (!profile_named(release->package).publishing.chosen_by_extras ||
         (listed->extras == requirement->extras && release->install.size() == 1));
    // Where one wheel serves both the CPU and CUDA it has two rows, and it is a CUDA build.
    const bool better = !found || found->backend == Backend::cpu;
    if ((variant.empty() ? is_default : release->variant == variant) && better) found = release;
    add_once(variants, "+" + release->variant);
  }
  if (found) return *found;
  if (variants.empty())
    return no_such_version(catalog, name, std::string(before(wanted, "+")), releases);
  return fail("gpuwhy knows {} {} only as {}", name, before(wanted, "+"), prose_list(variants));
}

Release from_own_index(const Catalog& catalog, Release release) {
  if (!release.index.empty() || !profile_named(release.package).publishing.tags_versions)
    return release;
  for (const Release& other : catalog.releases)
    if (other.package == release.package && other.index.ends_with("/cpu"))
      release.index = path_join(parent_of(other.index), release.variant);
  return release;
}

Build build_of(const Catalog& catalog, const Release& release) {
  const std::string source = strf("the catalog's row for {}{}", release.label(),
                                  release.is_inferred() ? " (" + release.basis + ")" : "");
  Build build{.target = release.label(), .kind = TargetKind::release, .os = catalog.system};
  build.cpu.set(release.cpu, source, FactState::implied);
  if (!release.glibc.empty()) build.glibc_needed.set(release.glibc, source, FactState::implied);

  const bool tagged = profile_named(release.package).publishing.tags_versions;
  Package& package = build.packages.emplace_back(
      Package{.name = release.package,
              .version = release.version + (tagged ? "+" + release.variant : ""),
              .framework = profile_named(release.package).framework,
              .path = source});
  if (distribution_of(release) != release.package) package.distribution = distribution_of(release);
  package.backend.set(release.backend, source, FactState::implied);
  if (!release.runtime.empty())
    package.runtime_version.set(release.runtime, source, FactState::implied);
  // OpenVINO compiles everything as it runs.
  if (release.backend == Backend::cpu || release.backend == Backend::openvino) return build;

  std::vector<CodeEntry> code;
  for (const Arch& arch : release.archs)
    code.push_back(
        {{arch, arch == portable_intel_target() ? CodeKind::spirv : CodeKind::native}, 1});
  for (const Arch& arch : release.ptx)
    code.push_back({{arch, CodeKind::ptx, catalog.ptx_for_cuda(release.runtime)}, 1});
  Library& library = package.libraries.emplace_back(Library{.path = source});
  if (code.empty()) library.damage = "it does not list the GPUs that this build serves";
  add_container(library.groups, std::move(code), false);
  return build;
}

}  // namespace gpuwhy
