// From bytes as people paste them to the lines that a program printed.
#pragma once

#include "gather/paste/repeats.h"
#include "gather/paste/splitter.h"

namespace gpuwhy {

struct Line {
  size_t number = 0;
  std::string text;     ///< with single spaces, and no colour codes, quoting or log prefix
  size_t width = 0;     ///< in characters, as it was pasted
  bool padded = false;  ///< it had a space at its end
  bool indented = false;
  bool mild = false;  ///< its logger called it a warning, or less
  size_t shared = 0;  ///< the length of a start that its neighbours have too, once that is known
};

/// Holds one line at a time, cuts very long ones, and leaves out those that only repeat. Source
/// code that a traceback quotes is given as empty lines, as it holds messages that were never
/// printed.
class LineReader {
 public:
  explicit LineReader(std::function<void(Line)> take);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  /// Fails on binary data.
  Result<void> feed(std::string_view bytes) { return splitter_.feed(bytes); }
  Result<void> finish() { return splitter_.finish(); }

 private:
  void sift(std::string_view raw);
  void unpack(std::string_view raw, size_t number);
  void emit(std::string_view raw, size_t number);
  bool is_source_code(const std::string& text);

  std::function<void(Line)> take_;
  LineSplitter splitter_;
  Repeats repeats_;
  size_t number_ = 1;
  size_t still_to_read_ = 0;
  std::string skipped_;
  size_t skipped_number_ = 0;  // 0 unless the last line was left out
  bool in_statement_ = false;
};

/// Sets `shared` in each run of lines that start alike but for their numbers, as those of any CI
/// system or log viewer do. Such a start may also be part of the lines. False if there is no run.
bool mark_shared_starts(std::vector<Line>& lines);

/// Without colours, and without the time or the container's name before it. The rest is untouched.
std::string unwrapped(std::string_view line);

}  // namespace gpuwhy
