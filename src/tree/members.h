// The contents of archive members. Compressed data cannot seek, so a member is spooled, and the
// ranges that readers are expected to want are kept. Any other range is still served, by spooling
// the member again.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "formats/unpacker.h"
#include "tree/kept_ranges.h"

namespace gpuwhy {

/// A forecast of what will be read. It decides speed, never results.
struct ReadAhead {
  bool (*wants)(const std::string& path) = nullptr;
  void (*read)(const std::string& path, const ByteSource& file) = nullptr;
};

class Members : public std::enable_shared_from_this<Members> {
 public:
  struct Stream {
    Unpacker data;
    bool seeks = false;           ///< its members are read in place
    std::optional<uint32_t> crc;  ///< of a stream that is one member, until it has been tested
  };

  explicit Members(ReadAhead forecast) : forecast_(forecast) {}

  Stream& add_stream(Stream stream) { return streams_.emplace_back(std::move(stream)); }
  uint32_t add(Stream& stream, uint64_t at, uint64_t size);
  /// For a member that its stream has just reached.
  Result<void> read_ahead(uint32_t index, const std::string& path);

  uint64_t size(uint32_t index) const { return members_[index].size; }
  std::unique_ptr<ByteSource> open(uint32_t index, std::string path);
  Result<void> fill(uint32_t index, const std::string& path, uint64_t at, std::span<std::byte> out);

  /// Tests the checksum of a member that no reader has unpacked. Not for use beside readers, but
  /// safe for several members at once.
  Result<void> verify(uint32_t index);

  /// As verify, and keeps what readers will want. A failure shows again once it matters.
  void prepare(uint32_t index, const std::string& path);

  /// The first failure to read a member. Readers take one for a damaged file, and go on.
  Result<void> fault() const { return fault_; }

 private:
  struct Member {
    Stream* stream;
    uint64_t at;
    uint64_t size;
    std::unique_ptr<KeptRanges> kept;
  };

  struct Spool {
    const Member* member = nullptr;
    std::unique_ptr<ByteSource> copy;
    bool is_sieved = false;
  };

  bool is_wanted(const Member& member, const std::string& path) const;
  Spool& spool_for(const Member& member);
  /// Touches only the member, its stream and `kept_bytes_`.
  Result<Spool> unpack(Member& member, const std::string& path, bool whole);
  Result<void> spool(Member& member, const std::string& path);
  Result<void> read(Member& member, const std::string& path, uint64_t at, std::span<std::byte> out);

  ReadAhead forecast_;
  std::deque<Stream> streams_;
  std::deque<Member> members_;
  std::mutex mutex_;
  std::array<Spool, 2> spools_;  // one in memory, and one in a file
  std::atomic<uint64_t> kept_bytes_ = 0;
  Result<void> fault_;
};

}  // namespace gpuwhy
