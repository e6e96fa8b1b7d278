#include "base/progress.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/system.h"

namespace gpuwhy {
namespace {

constexpr std::string_view kErase = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string label, uint64_t total_bytes)
    : label_(std::move(label)), total_(total_bytes) {}

Progress::~Progress() {
  if (shown_) (void)write_all(kStandardError, kErase);
}

bool Progress::on_terminal() { return takes_escapes(kStandardError); }

void Progress::advance(uint64_t bytes) {
  constexpr size_t kLongestLabel = 45;
  done_ = std::min(done_ + bytes, total_);
  if (!enabled_ || std::chrono::steady_clock::now() < next_) return;
  next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
  shown_ = true;
  (void)write_all(kStandardError,
                  strf("{}Reading {}: {} of {}", kErase, printable(label_.substr(0, kLongestLabel)),
                       byte_size(done_), byte_size(total_)));
}

}  // namespace gpuwhy
