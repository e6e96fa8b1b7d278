#include "gather/paste/views.h"

#include <map>

#include "base/encoding.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr size_t kLongestQuote = 240;
constexpr size_t kKeyReach = 400;  // bytes of other lines between a key and the rest of its message

bool may_be_wrapped(const Line& line, const Line& next) {
  constexpr size_t kNarrowest = 38;
  if (line.text.empty() || next.text.empty()) return false;
  // No terminal breaks two lines just before the same opening.
  constexpr size_t kOpening = 8;
  if (line.text.size() > kOpening && next.text.starts_with(line.text.substr(0, kOpening)))
    return false;
  return (line.width >= kNarrowest && line.width >= next.width) ||
         (line.text.ends_with('-') && !line.text.ends_with("--"));
}

}  // namespace

View view_of(const std::vector<Line>& lines, bool rejoined) {
  View view;
  for (size_t i = 0; i < lines.size(); ++i) {
    view.starts.push_back(view.text.size());
    view.text += lines[i].text;
    if (!rejoined || i + 1 == lines.size() || !may_be_wrapped(lines[i], lines[i + 1]))
      view.text += '\n';
    else if (lines[i].padded || lines[i + 1].indented)
      view.text += ' ';
  }
  return view;
}

View bare_view_of(const std::vector<Line>& lines) {
  View view{.bare = true};
  for (const Line& line : lines) {
    view.starts.push_back(view.text.size());
    view.text.append(line.text, line.shared).push_back('\n');
  }
  return view;
}

std::set<size_t> wrap_widths(const std::vector<Line>& lines) {
  std::set<size_t> widths{60, 72, 80, 100, 120};
  std::map<size_t, const std::string*> seen;
  size_t greatest = 0;
  for (const Line& line : lines)
    if (*seen.try_emplace(line.width, &line.text).first->second != line.text)
      greatest = std::max(greatest, line.width);
  widths.insert(greatest);
  return widths;
}

std::string quote_of(const View& view, size_t begin, size_t end) {
  size_t from = view.starts[view.line_at(begin)];
  size_t to = view.end_of(view.line_at(end - 1));
  const bool cut_start = to - from > kLongestQuote && begin - from > kLongestQuote / 4;
  if (cut_start) from = std::min(begin - kLongestQuote / 4, to - kLongestQuote);
  const bool cut_end = to - from > kLongestQuote;
  if (cut_end) to = from + kLongestQuote;
  while (from < to && !starts_character(view.text[from])) ++from;
  while (to > from && to < view.text.size() && !starts_character(view.text[to])) --to;
  return strf("{}{}{}", cut_start ? "..." : "",
              join(words(std::string_view(view.text).substr(from, to - from)), " "),
              cut_end ? "..." : "");
}

std::vector<Stretch> stretches_around(const std::vector<uint32_t>& places, const View& view) {
  std::vector<Stretch> stretches;
  for (const size_t place : places) {
    const size_t line = view.line_at(place);
    const size_t first = view.line_at(view.starts[line] - std::min(view.starts[line], kKeyReach));
    const size_t end = view.line_at(view.end_of(line) + kKeyReach) + 1;
    if (stretches.empty() || stretches.back().end < first) stretches.push_back({first, end});
    stretches.back().end = end;
  }
  return stretches;
}

}  // namespace gpuwhy
