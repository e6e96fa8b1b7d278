#include <set>
#include <span>

#include "base/format.h"
#include "base/path.h"
#include "report/summaries.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

/// Packages with one verdict on the same GPUs.
struct Headline {
  std::string place;  // the target and machine, where there are several
  Verdict verdict;
  bool counted;
  std::vector<const CheckResult*> gpus;
  Strings packages;
};

std::string gpu_list(const std::vector<const CheckResult*>& results) {
  std::map<std::string, Strings> by_name;
  for (const CheckResult* result : results)
    if (result->gpu) by_name[result->gpu_name].push_back(std::to_string(*result->gpu));
  Strings parts;
  for (const auto& [name, indexes] : by_name)
    parts.push_back(strf("GPU{} {}, {}", indexes.size() > 1 ? "s" : "", join(indexes, ","), name));
  return join(parts, "; ");
}

std::vector<Headline> headlines(const CheckReport& report) {
  const bool targets = varies(report, &CheckResult::target);
  const bool hosts = varies(report, &CheckResult::host);
  std::vector<Headline> per_package;
  for (const CheckResult& result : report.results) {
    if (result.package.empty()) continue;
    const std::string place = (targets ? result.target : "") + (targets && hosts ? " on " : "") +
                              (hosts ? result.host : "");
    const Strings label{result.package + (result.version.empty() ? "" : " " + result.version)};
    const auto same = [&](const Headline& h) {
      return h.place == place && h.verdict == result.verdict && h.packages == label;
    };
    if (per_package.empty() || !same(per_package.back()))
      per_package.push_back({place, result.verdict, false, {}, label});
    per_package.back().gpus.push_back(&result);
    per_package.back().counted |= result.counted;
  }
  std::vector<Headline> merged;
  for (Headline& next : per_package) {
    const auto same = std::ranges::find_if(merged, [&](const Headline& h) {
      return h.place == next.place && h.verdict == next.verdict && h.counted == next.counted &&
             gpu_list(h.gpus) == gpu_list(next.gpus) &&
             (next.gpus[0]->serves.empty() || h.gpus[0]->serves == next.gpus[0]->serves);
    });
    if (same == merged.end())
      merged.push_back(std::move(next));
    else
      add_once(same->packages, next.packages[0]);
  }
  return merged;
}

void show_headline(Page& page, const Headline& headline) {
  const std::string gpus = gpu_list(headline.gpus);
  const bool several = headline.packages.size() > 1;
  if (!headline.place.empty()) page.put(headline.place + ": ");
  page.put(prose_list(headline.packages, 4) + " ");
  switch (headline.verdict) {
    case Verdict::runs: page.put("will run", Tone::good).put(" on " + gpus); break;
    case Verdict::fails:
      page.put(gpus.empty() ? "will not work" : "will not run",
               headline.counted ? Tone::bad : Tone::caution)
          .put(gpus.empty() ? "" : " on " + gpus);
      break;
    case Verdict::unknown:
      page.put("may or may not run", Tone::caution).put(gpus.empty() ? "" : " on " + gpus);
      break;
    case Verdict::no_gpu:
      page.put(several ? "have " : "has ")
          .put("no GPU", Tone::caution)
          .put(" to run on: there is no NVIDIA or AMD GPU here");
      break;
  }
  page.line(headline.counted ? "" : " (not counted)");
  if (headline.verdict == Verdict::no_gpu)
    page.field("built for", join(headline.gpus[0]->serves, ", "));
}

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

std::string describe(const Build& build) {
  return strf("{} ({}{}{})", build.target, to_string(build.kind),
              build.python.version.known() ? ", Python " + build.python.version.value : "",
              build.chosen_by.empty() ? "" : "; from " + build.chosen_by);
}

void show_check(Page& page, const CheckReport& report, const std::vector<Build>& builds) {
  for (const Headline& headline : headlines(report)) show_headline(page, headline);
  for (const Finding& finding : report.findings) page.finding(finding);
  show_conclusion(page, report, builds);
}

void show_conclusion(Page& page, const CheckReport& report, const std::vector<Build>& builds) {
  page.gap();
  for (const Build& build : builds) page.line("Checked " + describe(build) + ".", Tone::faint);
  for (const std::string& assumption : report.assumptions)
    page.line("Assumed: " + assumption + ".", Tone::faint);
  page.line(verdict_of(report).text);
}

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
