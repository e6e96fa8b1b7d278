// A block of lines as one string, in the ways in which patterns are run on it.
#pragma once

#include <algorithm>
#include <set>

#include "gather/paste/lines.h"

namespace gpuwhy {

/// A block as one string, with the offset in it of each line.
struct View {
  std::string text;
  std::vector<size_t> starts;
  bool bare = false;  // each line lacks its shared start

  size_t line_at(size_t offset) const {
    return static_cast<size_t>(std::ranges::upper_bound(starts, offset) - starts.begin()) - 1;
  }
  size_t end_of(size_t line) const {
    return line + 1 < starts.size() ? starts[line + 1] : text.size();
  }
};

/// Lines from `first` up to `end`.
struct Stretch {
  size_t first = 0;
  size_t end = 0;
};

/// With `rejoined`, the lines that may have been wrapped are put back together.
View view_of(const std::vector<Line>& lines, bool rejoined);
View bare_view_of(const std::vector<Line>& lines);

/// The width at which a block was wrapped: the greatest that unlike lines share, or a terminal's.
std::set<size_t> wrap_widths(const std::vector<Line>& lines);

/// The lines that a match touches, cut down around it.
std::string quote_of(const View& view, size_t begin, size_t end);

/// The lines within reach of a pattern's keys.
std::vector<Stretch> stretches_around(const std::vector<uint32_t>& places, const View& view);

}  // namespace gpuwhy
