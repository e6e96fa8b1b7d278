// From bytes as people paste them to the lines that a program printed.
#pragma once

#include <functional>
#include <optional>

#include "base/result.h"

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

/// Holds one line at a time, and cuts very long ones. Source code that a traceback quotes is given
/// as empty lines, as it holds messages that were never printed.
class LineReader {
 public:
  explicit LineReader(std::function<void(Line)> take) : take_(std::move(take)) {}

  /// Fails on binary data.
  Result<void> feed(std::string_view bytes);
  Result<void> finish();

 private:
  Result<void> decode(bool last);
  void split(std::string_view text);
  void end_line();
  void emit(std::string_view raw);
  bool is_source_code(const std::string& text);

  std::function<void(Line)> take_;
  std::string undecoded_;
  std::optional<std::string> mark_;  // UTF-16's byte order mark; empty for UTF-8
  std::string line_;
  size_t number_ = 1;
  bool after_return_ = false;
  bool in_statement_ = false;
};

/// Sets `shared` in each run of lines that start alike but for their numbers, as those of any CI
/// system or log viewer do. Such a start may also be part of the lines. False if there is no run.
bool mark_shared_starts(std::vector<Line>& lines);

/// Without colours, and without the time or the container's name before it. The rest is untouched.
std::string unwrapped(std::string_view line);

/// Whether the start of a file, as UTF-8, is no text.
bool looks_binary(std::string_view text);

}  // namespace gpuwhy
