#include "catalog/needs.h"

#include "base/version.h"
#include "catalog/releases.h"

namespace gpuwhy {
namespace {

std::vector<const Listed*> entries_that_apply(const Project& project, const Platform& platform) {
  std::vector<bool> reached(project.entries.size());
  std::vector<const Listed*> found;
  const auto reach = [&](size_t index, const std::string& marker) {
    const Listed& listed = project.entries[index];
    if (reached[index] || !marker_holds(marker, platform) ||
        !marker_holds(listed.wanted.marker, platform))
      return;
    reached[index] = true;
    found.push_back(&listed);
  };
  for (size_t i = 0; i < project.entries.size(); ++i)
    if (project.entries[i].is_root) reach(i, "");
  for (size_t done = 0; done < found.size();)
    for (const Listed::Edge& edge : found[done++]->edges) reach(edge.to, edge.marker);
  return found;
}

void add_wish(const Listed& listed, Needed& need) {
  if (!need.listed) need.listed = need.source = &listed;
  if (listed.is_constraint && (!listed.indexes.empty() || !listed.wanted.url.empty()))
    need.source = &listed;
  need.wanted.name = listed.wanted.name;
  need.wanted.url = need.source->wanted.url;
  constexpr size_t kLongest = 1000;
  if (listed.overrides) need.wanted.limits.clear();
  if (need.wanted.limits.size() < kLongest) add_limits(need.wanted.limits, listed.wanted.limits);
  append(need.wanted.extras, listed.wanted.extras);
  if (need.doubt.empty()) need.doubt = listed.doubt;
}

/// Poetry locks a build for each extra under like markers, and goes by the project's own sources.
void choose_between(const Listed& other, const Needs& asked, Needed& need) {
  const auto wish = asked.find(other.wanted.name);
  const auto is_asked_for = [&](const Listed& listed) {
    if (wish == asked.end() ||
        !satisfies(listed.wanted.pinned(), wish->second.wanted.limits).value_or(false))
      return false;
    return std::ranges::equal(listed.indexes, wish->second.source->indexes, {}, &PackageIndex::url,
                              &PackageIndex::url);
  };
  if (is_asked_for(other))
    add_wish(other, need = {});
  else if (!is_asked_for(*need.listed))
    need.doubt = "the lock has several builds of it for this machine";
}

bool has_ceiling(const Requirement& requirement) {
  return !satisfies("9999", requirement.limits).value_or(false);
}

void add_brought(const Needed& by, const Requirement& brought, bool in_steps, Needs& needs) {
  Needed& need =
      needs.try_emplace(brought.name, Needed{{brought.name}, by.listed, by.listed, true, by.doubt})
          .first->second;
  if (const std::string pin = need.wanted.pinned(); !pin.empty()) {
    if (in_steps && by.listed > need.listed && !has_ceiling(by.wanted) &&
        !satisfies(pin, brought.limits).value_or(true))
      need.doubt = strf("installing {} may replace it", by.wanted.name);
    return;
  }
  if (!has_ceiling(by.wanted))
    add_limits(need.wanted.limits, brought.limits);
  else if (has_ceiling(brought))
    need.doubt = strf("its version depends on that of {}", by.wanted.name);
}

}  // namespace

Needs needs_of(const Catalog& catalog, const Project& project, const Platform& platform) {
  Needs needs;
  const std::vector<const Listed*> entries = entries_that_apply(project, platform);
  for (const Listed* listed : entries)
    if (!listed->is_constraint && (!listed->wanted.name.empty() || !listed->doubt.empty())) {
      Needed& need = needs[listed->wanted.name];
      if (project.is_locked && !need.wanted.pinned().empty() && !listed->wanted.pinned().empty() &&
          need.wanted.pinned() != listed->wanted.pinned())
        choose_between(
            *listed, project.origin ? needs_of(catalog, *project.origin, platform) : Needs(), need);
      else
        add_wish(*listed, need);
    }
  for (const auto& [name, need] : project.is_locked ? Needs() : needs) {
    if (const Dependent* row = need.listed->conda_build ? nullptr : catalog.dependent(name))
      for (const Requirement& brought : row->brings)
        add_brought(need, brought, project.form == Project::Form::dockerfile, needs);
    const Profile& profile = profile_named(name);
    if (const std::string base =
            profile.tie == Tie::released_with ? profile.runs_on : profile.publishing.brings;
        !base.empty() && !profile.is_application())
      add_brought(need, {base}, false, needs);
  }
  for (const Listed* listed : entries)
    if (listed->is_constraint && needs.contains(listed->wanted.name))
      add_wish(*listed, needs[listed->wanted.name]);
  return needs;
}

std::string version_of(const Needs& needs, const std::string& name) {
  const auto need = needs.find(name);
  return need == needs.end() ? "" : need->second.wanted.pinned();
}

bool has_gpu_code(const Catalog& catalog, const Needed& need) {
  const std::string& name = need.wanted.name;
  const auto is_part = [&](const Profile& profile) {
    return matches_any(profile.publishing.parts, name);
  };
  if (name.empty() || name.ends_with("-cpu") || comes_with_a_build(catalog, name) ||
      std::ranges::any_of(all_profiles(), is_part))
    return false;
  if (need.listed->conda_build && matches_any({"*cuda*", "libcu*", "cudnn", "nccl"}, name))
    return false;
  if (const Dependent* row = catalog.dependent(name); row && row->compiled) return true;
  if (matches_any({"*-gpu", "*-gpu-*", "*-cuda", "*-cuda1*", "*-cu1[0-9]*", "*-rocm*"}, name))
    return true;
  // A row that has only advice is of a build for the CPU.
  if (const SoftwareRow* row = catalog.software_row(name, need.wanted.pinned()))
    return !row->incidental && (row->advice.empty() || !row->for_cuda_12.empty());
  const bool is_compiled = !need.listed->wheels.empty() && !has(need.listed->wheels, "any.whl");
  return !need.is_brought && is_compiled &&
         std::ranges::any_of(need.listed->depends_on, [&](const std::string& other) {
           return catalog.is_vendor_wheel(other) || profile_named(other).interface.has_symbol;
         });
}

}  // namespace gpuwhy
