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
  const std::string_view first =
      release.install.empty() ? "" : std::string_view(release.install[0]);
  // Nearly every row pins the package's own name, and this is asked of all rows many times over.
  if (before(first, "==") == release.package) return normalize_name(release.package);
  const auto requirement = parse_requirement(first);
  return requirement ? requirement->name : release.package;
}

std::optional<Backend> published_backend(const Catalog& catalog, std::string_view package,
                                         Vendor vendor) {
  for (const Release& release : catalog.releases)
    if (release.package == package && serves(release.backend, vendor)) return release.backend;
  return std::nullopt;
}

std::string package_of(const Catalog& catalog, std::string_view distribution) {
  for (const Release& release : catalog.releases)
    if (release.package == distribution ||
        (distribution.starts_with(release.package) && distribution_of(release) == distribution))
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
  Catalog near;
  if (variants.empty())
    near.releases = sibling_releases(catalog, name, public_version(wanted), true);
  if (std::ranges::find(near.releases, cpu, &Release::cpu) != near.releases.end())
    return find_release(near, pin, cpu);
  if (variants.empty())
    return no_such_version(catalog, name, std::string(before(wanted, "+")), releases);
  return fail("gpuwhy knows {} {} only as {}", name, before(wanted, "+"), prose_list(variants));
}

bool is_cpu_build(const Catalog& catalog, const std::string& distribution) {
  const auto is_for_gpus = [&](const Release& release) {
    return release.backend != Backend::cpu && distribution_of(release) == distribution;
  };
  return matches_any(profile_named(distribution).publishing.builds, distribution) &&
         profile_named(distribution).publishing.usual_build.empty() &&
         std::ranges::none_of(catalog.releases, is_for_gpus);
}

bool comes_with_a_build(const Catalog& catalog, const std::string& distribution) {
  static const Strings others = words(
      "triton triton-rocm pytorch-triton* cuda-toolkit cuda-bindings cuda-pathfinder rocm "
      "rocm-sdk-* amd-torch*-device-* nvidia-cuda-* nvidia-nvvm");
  return catalog.is_vendor_wheel(distribution) || matches_any(others, distribution);
}

std::vector<Release> sibling_releases(const Catalog& catalog, const std::string& distribution,
                                      const std::string& version, bool only_patches) {
  const Version wanted(version);
  if (wanted.empty() || version.find_first_not_of("0123456789.") < version.find(".post")) return {};
  const auto nearness = [&](const Release* release) {
    const Version own(release->version);
    const int sign = own <= wanted ? 1 : -1;
    return std::tuple(own == wanted, own.shares(wanted, 2), sign, sign * own.part(0),
                      sign * own.part(1), sign * own.part(2));
  };
  std::map<std::string, const Release*> nearest_for;
  for (const Release& release : catalog.releases)
    if (distribution_of(release) == distribution)
      if (const Release*& best = nearest_for[release.cpu];
          !best || nearness(&release) > nearness(best))
        best = &release;
  std::vector<Release> rows;
  for (const Release& release : catalog.releases) {
    const Release* near =
        distribution_of(release) == distribution ? nearest_for[release.cpu] : nullptr;
    const bool is_patch = Version(release.version).shares(wanted, 2);
    if (!near || near->version != release.version || Version(release.version) == wanted ||
        release.install.empty() || (only_patches && !is_patch))
      continue;
    Release& row = rows.emplace_back(release);
    row.version = version;
    row.basis = "inferred: from " + release.version;
    row.taken_from = release.version;
    row.may_not_exist |= !is_patch && !release.index.empty();
    if (!is_patch) std::tie(row.python_min, row.python_max) = std::pair("3.0", "");
    for (std::string& text : row.install)
      text = replace_all(text, "==" + release.version, "==" + version);
    for (const std::string& name : profile_named(row.package).publishing.companions)
      if (row.companions.contains(name)) row.companions[name] = "*";
  }
  return rows;
}

Catalog with_siblings(Catalog catalog, const Strings& requirements) {
  for (const std::string& text : requirements) {
    const Requirement wanted = parse_requirement(text).value_or(Requirement());
    const std::string package = wanted.limits.empty() ? "" : package_of(catalog, wanted.name);
    if (package.empty()) continue;
    const std::string limits =
        contains(wanted.limits, "+") ? std::string(before(wanted.limits, "+")) : wanted.limits;
    Strings distributions;
    bool is_known = false;
    for (const Release& release : catalog.releases) {
      if (release.package != package ||
          (wanted.name != package && distribution_of(release) != wanted.name))
        continue;
      add_once(distributions, distribution_of(release));
      is_known = is_known || satisfies(release.version, limits).value_or(true);
    }
    const std::string bound(trim(before(limits, ","), "<>=~.*"));
    for (const std::string& distribution : is_known ? Strings() : distributions)
      append(catalog.releases, sibling_releases(catalog, distribution, bound, false));
  }
  return catalog;
}

Release from_own_index(const Catalog& catalog, Release release) {
  if (!release.index.empty() || !profile_named(release.package).publishing.tags_versions)
    return release;
  for (const Release& other : catalog.releases)
    if (other.package == release.package && other.index.ends_with("/cpu"))
      release.index = path_join(parent_of(other.index), release.variant);
  return release;
}

bool is_guess(const Catalog& catalog, const Release& release) {
  const auto is_copy = [](const Release& row) {
    return row.basis.starts_with("inferred: runtime");
  };
  if (!is_copy(release)) return false;
  const Version own(release.version);
  std::map<Version, const Release*> examined;
  for (const Release& other : catalog.releases)
    if (other.package == release.package && other.cpu == release.cpu &&
        other.variant == release.variant && !is_copy(other))
      examined[Version(other.version)] = &other;
  const auto above = examined.upper_bound(own);
  const auto is_alike = [&](auto other) {
    return other->second->archs == release.archs && other->second->ptx == release.ptx;
  };
  const bool has_above = above != examined.end();
  const bool has_below = above != examined.begin();
  if (has_above && has_below) return !is_alike(above) || !is_alike(std::prev(above));
  return examined.empty() || !(has_above ? above : std::prev(above))->first.shares(own, 2);
}

Build build_of(const Catalog& catalog, const Release& release, bool as_it_stands) {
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
  if (!as_it_stands && is_guess(catalog, release)) {
    library.damage = "this release has not been examined";
    if (!contains(join(release.install, " "), "cuda1")) package.runtime_version = {};
    return build;
  }
  add_container(library.groups, std::move(code), false);
  return build;
}

}  // namespace gpuwhy
