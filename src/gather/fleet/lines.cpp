#include "gather/fleet/lines.h"

#include "base/encoding.h"
#include "base/text.h"
#include "gather/paste/lines.h"

namespace gpuwhy {

Result<void> LineSplitter::feed(std::string_view bytes) {
  constexpr size_t kMostHeld = size_t{64} << 20;
  if (held_.size() > kMostHeld) return fail("a line is longer than {} MiB", kMostHeld >> 20);
  held_ += bytes;
  // UTF-16 is converted whole.
  if (!decoded_ && (held_.size() < 3 || starts_with_any(held_, {"\xff\xfe", "\xfe\xff"})))
    return {};
  return split(false);
}

Result<void> LineSplitter::split(bool last) {
  const auto is_ending = [](char c) { return c == '\n' || c == '\r'; };
  if (!std::exchange(decoded_, true)) held_ = to_utf8(std::move(held_));
  if (last && !held_.empty() && !is_ending(held_.back())) held_ += '\n';
  size_t start = 0;
  for (; searched_ < held_.size(); ++searched_) {
    if (!is_ending(held_[searched_])) continue;
    // Whether a line feed follows a carriage return shows only in the next block.
    if (held_[searched_] == '\r' && searched_ + 1 == held_.size() && !last) break;
    GPUWHY_CHECK(use_(unwrapped(std::string_view(held_).substr(start, searched_ - start))));
    if (held_.compare(searched_, 2, "\r\n") == 0) ++searched_;
    start = searched_ + 1;
  }
  held_.erase(0, start);
  searched_ -= start;
  return {};
}

}  // namespace gpuwhy
