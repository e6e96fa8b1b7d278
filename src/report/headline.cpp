#include "report/headline.h"

#include <set>

#include "base/format.h"
#include "base/version.h"
#include "report/summaries.h"

namespace gpuwhy {
namespace {

constexpr size_t kMostNamed = 3;

bool decides(const CheckResult& result, Verdict verdict) {
  return result.counted && result.verdict == verdict;
}

/// Like GPUs of one machine on which one target fares alike.
struct GpuRow {
  std::string target;
  std::string host;
  std::string name;
  Verdict verdict = Verdict::runs;
  std::string driver;
  Strings indexes;
};

std::vector<GpuRow> rows_of(const CheckReport& report) {
  std::set<std::tuple<std::string, std::string, std::string>> counting;
  for (const CheckResult& result : report.results)
    if (result.counted) counting.emplace(result.target, result.host, result.package);
  std::vector<GpuRow> single;
  for (const CheckResult& result : report.results) {
    // A result with no GPU beside others of its machine stands for whichever of them is used.
    const bool has_own = !single.empty() && single.back().host == result.host &&
                         single.back().target == result.target;
    if (!counting.contains({result.target, result.host, result.package}) ||
        (!result.gpu && has_own))
      continue;
    const Strings index = result.gpu ? Strings{std::to_string(*result.gpu)} : Strings();
    auto row = std::ranges::find_if(single, [&](const GpuRow& other) {
      return other.target == result.target && other.host == result.host && other.indexes == index;
    });
    if (row == single.end())
      row = single.insert(row,
                          {result.target, result.host, result.gpu_name, result.verdict, "", index});
    row->verdict = std::min(row->verdict, result.verdict);
    if (Version(result.needs_driver) > Version(row->driver)) row->driver = result.needs_driver;
  }
  std::vector<GpuRow> rows;
  for (GpuRow& next : single) {
    const auto same = std::ranges::find_if(rows, [&](const GpuRow& row) {
      return std::tie(row.target, row.host, row.name, row.verdict) ==
             std::tie(next.target, next.host, next.name, next.verdict);
    });
    if (same == rows.end()) {
      rows.push_back(std::move(next));
      continue;
    }
    append(same->indexes, next.indexes);
  }
  return rows;
}

/// "the NVIDIA T4 (sm_75) and 8 x NVIDIA H100 (sm_90)"; empty if there is no GPU.
std::string gpus_with(const std::vector<GpuRow>& rows, Verdict verdict) {
  Strings names;
  for (const GpuRow& row : rows) {
    if (row.verdict != verdict || row.name.empty()) continue;
    const bool differs_elsewhere = std::ranges::any_of(rows, [&](const GpuRow& other) {
      return other.name == row.name && other.target == row.target && other.host != row.host &&
             other.verdict != verdict;
    });
    add_once(names,
             (row.indexes.size() > 1 ? strf("{} x {}", row.indexes.size(), row.name) : row.name) +
                 (differs_elsewhere ? " on " + row.host : ""));
  }
  if (names.empty()) return "";
  return (is_digit(names[0][0]) ? "" : "the ") + prose_list(names, kMostNamed);
}

std::string conditions_of(const CheckReport& report, const std::vector<GpuRow>& rows) {
  std::string driver;
  Strings asked;  // the machines whose driver is not known
  Strings running;
  for (const GpuRow& row : rows) {
    if (row.verdict != Verdict::runs) continue;
    add_once(running, row.host);
    if (!row.driver.empty()) add_once(asked, row.host);
    if (Version(row.driver) > Version(driver)) driver = row.driver;
  }
  Strings conditions = report.conditions;
  Strings routes;
  for (const CheckResult& result : report.results)
    if (decides(result, Verdict::runs)) add_once(routes, result.through);
  if (!driver.empty())
    conditions.insert(conditions.begin(),
                      strf("with driver {} or later{}", driver,
                           asked.size() < running.size() ? " on " + prose_list(asked) : ""));
  if (routes.size() == 1 && !routes[0].empty())
    conditions.insert(conditions.begin(), "through " + routes[0]);
  return conditions.empty() ? "" : ", " + join(conditions, ", ");
}

bool is_on_rocm(const CheckReport& report) {
  return std::ranges::any_of(report.results, [](const CheckResult& result) {
    return result.verdict == Verdict::unknown && result.backend == Backend::rocm;
  });
}

const char* wanted_vendors(const CheckReport& report) {
  const bool only_intel = std::ranges::all_of(report.results, [](const CheckResult& result) {
    return !result.counted || vendor_of(result.backend.value_or(Backend::cpu)) == Vendor::intel;
  });
  return only_intel ? "Intel" : "NVIDIA or AMD";
}

std::string sentence_of(const CheckReport& report, const std::vector<GpuRow>& rows) {
  const std::string who = subjects_with(report, report.verdict);
  const std::string gpus = gpus_with(rows, report.verdict);
  switch (report.verdict) {
    case Verdict::runs: return strf("{} can use {}{}", who, gpus, conditions_of(report, rows));
    case Verdict::fails:
      return gpus.empty() ? who + " will not work" : strf("{} cannot use {}", who, gpus);
    case Verdict::no_gpu:
      return strf("there is no {} GPU for {} to use", wanted_vendors(report), who);
    case Verdict::unknown: break;
  }
  if (std::ranges::all_of(report.results, &std::string::empty, &CheckResult::package))
    return "no software that uses a GPU was found in " + who;
  if (const std::string failing = gpus_with(rows, Verdict::fails); gpus.empty() && !failing.empty())
    return strf("{} cannot use {}, and {} may pick that GPU", who, failing,
                is_on_rocm(report) ? "HIP" : "CUDA");
  return strf("it is not certain that {} can use {}", who, gpus.empty() ? "a GPU" : gpus);
}

void show_rows(Page& page, const CheckReport& report, const std::vector<GpuRow>& rows) {
  const bool targets = varies(report, &CheckResult::target);
  const bool hosts = varies(report, &CheckResult::host);
  std::vector<Strings> table;
  for (const GpuRow& row : rows) {
    Strings& cells = table.emplace_back(Strings{to_string(row.verdict)});
    if (targets) cells.push_back(row.target);
    if (hosts) cells.push_back(row.host);
    const bool numbered = std::ranges::any_of(rows, [&](const GpuRow& other) {
      return other.host == row.host && other.indexes != row.indexes;
    });
    cells.push_back(
        row.name.empty()
            ? "no GPU"
            : strf("{}{}", numbered ? "GPU " + join(row.indexes, ",") + ", " : "", row.name));
    if (row.verdict == Verdict::runs && !row.driver.empty())
      cells.push_back(strf("with driver {} or later", row.driver));
  }
  page.table(table, 2);
}

}  // namespace

bool matters(const CheckReport& report, const CheckResult& result) {
  return result.counted || std::ranges::any_of(report.results, [&](const CheckResult& other) {
           return other.counted && other.package == result.package &&
                  other.target == result.target && other.host == result.host;
         });
}

std::string subjects_with(const CheckReport& report, Verdict verdict) {
  std::set<std::string> packages;
  for (const CheckResult& result : report.results)
    if (decides(result, verdict)) packages.insert(result.package);
  const bool targets = varies(report, &CheckResult::target);
  Strings all;
  Strings leading;
  for (const CheckResult& result : report.results) {
    if (!decides(result, verdict)) continue;
    std::string label(trim(result.package + " " + result.version));
    if (label.empty() || (targets && contains(result.target, "==")))
      label = result.target;
    else if (targets)
      label += " in " + result.target;
    add_once(all, label);
    if (result.spoken_for_by.empty() || !packages.contains(result.spoken_for_by))
      add_once(leading, label);
  }
  if (all.empty()) return "the software";
  return prose_list(leading.empty() ? all : leading, kMostNamed);
}

void show_headline(Page& page, const CheckReport& report) {
  const std::vector<GpuRow> rows = rows_of(report);
  show_verdict(page, report.verdict, sentence_of(report, rows));
  const bool differ =
      std::ranges::any_of(rows, [&](const GpuRow& row) { return row.verdict != rows[0].verdict; });
  if (differ || rows.size() > kMostNamed) show_rows(page, report, rows);
}

}  // namespace gpuwhy
