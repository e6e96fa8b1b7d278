#include "base/node_list.h"
#include "report/sheets.h"
#include "report/summaries.h"
#include "report/text.h"

namespace gpuwhy::sheet {
namespace {

Table transposed(const Table& table) {
  Table turned{std::vector<Row>(table.rows[0].size())};
  for (const Row& row : table.rows)
    for (size_t i = 0; i < row.size(); ++i) turned.rows[i].push_back(row[i]);
  return turned;
}

/// One GPU's results, by package.
struct Column {
  std::string host;
  std::string gpu_name;
  Strings indexes;
  std::map<std::string, std::pair<Verdict, bool>> verdicts;  // and whether each counts
};

/// Like GPUs of a machine with like verdicts share a column.
std::vector<Column> columns_of(const CheckReport& report, Strings& packages) {
  const bool several = varies(report, &CheckResult::target);
  std::vector<Column> single;
  for (const CheckResult& result : report.results) {
    const std::string package =
        label_of(result.package.empty() ? "no package"
                                        : std::string(trim(result.package + " " + result.version)),
                 result.target, several);
    add_once(packages, package);
    const Strings indexes = result.gpu ? Strings{std::to_string(*result.gpu)} : Strings();
    auto column = std::ranges::find_if(single, [&](const Column& c) {
      return c.host == result.host && c.indexes == indexes && c.gpu_name == result.gpu_name;
    });
    if (column == single.end())
      column = single.insert(column, {result.host, result.gpu_name, indexes});
    const auto slot = column->verdicts.try_emplace(package, result.verdict, result.counted).first;
    slot->second = std::min(slot->second, std::pair(result.verdict, result.counted));
  }
  std::vector<Column> merged;
  for (Column& next : single) {
    const auto alike = [](const auto& a, const auto& b) {
      return a.first == b.first && a.second.first == b.second.first;
    };
    const auto same = std::ranges::find_if(merged, [&](const Column& c) {
      return c.host == next.host && c.gpu_name == next.gpu_name &&
             std::ranges::equal(c.verdicts, next.verdicts, alike);
    });
    if (same == merged.end()) {
      merged.push_back(std::move(next));
      continue;
    }
    append(same->indexes, next.indexes);
    for (const auto& [package, verdict] : next.verdicts)
      same->verdicts[package].second |= verdict.second;
  }
  return merged;
}

Table matrix_of(const CheckReport& report, const std::vector<Host>& hosts) {
  Strings packages;
  const std::vector<Column> columns = columns_of(report, packages);
  Table table{{{{""}}}};
  for (const std::string& package : packages) table.rows[0].push_back({package});
  for (const Column& column : columns) {
    const auto host = std::ranges::find(hosts, column.host, &Host::name);
    const bool only_gpu = host != hosts.end() && host->described && host->gpus.size() == 1;
    std::string label = "the machine";
    if (!column.indexes.empty())
      label = strf("GPU{} {}, {}", column.indexes.size() > 1 ? "s" : "", join(column.indexes, ","),
                   column.gpu_name);
    if (only_gpu && !column.indexes.empty())
      label = column.gpu_name;
    else if (varies(report, &CheckResult::host))
      label = strf("{}: {}", column.host, label);
    Row& row = table.rows.emplace_back(Row{{label}});
    for (const std::string& package : packages) {
      const auto found = column.verdicts.find(package);
      if (found == column.verdicts.end()) {
        row.emplace_back();
        continue;
      }
      const auto [verdict, counted] = found->second;
      row.push_back({to_string(verdict) + (counted ? "" : " (not counted)"),
                     counted ? mark_of(verdict) : Mark::idle});
    }
  }
  return packages.size() > columns.size() ? transposed(table) : table;
}

std::string place(const Strings& targets, const std::string& machines) {
  return prose_list(targets) + (targets.empty() || machines.empty() ? "" : " on ") + machines;
}

std::vector<Block> listings_of(const std::vector<Host>& hosts, bool open) {
  std::vector<Block> listings;
  for (const Host& host : hosts) {
    if (host.described && !open) continue;
    Page page(false);
    show_host(page, host);
    listings.emplace_back(Listing{host.name, std::string(after(page.take(), "\n")), open});
  }
  return listings;
}

}  // namespace

std::string label_of(const std::string& package, const std::string& target, bool several) {
  if (contains(target, "==") && several) return target;
  return several ? strf("{}: {}", target, package) : package;
}

Sheet of_check(const CheckReport& report, const std::vector<Build>& builds,
               const std::vector<Host>& hosts, bool verbose) {
  Sheet sheet{"gpuwhy check", verdict_of(report)};
  sheet.add_section("Builds and GPUs", {matrix_of(report, hosts)});
  std::vector<Block> notices;
  for (const Finding& finding : report.findings) {
    Strings machines;
    for (const int id : finding.results)
      add_once(machines, report.results.at(static_cast<size_t>(id)).host);
    notices.emplace_back(
        Notice{finding, place(targets_of(report, finding),
                              varies(report, &CheckResult::host) ? prose_list(machines) : "")});
  }
  sheet.add_section("Findings", notices);
  sheet.add_section("Assumed", {List{report.assumptions}});
  sheet.add_section("Machines", listings_of(hosts, false));
  add_software(sheet, builds, {}, verbose);
  return sheet;
}

Sheet of_fleet(const FleetReport& report, const std::vector<Build>& builds, bool verbose) {
  Sheet sheet{"gpuwhy check", verdict_of(report.check)};
  sheet.add_section(node_tally(report), {fleet_matrix(report, report.targets, fold_nodes)});
  for (const Exclusion& exclusion : exclusions(report)) {
    sheet.add(Paragraph{exclusion.purpose});
    sheet.add(Command{exclusion.command});
  }
  sheet.add_section("Odd nodes out", {List{odd_nodes(report)}});
  std::vector<Block> notices;
  for (const Finding& finding : report.check.findings) {
    const Strings nodes = nodes_of(report, finding);
    notices.emplace_back(
        Notice{finding,
               nodes.empty() ? "" : place(targets_of(report.check, finding), brief_nodes(nodes))});
  }
  sheet.add_section("Findings", notices);
  sheet.add_section("Assumed", {List{report.check.assumptions}});
  add_software(sheet, builds, {}, verbose);
  return sheet;
}

Sheet of_explanation(const std::string& summary, const CheckReport& report) {
  Sheet sheet{"gpuwhy explain", {summary}};
  std::vector<Block> notices;
  for (const Finding& finding : report.findings) notices.emplace_back(Notice{finding});
  sheet.add_section("Findings", notices);
  sheet.add_section("Assumed", {List{report.assumptions}});
  return sheet;
}

Sheet of_hosts(const std::vector<Host>& hosts, const std::vector<Finding>& findings) {
  Sheet sheet{"gpuwhy host", {}, listings_of(hosts, true)};
  for (const Finding& finding : findings) sheet.add(Notice{finding});
  return sheet;
}

}  // namespace gpuwhy::sheet
