#include "base/escape.h"
#include "base/node_list.h"
#include "report/summaries.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

Tone tone_of(sheet::Mark mark) {
  using enum sheet::Mark;
  switch (mark) {
    case none: return Tone::plain;
    case good: return Tone::good;
    case bad: return Tone::bad;
    default: return Tone::caution;
  }
}

void show_table(Page& page, const sheet::Table& table) {
  std::vector<size_t> widths(table.rows[0].size());
  for (const sheet::Row& row : table.rows)
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], printable(row[i].text).size());
  for (const sheet::Row& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      page.put(row[i].text, &row == table.rows.data() ? Tone::strong : tone_of(row[i].mark));
      if (i + 1 < row.size())
        page.put(std::string(widths[i] - printable(row[i].text).size() + 2, ' '));
    }
    page.line();
  }
}

/// Columns are headed by numbers where the targets' names would make the table too wide.
void show_matrix(Page& page, const FleetReport& report) {
  constexpr size_t kWidestHeadings = 44;
  Strings headings = report.targets;
  const bool numbered = join(headings, "  ").size() > kWidestHeadings;
  for (size_t i = 0; numbered && i < headings.size(); ++i) {
    headings[i] = strf("[{}]", i + 1);
    page.line(headings[i] + " " + report.targets[i]);
  }
  Strings cut_short;
  show_table(page.gap(), fleet_matrix(report, headings, [&](const Strings& nodes) {
               const std::string brief = brief_nodes(nodes);
               if (std::string whole = fold_nodes(nodes); whole != brief)
                 cut_short.push_back(std::move(whole));
               return std::string(before(brief, " ("));
             }));
  if (!cut_short.empty()) page.gap().line("In full:", Tone::faint);
  for (const std::string& nodes : cut_short) page.line("  " + nodes, Tone::faint);
}

}  // namespace

void show_fleet(Page& page, const FleetReport& report, const std::vector<Build>& builds) {
  show_verdict(page, report.check.verdict, node_tally(report));
  show_matrix(page, report);
  const Strings odd = odd_nodes(report);
  if (!odd.empty()) page.gap().line("Odd nodes out:", Tone::strong);
  for (const std::string& line : odd) page.line("  " + line);
  // Each is for other nodes, so each has its own fix.
  Shown shown;
  for (const Finding& finding : report.check.findings) {
    const bool counts = std::ranges::any_of(finding.results, [&](int id) {
      return report.check.results.at(static_cast<size_t>(id)).counted;
    });
    if (!page.verbose() &&
        !(counts && (finding.severity <= Severity::warning || finding.leaves_unknown)))
      continue;
    shown.push_back(&finding);
    page.verbose() ? show_in_full(page, finding) : show_message(page.gap(), finding);
    if (const Strings nodes = nodes_of(report, finding); !nodes.empty())
      page.verbatim("nodes", brief_nodes(nodes))
          .field("builds", prose_list(targets_of(report.check, finding)));
    if (!page.verbose()) show_own_fix(page, finding);
  }
  page.gap();
  for (const std::string& notice : report.check.notices) page.line(notice, Tone::caution);
  for (const Exclusion& exclusion : exclusions(report))
    page.put(exclusion.purpose + " ").line(exclusion.command, Tone::strong);
  show_conclusion(page, report.check, builds, shown);
}

}  // namespace gpuwhy
