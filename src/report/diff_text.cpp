#include "base/encoding.h"
#include "base/escape.h"
#include "base/format.h"
#include "report/answer.h"
#include "report/builds.h"

namespace gpuwhy {
namespace {

constexpr size_t kTableWidth = 100;

/// Breaks between words, and inside those that are too long.
Strings wrap(const std::string& text, size_t width) {
  Strings lines{""};
  for (const std::string& word : words(printable(text), " ")) {
    if (!lines.back().empty() && lines.back().size() + 1 + word.size() > width)
      lines.emplace_back();
    if (!lines.back().empty()) lines.back() += ' ';
    for (const char c : word) {
      if (starts_character(c) && lines.back().size() >= width) lines.emplace_back();
      lines.back() += c;
    }
  }
  return lines;
}

/// Without the folders that all of them start with.
Strings short_names(const std::vector<DiffBuild>& builds) {
  std::string shared = builds[0].name;
  for (const DiffBuild& build : builds)
    while (!shared.empty() &&
           !(shared.ends_with('/') && build.name.starts_with(shared) && build.name != shared))
      shared.pop_back();
  Strings names;
  for (const DiffBuild& build : builds) names.push_back(build.name.substr(shared.size()));
  return names;
}

class DiffTable {
 public:
  DiffTable(size_t builds, bool whole)
      : width_(std::max<size_t>(16, (kTableWidth - 20) / builds - 2)), whole_(whole) {}

  void add(const std::string& label, const Strings& cells) {
    const size_t first = rows.size();
    for (size_t column = 0; column < cells.size(); ++column) {
      const Strings lines = wrap(cells[column], width_);
      rows.resize(std::max(rows.size(), first + lines.size()), Strings(cells.size() + 1));
      for (size_t i = 0; i < lines.size(); ++i) rows[first + i][column + 1] = lines[i];
    }
    rows[first][0] = label;
  }

  void add(const std::vector<DiffRow>& list, bool name_packages) {
    constexpr size_t kCommit = 10;
    for (const DiffRow& row : list) {
      Strings cells;
      for (size_t i = 0; i < row.values.size(); ++i)
        cells.push_back(row.cell(i).substr(0, row.key == "commit" && !whole_ ? kCommit : SIZE_MAX));
      if (name_packages && row.package != package_) rows.push_back({package_ = row.package});
      add((name_packages ? "  " : "") + row.label, cells);
    }
  }

  std::vector<Strings> rows;

 private:
  size_t width_;
  bool whole_;
  std::string package_;
};

/// Names the rows that have a meaning of their own, and counts the plain settings.
std::string summary(const std::vector<DiffRow>& rows, bool name_packages) {
  Strings labels;
  size_t settings = 0;
  for (const DiffRow& row : rows) {
    if (row.key == "installed")
      labels.push_back(row.package);
    else if (row.key == row.label &&
             !one_of(row.key, {"version", "commit", "backend", "runtime", "compiler", "providers"}))
      settings += row.key != "package" ? 1 : 0;
    else if (!name_packages || row.package == rows[0].package)
      labels.push_back(row.label);
    else
      add_once(labels, "parts of " + row.package);
  }
  if (settings > 0) labels.push_back(counted(settings, "setting"));
  return join(labels, ", ");
}

}  // namespace

void show_diff(Page& page, const DiffReport& report) {
  const bool verbose = page.verbose();
  Strings packages;
  for (const auto* rows : {&report.differences, &report.same, &report.undecided})
    for (const DiffRow& row : *rows) add_once(packages, row.package);
  const bool several = packages.size() > 1;
  if (report.differences.empty())
    page.line(
        report.undecided.empty() ? "No differences." : "No differences in what is known of them.",
        Tone::strong);
  else
    page.paragraph("", strf("The builds differ in: {}.", summary(report.differences, several)));
  if (!report.findings.empty()) page.gap();
  for (const Finding& finding : report.findings) show_message(page, finding);

  DiffTable table(report.builds.size(), verbose);
  table.add(packages.size() == 1 ? packages[0] : "", short_names(report.builds));
  table.add(report.differences, several);
  if (verbose)
    for (const auto* rows : {&report.folded, &report.undecided, &report.same})
      table.add(*rows, several);
  if (table.rows.size() > 1 && (verbose || !report.differences.empty()))
    page.gap().table(table.rows, 2);

  if (verbose) return;
  if (!report.differences.empty()) page.gap();
  page.field("same", summary(report.same, several))
      .field("unknown", report.undecided.empty()
                            ? ""
                            : summary(report.undecided, several) + " (not known of every build)")
      .field("also", report.folded.empty() ? "" : "warning flags differ; --verbose shows them");
}

}  // namespace gpuwhy
