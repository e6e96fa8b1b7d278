#include "tree/sieved_copy.h"

namespace gpuwhy {

Result<void> SievedCopy::append(std::string& block) {
  const uint64_t start = std::exchange(size_, size_ + block.size());
  if (!sieves_) return write_all(file_.get(), block);
  uint64_t from = start;
  size_t kept = 0;
  const auto keep_until = [&](uint64_t end) {
    if (kept != from - start) std::memmove(&block[kept], &block[from - start], end - from);
    kept += end - from;
  };
  for (const auto& [at, end] : sieve_.needless_in(block)) {
    keep_until(at);
    from = end;
    left_out_ += end - at;
    gaps_.push_back({at, end, left_out_});
  }
  keep_until(size_);
  return write_all(file_.get(), std::string_view(block).substr(0, kept));
}

void SievedCopy::finish() { written_ = file_source(std::move(file_), size_ - left_out_); }

Result<void> SievedCopy::fill(uint64_t at, std::span<std::byte> out) const {
  const auto next = std::ranges::upper_bound(gaps_, at, {}, &Gap::end);
  if (next != gaps_.end() && next->at < at + out.size()) return fail("that part was not copied");
  return written_->read_into(at - (next == gaps_.begin() ? 0 : std::prev(next)->left_out), out,
                             "member");
}

}  // namespace gpuwhy
