#include "catalog/project_choice.h"

#include "base/version.h"
#include "catalog/project_build.h"
#include "catalog/releases.h"

namespace gpuwhy {

ReleaseChooser::ReleaseChooser(const Catalog& catalog, const Project& project,
                               const Platform& platform, Needs& needs)
    : catalog_(catalog), project_(project), platform_(platform), needs_(needs) {
  for (const Release& release : catalog.releases)
    rows_[distribution_of(release)].push_back(&release);
}

const std::vector<const Release*>& ReleaseChooser::rows_of(const std::string& distribution) const {
  static const std::vector<const Release*> none;
  const auto rows = rows_.find(distribution);
  return rows == rows_.end() ? none : rows->second;
}

const Profile& ReleaseChooser::profile_for(const std::string& distribution) const {
  if (const auto rows = rows_.find(distribution); rows != rows_.end())
    return profile_named(rows->second[0]->package);
  for (const Profile& profile : all_profiles()) {
    const Publishing& publishing = profile.publishing;
    if ((matches_any(publishing.builds, distribution) &&
         !matches_any(publishing.unrelated, distribution)) ||
        (rows_.contains(to_string(profile.framework)) &&
         distribution == to_string(profile.framework) + "-cpu"))
      return profile;
  }
  return profile_of(Framework::other);
}

void ReleaseChooser::read_conda_marks() {
  const Profile& torch = profile_of(Framework::torch);
  const std::string own = to_string(torch.framework);
  for (const std::string& name : {torch.publishing.conda_name, torch.publishing.conda_name + "-gpu",
                                  torch.publishing.conda_name + "-cpu"}) {
    const auto found = needs_.find(name);
    if (found == needs_.end() || !found->second.listed->conda_build) continue;
    Needed need = needs_.extract(found).mapped();
    const std::string marks = name + need.listed->conda_build.value_or("");
    const Version cuda(version_of(needs_, torch.publishing.conda_name + "-cuda"));
    if (contains(marks, "cpu") || needs_.contains("cpuonly"))
      conda_variant_ = "cpu";
    else if (!cuda.empty())
      conda_variant_ = strf("cu{}{}", cuda.part(0), cuda.part(1));
    else if (contains(marks, "gpu") || contains(marks, "cuda"))
      conda_variant_ = "cuda";
    need.wanted.name = own;
    needs_[own] = need;
  }
  if (needs_.contains(own) && needs_[own].listed->conda_build)
    std::erase_if(needs_, [&](const auto& entry) {
      return profile_named(entry.first).runs_on == own && entry.second.listed->conda_build;
    });
}

void ReleaseChooser::hold_by_ties() {
  for (auto& [name, need] : needs_) {
    const auto base = needs_.find(profile_named(name).publishing.brings);
    if (base == needs_.end() || !rows_.contains(name)) continue;
    const auto release = choose(need);
    const std::string pin = release ? lookup(release->companions, base->first) : "";
    const std::string own = public_version(base->second.wanted.pinned());
    if (!own.empty() &&
        (project_.is_locked || pin.empty() || pin == own ||
         (need.wanted.pinned().empty() && project_.form != Project::Form::dockerfile)))
      continue;
    if (!pin.empty() && own.empty())
      add_limits(base->second.wanted.limits, "==" + pin);
    else
      base->second.doubt = strf("its version depends on that of {}", name);
  }
}

bool ReleaseChooser::suits_companions(const Release& release) const {
  return std::ranges::all_of(
      profile_named(release.package).publishing.companions, [&](const std::string& name) {
        const auto need = needs_.find(name);
        return need == needs_.end() ||
               satisfies(lookup(release.companions, name), before(need->second.wanted.limits, "+"))
                   .value_or(true);
      });
}

Strings ReleaseChooser::variants_for(const Needed& need, const Publishing& publishing) const {
  if (const std::string tag(after(need.wanted.pinned(), "+")); !tag.empty()) return {tag};
  if (need.listed->conda_build) return {conda_variant_.empty() ? "?" : conda_variant_};
  if (publishing.chosen_by_extras) {
    std::string marks = join(need.wanted.extras, " ");
    for (const auto& entry : needs_)
      if (matches_any(publishing.parts, entry.first)) marks += " " + entry.first;
    if (contains(marks, "rocm")) return {"rocm*"};
    return {contains(marks, "cuda") ? (contains(marks, "cuda13") ? "cu13" : "cu12") : "cpu"};
  }
  Strings variants;
  for (const PackageIndex& index :
       publishing.tags_versions ? need.source->indexes : std::vector<PackageIndex>())
    if (const std::string variant = variant_of_index(index.url); !variant.empty())
      variants.push_back(variant);
  if (variants.empty() || need.source->from_pypi) variants.emplace_back("");
  return variants;
}

bool ReleaseChooser::is_offered(const Release& release, const Strings& variants) {
  return matches_any(variants, release.variant) ||
         (has(variants, "") && release.index.empty() && !release.install.empty());
}

std::optional<Release> ReleaseChooser::choose(const Needed& need) const {
  const std::string& name = need.wanted.name;
  const std::string pinned = public_version(need.wanted.pinned());
  const Strings variants = variants_for(need, profile_for(name).publishing);
  std::vector<Release> rows = sibling_releases(catalog_, name, pinned, true);
  for (const Release* release : rows_of(name)) rows.push_back(*release);
  std::erase_if(rows, [&](const Release& release) {
    return release.cpu != platform_.cpu || !is_offered(release, variants) ||
           !satisfies(release.version, pinned.empty() ? need.wanted.limits : "==" + pinned)
                .value_or(false) ||
           (pinned.empty() && !suits_companions(release));
  });
  if (rows.empty()) return std::nullopt;
  return *std::ranges::max_element(rows, {}, [&](const Release& release) {
    return std::tuple(release.serves_python(platform_.python), Version(release.version),
                      matches_any(variants, release.variant), release.backend != Backend::cpu);
  });
}

std::string ReleaseChooser::doubt_about(const Needed& need, const Profile& profile) const {
  if (!need.doubt.empty()) return need.doubt;
  const Strings& wheels = need.listed->wheels;
  if (!wheels.empty() && std::ranges::none_of(wheels, [&](const std::string& wheel) {
        return matches_any(
            {"any.whl",
             platform_.os == Os::windows ? "win_amd64.whl" : "*linux*" + platform_.cpu + ".whl"},
            wheel);
      }))
    return "the lock has no wheel of it for this system and CPU";
  if (contains(need.wanted.pinned(), "+")) return {};
  if (need.listed->conda_build && !profile.publishing.tags_versions)
    return "conda chooses its build";
  if (!need.wanted.url.empty() && !need.is_brought) return "it comes from a URL or a file";
  for (const PackageIndex& index : need.source->indexes)
    if (variant_of_index(index.url).empty() &&
        (matches_any(
             {"*jetson*", "*radeon*", "*repo.amd*", "*" + to_string(profile.framework) + "*"},
             index.url) ||
         (profile.publishing.tags_versions && index.url.starts_with("uv:"))))
      return "it may come from an index whose builds gpuwhy does not know";
  return {};
}

}  // namespace gpuwhy
