#include "report/page.h"

#include "base/escape.h"
#include "base/format.h"

namespace gpuwhy {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kIndent = 12;

/// `first` columns of the first row are taken, and `indent` of the others.
Strings wrapped(std::string_view prose, size_t first, size_t indent) {
  Strings rows;
  for (const std::string& word : words(prose, " ")) {
    if (rows.empty() ||
        (rows.size() == 1 ? first : indent) + rows.back().size() + 1 + word.size() > kWidth)
      rows.push_back(word);
    else
      rows.back() += " " + word;
  }
  return rows;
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
  for (const std::string& row : wrapped(prose, kIndent, kIndent))
    verbatim(std::exchange(label, ""), row);
  return *this;
}

Page& Page::paragraph(std::string_view label, std::string_view prose) {
  for (const std::string& row : wrapped(prose, label.size(), 2))
    put(std::exchange(label, "  "), Tone::strong).line(row);
  return *this;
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

}  // namespace gpuwhy
