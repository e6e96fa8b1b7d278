#include "base/escape.h"
#include "base/format.h"
#include "report/sheet.h"

namespace gpuwhy::sheet {
namespace {

constexpr const char* kStyle = R"css(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #565f69; --rule: #cfd6dd;
  --well: #f4f6f8; --bar: #2f6fbd; --good: #cfeeda; --fair: #dcebfb; --bad: #fbd3d0;
  --doubt: #fdeebb; --idle: #e9ecef; --alarm: #b3261e; --warn: #7d5700; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171c; --ink: #e8ecf1; --faint: #a3adb8; --rule: #3a424c; --well: #1e232a;
    --bar: #6aa9f2; --good: #17452b; --fair: #1b3a5c; --bad: #6b2220; --doubt: #54430f;
    --idle: #2a3038; --alarm: #ff9d94; --warn: #edc55e; }
}
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0 auto; padding: 1.5rem 1rem 3rem; max-width: 72rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0 0 .6rem; font-size: 1.5rem; }
h2 { margin: 2rem 0 .7rem; padding-bottom: .2rem; font-size: 1.15rem; border-bottom: 1px solid var(--rule); }
code, pre { font: 13px/1.45 ui-monospace, monospace; }
pre { margin: .6rem 0; padding: .6rem .8rem; overflow-x: auto; background: var(--well); border-radius: 4px; }
footer, small { color: var(--faint); font-size: .87rem; }
footer { margin-top: 2.5rem; }
ul { padding-left: 1.3rem; }
.outcome { display: inline-block; margin: 0; padding: .35rem .8rem; font-weight: 600; border-radius: 4px; }
.scroll { overflow-x: auto; margin: .6rem 0; }
.grid { border-collapse: collapse; }
.grid th, .grid td { max-width: 26rem; padding: .3rem .7rem; text-align: left; vertical-align: top;
  border: 1px solid var(--rule); }
.grid thead th { background: var(--well); vertical-align: bottom; }
.grid tbody th { min-width: 12.5rem; font-weight: 500; }
.grid td:last-child:not([class]) { min-width: 14rem; }
.grid td[class] { white-space: nowrap; }
.good { background: var(--good); } .fair { background: var(--fair); } .idle { background: var(--idle); }
.bad { background: var(--bad); font-weight: 700; } .doubt { background: var(--doubt); font-style: italic; }
.sign { display: inline-block; width: 1.3em; font-style: normal; }
details { margin: .5rem 0; padding: .45rem .8rem; border: 1px solid var(--rule); border-radius: 4px; }
details.error { border-left: 4px solid var(--alarm); } .error > summary b { color: var(--alarm); }
details.warning { border-left: 4px dashed var(--warn); } .warning > summary b { color: var(--warn); }
summary { cursor: pointer; }
li small { display: block; }
.chart { width: 100%; max-width: 52rem; margin: .6rem 0 1.4rem; border-collapse: collapse; }
.chart caption { text-align: left; font-weight: 600; }
.chart th, .chart td { padding: .1rem .6rem .1rem 0; font-weight: 400; text-align: left; white-space: nowrap; }
.chart th { width: 11rem; } .chart .size { width: 6.5rem; text-align: right; font-variant-numeric: tabular-nums; }
.bar { height: .95rem; min-width: 2px; background: var(--bar); border: 1px solid var(--bar); }
.bar.jit { background: repeating-linear-gradient(135deg, var(--bar) 0 3px, transparent 3px 7px); }
)css";

std::string text(std::string_view raw) {
  std::string out;
  for (const char c : printable(raw)) {
    switch (c) {
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '&': out += "&amp;"; break;
      case '"': out += "&quot;"; break;
      default: out += c;
    }
  }
  return out;
}

/// Paths, releases and node lists have no spaces to wrap at.
std::string breakable(std::string_view raw) {
  std::string out = text(raw);
  for (const std::string mark : {",", "/", "=="}) out = replace_all(out, mark, mark + "<wbr>");
  return out;
}

std::string preformatted(const Strings& lines) {
  Strings escaped;
  for (const std::string& line : lines) escaped.push_back(text(line));
  return "<pre>" + join(escaped, "\n") + "</pre>\n";
}

std::string marked(const Cell& cell) {
  constexpr std::array kSigns{"", "&#10003;", "&#8776;", "&#10007;", "?", "&ndash;"};
  return strf(R"(<span class="sign" aria-hidden="true">{}</span>{})",
              kSigns.at(static_cast<size_t>(cell.mark)), text(cell.text));
}

