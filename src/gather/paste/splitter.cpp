#include "gather/paste/splitter.h"

#include <array>

#include "base/encoding.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr size_t kSample = 4096;

/// UTF-16 without a mark shows in ASCII text as every other byte being zero.
std::string byte_order_of(std::string_view start) {
  if (starts_with_any(start, {"\xff\xfe", "\xfe\xff"})) return std::string(start.substr(0, 2));
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0 ? 1 : 0;
  const size_t most = start.size() / 3 + 1;
  if (zeros[1] > most && zeros[0] == 0) return "\xff\xfe";
  return zeros[0] > most && zeros[1] == 0 ? "\xfe\xff" : "";
}

/// Where text in one byte a character was appended to UTF-16, as `>>` of another shell does: at
/// the start of a line that is all ASCII with no zeros. The size if there is none.
size_t end_of_wide_text(std::string_view bytes) {
  constexpr size_t kSure = 24;
  constexpr std::string_view kBreak("\n\0", 2);
  const auto is_plain = [](char c) { return c >= '\t' && c <= '~'; };
  for (size_t at = 0; (at = bytes.find(kBreak, at)) != std::string_view::npos;) {
    const std::string_view next = bytes.substr(at += kBreak.size(), kSure);
    if (at % 2 == 0 && next.size() == kSure && std::ranges::all_of(next, is_plain)) return at;
  }
  return bytes.size();
}

/// Whether the start of a file, as UTF-8, is no text.
bool looks_binary(std::string_view text) {
  text = text.substr(0, kSample);
  const auto odd = static_cast<size_t>(std::ranges::count_if(text, [](char c) {
    return static_cast<unsigned char>(c) < ' ' && (c < '\a' || c > '\r') && c != '\x1b';
  }));
  return odd * 32 > text.size() && (odd >= 8 || text.find('\0') != std::string_view::npos);
}

}  // namespace

Result<void> LineSplitter::feed(std::string_view bytes) {
  if (mark_ && mark_->empty()) return split(bytes);
  undecoded_ += bytes;
  return mark_ || undecoded_.size() >= kSample ? decode(false) : Result<void>();
}

Result<void> LineSplitter::finish() {
  GPUWHY_CHECK(decode(true));
  return use_(line_, true);
}

Result<void> LineSplitter::decode(bool last) {
  const bool first = !mark_;
  const std::string mark =
      mark_.value_or(first ? byte_order_of(std::string_view(undecoded_).substr(0, kSample)) : "");
  mark_ = mark;
  size_t whole = mark == "\xff\xfe" ? end_of_wide_text(undecoded_) : undecoded_.size();
  const bool turns_narrow = whole < undecoded_.size();
  if (!mark.empty() && !last) {
    whole -= whole % 2;
    // Half of a surrogate pair waits for the other.
    if (whole > 0 && (undecoded_[whole - (mark[0] == '\xff' ? 1 : 2)] & 0xfc) == 0xd8) whole -= 2;
  }
  std::string text = mark.empty() ? undecoded_ : to_utf8(mark + undecoded_.substr(0, whole));
  undecoded_.erase(0, whole);
  if (first) text = to_utf8(std::move(text));  // which drops the mark
  if (first && binary_ == Binary::refused && looks_binary(text))
    return fail("it is binary data, not text; unpack it if it is compressed");
  GPUWHY_CHECK(split(text));
  if (!turns_narrow) return {};
  mark_ = "";
  return decode(last);
}

Result<void> LineSplitter::split(std::string_view text) {
  size_t next_feed = text.find('\n');
  size_t next_return = text.find('\r');
  for (size_t at = 0; at < text.size();) {
    if (next_feed < at) next_feed = text.find('\n', at);
    if (next_return < at) next_return = text.find('\r', at);
    const size_t end = std::min({next_feed, next_return, text.size()});
    // CR LF is one break, and so is the CR CR LF of text that was converted twice.
    const bool is_same_break = after_return_ && end == at;
    after_return_ = end == next_return;
    GPUWHY_CHECK(hold(text.substr(at, end - at)));
    at = end + 1;
    if (end == text.size() || is_same_break) continue;
    GPUWHY_CHECK(use_(line_, true));
    line_.clear();
  }
  return {};
}

Result<void> LineSplitter::hold(std::string_view text) {
  line_ += text;
  while (line_.size() > longest_) {
    const size_t space = line_.rfind(' ', longest_ - 1);
    const size_t length =
        space != std::string::npos && space >= longest_ / 2 ? space + 1 : longest_;
    GPUWHY_CHECK(use_(std::string_view(line_).substr(0, length), false));
    line_.erase(0, length);
  }
  return {};
}

}  // namespace gpuwhy
