// The unpacked bytes of an archive, a layer or a zip member, by offset.
#pragma once

#include "base/bytes.h"
#include "formats/inflater.h"

namespace gpuwhy {

using SharedSource = std::shared_ptr<const ByteSource>;

/// Part of another source. The range must lie within it.
SharedSource slice(SharedSource whole, uint64_t at, uint64_t size);

/// By magic number. Fails on those that images are not made with, such as xz.
Result<Compression> compression_of(const ByteSource& file);

/// Reading forwards costs one pass. Going back resumes gzip from a point saved every 64 MiB, and
/// zstd from its start. Not for concurrent use.
class Unpacker {
 public:
  /// Unpacking to more than `limit` bytes is an error.
  Unpacker(SharedSource packed, Compression method, uint64_t limit);

  /// Short only where the data ends.
  Result<size_t> read(uint64_t at, std::span<char> out);
  /// Reads on to the end, where the checksum is, and gives the unpacked size.
  Result<uint64_t> finish();
  /// Fails if the limit would be passed on the way to `size`.
  Result<void> check_limit(uint64_t size) const;
  /// Frees the buffers. Reading may go on later.
  void rest() { std::exchange(cursor_, {}); }  // assigning would keep the strings' memory

  uint64_t packed_read() const { return method_ == Compression::none ? reached_ : cursor_.in; }

 private:
  struct Cursor {
    std::unique_ptr<Inflater> inflater;
    uint64_t in = 0;   // the offset of the next packed byte
    uint64_t out = 0;  // the offset just past `output`
    std::string input;
    size_t used = 0;  // of `input`
    std::string output;
    bool ended = false;
  };

  void go_towards(uint64_t at);
  Result<void> refill();

  SharedSource packed_;
  Compression method_;
  uint64_t limit_;
  uint64_t reached_ = 0;
  Cursor cursor_;
  std::vector<Cursor> saved_;
};

}  // namespace gpuwhy
