#include "base/format.h"
#include "report/builds.h"
#include "report/sheets.h"
#include "report/summaries.h"
#include "report/text.h"

namespace gpuwhy::sheet {
namespace {

Cell service(const GpusServed& served, const std::string& gpu) {
  if (has(served.native, gpu)) return {"machine code", Mark::good};
  if (has(served.compiled, gpu)) return {"by JIT", Mark::fair};
  if (has(served.partly, gpu)) return {"in part", Mark::doubt};
  if (has(served.unserved, gpu)) return {"no code", Mark::bad};
  return {"other vendor", Mark::idle};
}

/// A build that is missing from the matrix is named under it, so that it is not taken to be there.
std::vector<Block> matrix_of(const std::vector<Build>& builds,
                             const std::vector<GpusServed>& served, const NamedGpus& gpus) {
  if (served.empty()) return {};
  Table table{{{{"GPU"}}}};
  Strings left_out;
  std::vector<const GpusServed*> columns;
  for (size_t target = 0; target < builds.size(); ++target) {
    for (const Package& package : builds[target].packages) {
      const std::string label =
          label_of(describe(package), builds[target].target, builds.size() > 1);
      const auto found = std::ranges::find_if(served, [&](const GpusServed& entry) {
        return entry.target == target && entry.package == package.name;
      });
      if (found == served.end()) {
        left_out.push_back(label);
        continue;
      }
      columns.push_back(&*found);
      table.rows[0].push_back({label});
    }
  }
  for (const auto& [gpu, arch] : gpus) {
    Row row{{strf("{} ({})", gpu, to_string(arch))}};
    for (const GpusServed* column : columns) row.push_back(service(*column, gpu));
    if (std::ranges::any_of(row.begin() + 1, row.end(),
                            [](const Cell& cell) { return cell.mark != Mark::idle; }))
      table.rows.push_back(std::move(row));
  }
  if (left_out.empty()) return {table};
  return {table,
          Paragraph{"Not shown, as they have no GPU code of their own or it is not fully known: " +
                    prose_list(left_out) + "."}};
}

std::vector<Bar> bars_of(const Package& package) {
  std::map<std::pair<Arch, CodeKind>, uint64_t> sizes;
  for (const Library& library : package.libraries) {
    if (library.role != Role::primary) continue;
    for (const CodeEntry& entry : total_code(library))
      if (entry.bytes > 0) sizes[{entry.code.arch, entry.code.kind}] += entry.bytes;
  }
  std::vector<Bar> bars;
  for (const auto& [code, bytes] : sizes) {
    const bool native = code.second == CodeKind::native;
    bars.push_back({to_string(code.first) + (native ? "" : " " + upper(to_string(code.second))),
                    bytes, !native});
  }
  return bars;
}

/// The builds of one package follow each other, to one scale.
std::vector<Chart> charts_of(const std::vector<Build>& builds) {
  Strings names;
  for (const Build& build : builds)
    for (const Package& package : build.packages) add_once(names, package.name);
  std::vector<Chart> charts;
  for (const std::string& name : names) {
    const size_t first = charts.size();
    uint64_t largest = 0;
    for (const Build& build : builds) {
      for (const Package& package : build.packages) {
        std::vector<Bar> bars = package.name == name ? bars_of(package) : std::vector<Bar>();
        if (bars.empty()) continue;
        largest = std::max(largest, std::ranges::max(bars, {}, &Bar::bytes).bytes);
        charts.push_back(
            {label_of(describe(package), build.target, builds.size() > 1), std::move(bars)});
      }
    }
    for (size_t i = first; i < charts.size(); ++i) charts[i].full_scale = largest;
  }
  return charts;
}

/// Here a finding's results are builds.
std::vector<Block> notices_of(const std::vector<Finding>& findings,
                              const std::vector<Build>& builds) {
  std::vector<Block> notices;
  for (const Finding& finding : findings) {
    Strings targets;
    for (const int id : finding.results)
      add_once(targets, builds.at(static_cast<size_t>(id)).target);
    notices.emplace_back(Notice{finding, builds.size() > 1 ? prose_list(targets) : ""});
  }
  return notices;
}

Table table_of(const DiffReport& report, const std::vector<DiffRow>& rows) {
  const bool several =
      std::ranges::any_of(rows, [&](const DiffRow& row) { return row.package != rows[0].package; });
  Table table{{{{several || rows.empty() ? "" : rows[0].package}}}};
  for (const DiffBuild& build : report.builds) table.rows[0].push_back({build.name});
  for (const DiffRow& row : rows) {
    Row& cells = table.rows.emplace_back(
        Row{{label_of(row.label, row.package, several && !row.package.empty())}});
    for (size_t i = 0; i < row.values.size(); ++i) cells.push_back({row.cell(i)});
  }
  return table;
}

}  // namespace

void add_software(Sheet& sheet, const std::vector<Build>& builds, const Inspection& inspection,
                  bool verbose) {
  if (std::vector<Chart> charts = charts_of(builds); !charts.empty())
    sheet.add(Charts{"GPU code by architecture", std::move(charts)});
  std::vector<Block> listings;
  for (size_t target = 0; target < builds.size(); ++target) {
    Inspection own;
    for (GpusServed served : inspection.served)
      if (std::exchange(served.target, 0) == target) own.served.push_back(std::move(served));
    Page page(false, verbose);
    show_builds(page, {builds[target]}, own, true);
    listings.emplace_back(Listing{describe(builds[target]), std::string(after(page.take(), "\n"))});
  }
  sheet.add_section("Software", listings);
}

Sheet of_inspection(const std::vector<Build>& builds, const Inspection& inspection,
                    const NamedGpus& gpus, bool verbose) {
  Sheet sheet{"gpuwhy inspect"};
  if (!inspection.required.empty()) sheet.outcome = verdict_of(inspection);
  sheet.add_section("Findings", notices_of(inspection.findings, builds));
  sheet.add_section("Builds and GPUs", matrix_of(builds, inspection.served, gpus));
  add_software(sheet, builds, inspection, verbose);
  if (builds.size() == 1) std::get<Listing>(sheet.blocks.back()).open = true;
  return sheet;
}

Sheet of_diff(const DiffReport& report, const std::vector<Build>& builds,
              const std::vector<GpusServed>& served, const NamedGpus& gpus, bool verbose) {
  Sheet sheet{"gpuwhy diff"};
  sheet.outcome = !report.differences.empty()
                      ? Cell{counted(report.differences.size(), "difference"), Mark::idle}
                  : report.undecided.empty()
                      ? Cell{"No differences", Mark::good}
                      : Cell{"No differences in what is known of them", Mark::doubt};
  std::vector<Block> notices;
  for (const Finding& finding : report.findings) notices.emplace_back(Notice{finding});
  sheet.add_section("Findings", notices);
  sheet.add_section("Differences", {table_of(report, report.differences)});
  if (verbose) {
    sheet.add_section("Not known of every build", {table_of(report, report.undecided)});
    sheet.add_section("Different to no effect", {table_of(report, report.folded)});
    sheet.add_section("Equal", {table_of(report, report.same)});
  } else if (!report.undecided.empty()) {
    sheet.add(Paragraph{strf("Not known of every build: {}; --verbose lists them.",
                             counted(report.undecided.size(), "more item"))});
  }
  sheet.add_section("Builds and GPUs", matrix_of(builds, served, gpus));
  add_software(sheet, builds, {served}, false);
  return sheet;
}

}  // namespace gpuwhy::sheet
