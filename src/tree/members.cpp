#include "tree/members.h"

#include "base/parallel.h"
#include "base/system.h"
#include "base/temporary.h"
#include "formats/zip.h"
#include "tree/sieved_copy.h"

namespace gpuwhy {
namespace {

constexpr uint64_t kLargestInMemory = 16 << 20;
/// Past this, members are read only when they are asked for.
constexpr uint64_t kMostReadAhead = uint64_t{192} << 20;

class MemberSource final : public ByteSource {
 public:
  MemberSource(std::shared_ptr<Members> members, uint32_t index, std::string path)
      : members_(std::move(members)), index_(index), path_(std::move(path)) {}
  uint64_t size() const override { return members_->size(index_); }

 private:
  Result<void> fill(uint64_t at, std::span<std::byte> out) const override {
    return members_->fill(index_, path_, at, out);
  }

  std::shared_ptr<Members> members_;
  uint32_t index_;
  std::string path_;
};

Result<void> read_all(Unpacker& data, uint64_t at, std::span<char> out) {
  GPUWHY_TRY(got, data.read(at, out));
  if (got < out.size()) return fail("truncated: it stops at byte {}", at + got);
  return {};
}

Result<void> check_crc(Members::Stream& stream, uint32_t crc) {
  if (!stream.crc) return {};
  stream.data.rest();
  if (*stream.crc != crc) return fail("its checksum is wrong");
  stream.crc.reset();
  return {};
}

Result<std::unique_ptr<ByteSource>> copy_to_memory(Members::Stream& stream, uint64_t at,
                                                   uint64_t size) {
  std::string data(size, '\0');
  GPUWHY_CHECK(read_all(stream.data, at, data));
  GPUWHY_CHECK(check_crc(stream, stream.crc ? update_crc(0, data) : 0));
  return std::make_unique<MemorySource>(std::move(data));
}

/// Writing takes half as long as unpacking, so each block is written while the next is unpacked.
Result<std::unique_ptr<ByteSource>> copy_to_file(Members::Stream& stream, uint64_t at,
                                                 uint64_t size, bool sieves) {
  constexpr uint64_t kBlock = 4 << 20;
  GPUWHY_TRY(file, temporary_file());
  auto copy = std::make_unique<SievedCopy>(std::move(file), sieves);
  std::array<std::string, 2> blocks;
  uint32_t crc = 0;
  Result<void> outcomes[2];
  for (uint64_t done = 0; done < size || !blocks[1].empty(); done += kBlock) {
    blocks[0].resize(std::min(kBlock, size - std::min(size, done)));
    parallel_for(2, [&](size_t job) {
      if (job == 1 && stream.crc) crc = update_crc(crc, blocks[1]);
      outcomes[job] = job == 1            ? copy->append(blocks[1])
                      : blocks[0].empty() ? Result<void>()
                                          : read_all(stream.data, at + done, blocks[0]);
    });
    GPUWHY_CHECK(outcomes[0]);
    if (!outcomes[1])
      return fail("cannot write a temporary file: {}; set {} to another folder",
                  outcomes[1].error().message, kOnWindows ? "TMP" : "TMPDIR");
    std::swap(blocks[0], blocks[1]);
  }
  GPUWHY_CHECK(check_crc(stream, crc));
  copy->finish();
  return std::unique_ptr<ByteSource>(std::move(copy));
}

}  // namespace

uint32_t Members::add(Stream& stream, uint64_t at, uint64_t size) {
  members_.push_back({&stream, at, size});
  return static_cast<uint32_t>(members_.size() - 1);
}

std::unique_ptr<ByteSource> Members::open(uint32_t index, std::string path) {
  return std::make_unique<MemberSource>(shared_from_this(), index, std::move(path));
}

bool Members::is_wanted(const Member& member, const std::string& path) const {
  return !member.stream->seeks && kept_bytes_ <= kMostReadAhead && forecast_.wants &&
         forecast_.wants(path);
}

Members::Spool& Members::spool_for(const Member& member) {
  return spools_.at(member.size > kLargestInMemory ? 1 : 0);
}

Result<Members::Spool> Members::unpack(Member& member, const std::string& path, bool whole) {
  const bool is_large = member.size > kLargestInMemory;
  const bool is_first = !member.kept && forecast_.read;
  const bool sieves = is_large && is_first && !whole;
  GPUWHY_TRY(copy, is_large ? copy_to_file(*member.stream, member.at, member.size, sieves)
                            : copy_to_memory(*member.stream, member.at, member.size));
  Spool made{&member, std::move(copy), sieves};
  if (!is_first) return made;
  auto kept =
      KeptRanges::record(*made.copy, [&](const ByteSource& file) { forecast_.read(path, file); });
  if (!kept && sieves) {
    made = {};
    return unpack(member, path, true);
  }
  if (!kept) return Failure(kept.error());
  kept_bytes_ += kept->memory();
  member.kept = std::make_unique<KeptRanges>(std::move(*kept));
  return made;
}

Result<void> Members::spool(Member& member, const std::string& path) {
  Spool& held = spool_for(member);
  held = {};
  GPUWHY_TRY(made, unpack(member, path, false));
  held = std::move(made);
  return {};
}

void Members::prepare(uint32_t index, const std::string& path) {
  Member& member = members_[index];
  if (!is_wanted(member, path)) {
    (void)verify(index);
    return;
  }
  auto made = unpack(member, path, false);
  // The largest stays, as a range that was not foreseen would cost most there.
  const std::scoped_lock lock(mutex_);
  if (Spool& held = spool_for(member); made && (!held.member || held.member->size < member.size))
    held = std::move(*made);
}

Result<void> Members::verify(uint32_t index) {
  constexpr uint64_t kBlock = 1 << 20;
  const Member& member = members_[index];
  if (!member.stream->crc) return {};
  std::string block;
  uint32_t crc = 0;
  for (uint64_t done = 0; done < member.size; done += kBlock) {
    block.resize(std::min(kBlock, member.size - done));
    GPUWHY_CHECK(read_all(member.stream->data, done, block));
    crc = update_crc(crc, block);
  }
  return check_crc(*member.stream, crc);
}

Result<void> Members::read_ahead(uint32_t index, const std::string& path) {
  Member& member = members_[index];
  return is_wanted(member, path) ? spool(member, path) : Result<void>();
}

Result<void> Members::read(Member& member, const std::string& path, uint64_t at,
                           std::span<std::byte> out) {
  if (member.stream->seeks)
    return read_all(member.stream->data, member.at + at,
                    {reinterpret_cast<char*>(out.data()), out.size()});
  const Spool& held = spool_for(member);
  if (held.member != &member && member.kept && member.kept->fill(at, out)) return {};
  // After one failure, trying each later read again would only repeat the wait.
  GPUWHY_CHECK(fault_);
  if (held.member != &member) GPUWHY_CHECK(spool(member, path));
  if (Result<void> done = held.copy->read_into(at, out, "member"); done || !held.is_sieved)
    return done;
  GPUWHY_CHECK(spool(member, path));  // whole, as it is not the first time
  return held.copy->read_into(at, out, "member");
}

Result<void> Members::fill(uint32_t index, const std::string& path, uint64_t at,
                           std::span<std::byte> out) {
  const std::scoped_lock lock(mutex_);
  Result<void> done = read(members_[index], path, at, out);
  if (!done && fault_) fault_ = fail("{}: {}", path, done.error().message);
  return done;
}

}  // namespace gpuwhy
