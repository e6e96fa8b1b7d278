#include "catalog/needs.h"

#include "base/version.h"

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
  if (need.wanted.limits.size() < kLongest) add_limits(need.wanted.limits, listed.wanted.limits);
  append(need.wanted.extras, listed.wanted.extras);
  if (need.doubt.empty()) need.doubt = listed.doubt;
}

bool has_ceiling(const Requirement& requirement) {
  return !satisfies("9999", requirement.limits).value_or(false);
}

void add_brought(const Needed& by, const Requirement& brought, Needs& needs) {
  Needed& need =
      needs.try_emplace(brought.name, Needed{{brought.name}, by.listed, by.listed, true, by.doubt})
          .first->second;
  if (!need.wanted.pinned().empty()) return;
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
    if (!listed->is_constraint && (!listed->wanted.name.empty() || !listed->doubt.empty()))
      add_wish(*listed, needs[listed->wanted.name]);
  for (const auto& [name, need] : project.is_locked ? Needs() : needs) {
    if (const Dependent* row = need.listed->conda_build ? nullptr : catalog.dependent(name))
      for (const Requirement& brought : row->brings) add_brought(need, brought, needs);
    const Profile& profile = profile_named(name);
    if (const std::string base =
            profile.tie == Tie::released_with ? profile.runs_on : profile.publishing.brings;
        !base.empty() && !profile.is_application())
      add_brought(need, {base}, needs);
  }
  for (const Listed* listed : entries)
    if (listed->is_constraint && needs.contains(listed->wanted.name))
      add_wish(*listed, needs[listed->wanted.name]);
  return needs;
}

}  // namespace gpuwhy
