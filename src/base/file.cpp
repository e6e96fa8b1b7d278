#include "base/file.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/raw_file.h"

namespace gpuwhy {
namespace {

/// The last few ranges that small reads fell in. Most follow closely on an earlier one, and a
/// system call costs as much as copying some kilobytes.
class RecentRanges {
 public:
  static constexpr size_t kLargestRead = 1024;

  /// False if the file did not give the range at once.
  bool fill(int fd, uint64_t at, std::span<std::byte> out) {
    auto held = std::ranges::find_if(ranges_, [&](const Range& r) { return r.holds(at, out); });
    const Range& range = held == ranges_.end() ? fetch(fd, at, out.size()) : *held;
    if (!range.holds(at, out)) return false;
    std::memcpy(out.data(), range.bytes.data() + (at - range.at), out.size());
    return true;
  }

 private:
  struct Range {
    uint64_t at = 0;
    size_t size = 0;
    std::vector<std::byte> bytes;

    bool holds(uint64_t from, std::span<std::byte> out) const {
      return from >= at && fits(from - at, out.size(), size);
    }
  };

  /// A run of near reads gets ever more. A lone one brings in no page that it does not need.
  const Range& fetch(int fd, uint64_t at, size_t count) {
    constexpr size_t kPage = 4096;
    constexpr size_t kLeast = 256;
    constexpr size_t kMost = 32 << 10;
    const auto near = std::ranges::find_if(ranges_, [&](const Range& r) {
      return r.size > 0 && at >= r.at && at - r.at < r.size + kPage / 2;
    });
    const bool is_lone = near == ranges_.end();
    Range& range = is_lone ? ranges_.at(oldest_++ % ranges_.size()) : *near;
    count = std::max(count, is_lone ? std::min<size_t>(kLeast, kPage - at % kPage)
                                    : std::clamp(2 * range.size, kPage / 2, kMost));
    range.bytes.resize(std::max(count, range.bytes.size()));
    range.at = at;
    range.size = read_some(fd, std::span(range.bytes).first(count), at).value_or(0);
    return range;
  }

  std::array<Range, 4> ranges_;
  size_t oldest_ = 0;
};

class FileSource final : public ByteSource {
 public:
  FileSource(Descriptor fd, uint64_t size) : fd_(std::move(fd)), size_(size) {}
  uint64_t size() const override { return size_; }
  bool would_wait(uint64_t at) const override { return at < size_ && is_uncached(fd_.get(), at); }
  void expect(uint64_t at, uint64_t count) const override {
    if (fits(at, count, size_)) start_reading(fd_.get(), at, count);
  }

 private:
  Result<void> fill(uint64_t at, std::span<std::byte> out) const override {
    if (!out.empty() && out.size() <= RecentRanges::kLargestRead)
      if (const std::unique_lock lock(mutex_, std::try_to_lock);
          lock && recent_.fill(fd_.get(), at, out))
        return {};
    while (!out.empty()) {
      GPUWHY_TRY(got, read_some(fd_.get(), out, at));
      if (got == 0) return fail("the file shrank to offset {:#x} while it was being read", at);
      at += got;
      out = out.subspan(got);
    }
    return {};
  }

  Descriptor fd_;
  uint64_t size_;
  mutable std::mutex mutex_;
  mutable RecentRanges recent_;
};

Result<void> read_blocks(int fd, const UseBlock& use) {
  std::array<char, 65536> block;
  while (true) {
    GPUWHY_TRY(got, read_some(fd, std::as_writable_bytes(std::span(block)), std::nullopt));
    if (got == 0) return {};
    GPUWHY_CHECK(use({block.data(), got}));
  }
}

UseBlock append_to(std::string& text, size_t limit) {
  return [&text, limit](std::string_view block) -> Result<void> {
    if (text.append(block).size() <= limit) return {};
    return fail("larger than the limit of {} MiB", limit >> 20);
  };
}

}  // namespace

Result<std::unique_ptr<ByteSource>> open_file(const std::string& path) {
  // Read-ahead would pull in the GPU code between the headers that we hop along.
  GPUWHY_TRY(file, open_regular(path, Reading::scattered));
  return file_source(std::move(file.fd), file.size);
}

std::unique_ptr<ByteSource> file_source(Descriptor fd, uint64_t size) {
  return std::make_unique<FileSource>(std::move(fd), size);
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  GPUWHY_TRY(file, open_regular(path, Reading::in_order));
  std::string text;
  if (file.size <= limit) text.reserve(file.size);
  GPUWHY_CHECK(read_blocks(file.fd.get(), append_to(text, limit)));
  return text;
}

Result<void> for_each_block(const std::string& path, const UseBlock& use) {
  if (path == "-") return read_blocks(kStandardInput, use);
  GPUWHY_TRY(fd, open_stream(path));
  return read_blocks(fd.get(), use);
}

Result<std::string> read_input(const std::string& path, size_t limit) {
  std::string text;
  GPUWHY_CHECK(for_each_block(path, append_to(text, limit)));
  return text;
}

}  // namespace gpuwhy
