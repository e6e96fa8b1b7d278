#include "report/page.h"

#include "base/escape.h"
#include "base/format.h"

namespace gpuwhy {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kIndent = 12;

Tone tone_of(Severity severity) {
  if (severity == Severity::error) return Tone::bad;
  return severity == Severity::warning ? Tone::caution : Tone::strong;
}

}  // namespace

Page& Page::put(std::string_view text, Tone tone) {
  constexpr std::array kCodes{"", "1;32", "1;31", "1;33", "1", "2"};
  const bool styled = colour_ && tone != Tone::plain && !text.empty();
  text_ += styled ? strf("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(tone)), printable(text))
                  : printable(text);
  return *this;
}

Page& Page::line(std::string_view text, Tone tone) {
  put(text, tone);
  text_ += '\n';
  return *this;
}

Page& Page::gap() { return text_.empty() || text_.ends_with("\n\n") ? *this : line(); }

Page& Page::verbatim(std::string_view label, std::string_view text, Tone tone) {
  return put(strf("  {:<{}} ", label, kIndent - 3), Tone::faint).line(text, tone);
}

Page& Page::field(std::string_view label, std::string_view prose) {
  std::string row;
  for (const std::string& word : words(prose, " ")) {
    if (!row.empty() && kIndent + row.size() + 1 + word.size() > kWidth) {
      verbatim(std::exchange(label, ""), row);
      row.clear();
    }
    row += (row.empty() ? "" : " ") + word;
  }
  return row.empty() ? *this : verbatim(label, row);
}

Page& Page::table(const std::vector<Strings>& rows, size_t indent) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Strings& row : rows) {
    std::string text(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i)
      text += row[i] + std::string(widths[i] - row[i].size() + 2, ' ');
    line(text.substr(0, text.find_last_not_of(' ') + 1));
  }
  return *this;
}

Page& Page::finding(const Finding& finding) {
  gap()
      .put(strf("{}[{}]", to_string(finding.severity), to_string(finding.code)),
           tone_of(finding.severity))
      .put(": ")
      .line(finding.message, Tone::strong);
  if (finding.severity == Severity::error) line();
  std::string_view label = "evidence";
  for (const Evidence& evidence : finding.evidence) {
    field(std::exchange(label, ""), evidence.fact);
    if (!evidence.source.empty()) verbatim("", "  from " + to_string(evidence.source), Tone::faint);
  }
  if (finding.severity == Severity::error && !finding.evidence.empty()) line();
  field("fix", finding.fix.text);
  for (const std::string& command : finding.fix.commands)
    verbatim("", "  " + command, Tone::strong);
  if (finding.severity == Severity::error)
    verbatim("more", "gpuwhy explain " + to_string(finding.code));
  return *this;
}

}  // namespace gpuwhy
