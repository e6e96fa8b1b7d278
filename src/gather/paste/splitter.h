// From bytes to lines of UTF-8, for text that may be too large to hold.
#pragma once

#include <functional>
#include <optional>

#include "base/result.h"

namespace gpuwhy {

class LineSplitter {
 public:
  /// `whole` is false for all but the last piece of a line that had to be cut.
  using Use = std::function<Result<void>(std::string_view line, bool whole)>;

  enum class Binary { refused, passed_on };

  /// A line of more than `longest` bytes is cut, after a space if there is one.
  LineSplitter(size_t longest, Binary binary, Use use)
      : longest_(longest), binary_(binary), use_(std::move(use)) {}

  Result<void> feed(std::string_view bytes);
  /// What follows the last line break is a line too, even if it is empty.
  Result<void> finish();

 private:
  Result<void> decode(bool last);
  Result<void> split(std::string_view text);
  Result<void> hold(std::string_view text);

  size_t longest_;
  Binary binary_;
  Use use_;
  std::string undecoded_;
  std::optional<std::string> mark_;  // UTF-16's byte order mark; empty for UTF-8
  std::string line_;
  bool after_return_ = false;
};

}  // namespace gpuwhy
