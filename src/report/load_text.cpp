// What each package loads.
#include <set>
#include <span>

#include "base/format.h"
#include "base/path.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

void show_load(Page& page, const Load& load, size_t depth) {
  const std::string indent(2 + 2 * depth, ' ');
  page.put(indent + (load.soname.empty() ? "(symbols)" : base_name(load.soname)));
  if (!load.winner.empty())
    page.put(" => " + load.winner).put(strf(" [{}]", to_string(load.reason)), Tone::faint);
  if (load.status == LoadStatus::driver && load.winner.empty())
    page.put(" => the machine's driver");
  if (load.status == LoadStatus::expected)
    page.put(" => expected from a dependency or the machine");
  if (load.failed())
    page.put(" " + to_string(load.status), load.need == Need::optional ? Tone::caution : Tone::bad)
        .put(load.problem.empty() ? "" : ": " + load.problem);
  if (!load.works_after.empty()) page.put(strf(" (after `{}`)", load.works_after));
  page.line(
      depth == 0 && load.need != Need::import ? strf(" (need: {})", to_string(load.need)) : "",
      Tone::faint);
  for (const Rejected& rejected : load.rejected)
    page.line(strf("{}  passed over {}: {}", indent, rejected.path, rejected.reason), Tone::faint);
  for (const Strings* lacking : {&load.missing_versions, &load.missing_symbols})
    for (const std::string& name : *lacking) page.line(strf("{}  lacks {}", indent, name));
}

/// Loads are recorded breadth first, each request followed by all that it brought in.
void show_subtree(Page& page, std::span<const Load> loads, size_t index, size_t depth,
                  std::set<size_t>& shown) {
  constexpr size_t kDeepest = 100;
  if (depth > kDeepest || !shown.insert(index).second) return;
  const Load& load = loads[index];
  show_load(page, load, depth);
  if (load.reason == Via::loaded) return;
  for (size_t next = index + 1;
       next < loads.size() && (loads[next].depth > 0 || loads[next].reason == Via::preload);
       ++next) {
    const Load& child = loads[next];
    const bool routine =
        child.reason == Via::loaded && !child.failed() && child.works_after.empty() && depth > 0;
    if (child.requester == load.winner && child.depth > load.depth && !routine)
      show_subtree(page, loads, next, depth + 1, shown);
  }
}

}  // namespace

void show_load_trees(Page& page, const Build& build) {
  std::string package;
  std::set<size_t> shown;
  for (size_t i = 0; i < build.loads.size(); ++i) {
    const Load& load = build.loads[i];
    if (load.depth > 0) continue;
    if (load.package != package) page.gap().line(load.package + " loads", Tone::strong);
    package = load.package;
    if (load.reason != Via::loaded || load.need != Need::optional)
      show_subtree(page, build.loads, i, 0, shown);
  }
  page.gap();
}

}  // namespace gpuwhy