std::string block(const Heading& heading) { return "<h2>" + text(heading.text) + "</h2>\n"; }
std::string block(const Paragraph& paragraph) { return "<p>" + text(paragraph.text) + "</p>\n"; }
std::string block(const Command& command) { return preformatted({command.line}); }

std::string block(const List& list) {
  std::string out = "<ul>\n";
  for (const std::string& item : list.items) out += "<li>" + text(item) + "</li>\n";
  return out + "</ul>\n";
}

std::string block(const Table& table) {
  std::string out = R"(<div class="scroll"><table class="grid"><thead>)";
  for (const Row& row : table.rows) {
    const bool top = &row == table.rows.data();
    out += "\n<tr>";
    for (const Cell& cell : row) {
      if (top || &cell == row.data())
        out += strf(R"(<th scope="{}">{}</th>)", top ? "col" : "row", breakable(cell.text));
      else if (cell.mark == Mark::none)
        out += "<td>" + text(cell.text) + "</td>";
      else
        out += strf(R"(<td class="{}">{}</td>)", to_string(cell.mark), marked(cell));
    }
    out += top ? "</tr></thead><tbody>" : "</tr>";
  }
  return out + "\n</tbody></table></div>\n";
}

std::string block(const Listing& listing) {
  const auto lines = split(trim(listing.text, "\n"), '\n');
  return strf("<details{}><summary>{}</summary>\n{}</details>\n", listing.open ? " open" : "",
              text(listing.title), preformatted({lines.begin(), lines.end()}));
}

std::string block(const Chart& chart) {
  std::string out = R"(<table class="chart"><caption>)" + text(chart.title) + "</caption>\n";
  for (const Bar& bar : chart.bars) {
    const double share = static_cast<double>(bar.bytes) /
                         static_cast<double>(std::max<uint64_t>(chart.full_scale, 1));
    out += strf(R"(<tr><th scope="row">{}</th><td class="size">{}</td>)", text(bar.label),
                byte_size(bar.bytes));
    out += strf(R"(<td><div class="bar{}" style="width:{:.1f}%"></div></td></tr>)",
                bar.compiled_on_use ? " jit" : "", 100 * share) +
           "\n";
  }
  return out + "</table>\n";
}

std::string block(const Charts& section) {
  std::string out = block(Heading{section.heading});
  for (const Chart& chart : section.charts) out += block(chart);
  return out;
}

std::string block(const Notice& notice) {
  const Finding& finding = notice.finding;
  std::string out = strf(R"(<details class="{0}"><summary><b>{1}{0}</b> {2} <code>[{3}]</code>)",
                         to_string(finding.severity),
                         finding.certainty == Certainty::candidate ? "possible " : "",
                         text(finding.message), text(to_string(finding.code)));
  if (!notice.where.empty()) out += "<br><small>" + text(notice.where) + "</small>";
  out += "</summary>\n";
  std::string facts;
  for (const Evidence& evidence : finding.evidence)
    facts += strf("<li>{}{}</li>\n", text(evidence.fact),
                  evidence.source.empty()
                      ? ""
                      : " <small>from " + text(to_string(evidence.source)) + "</small>");
  if (!facts.empty()) out += "<ul>\n" + facts + "</ul>\n";
  if (!finding.fix.text.empty())
    out += "<p><strong>Fix:</strong> " + text(finding.fix.text) + "</p>\n";
  if (!finding.fix.edits.empty()) out += preformatted(edit_lines(finding.fix));
  if (!finding.fix.commands.empty()) out += preformatted(finding.fix.commands);
  return out + strf("<p><small>More: <code>gpuwhy explain {}</code></small></p></details>\n",
                    text(to_string(finding.code)));
}

}  // namespace

std::string write_html(const Sheet& sheet) {
  std::string out = strf(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
)",
                         text(sheet.title), kStyle);
  if (!sheet.outcome.text.empty())
    out += strf("<p class=\"outcome {}\">{}</p>\n", to_string(sheet.outcome.mark),
                marked(sheet.outcome));
  for (const Block& each : sheet.blocks)
    out += std::visit([](const auto& part) { return block(part); }, each);
  return out + "<footer>" + text(sheet.footer) + "</footer>\n</body>\n</html>\n";
}

}  // namespace gpuwhy::sheet
