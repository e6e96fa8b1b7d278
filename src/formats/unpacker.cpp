#include "formats/unpacker.h"

#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr size_t kUnpackedAtOnce = 256 << 10;
constexpr uint64_t kSaveEvery = uint64_t{64} << 20;
constexpr int kLargestStreamWindowLog = 27;  // that of zstd --ultra -22

class Slice final : public ByteSource {
 public:
  Slice(SharedSource whole, uint64_t at, uint64_t size)
      : whole_(std::move(whole)), at_(at), size_(size) {}
  uint64_t size() const override { return size_; }

 private:
  Result<void> fill(uint64_t at, std::span<std::byte> out) const override {
    return whole_->read_into(at_ + at, out, "member");
  }

  SharedSource whole_;
  uint64_t at_;
  uint64_t size_;
};

}  // namespace

SharedSource slice(SharedSource whole, uint64_t at, uint64_t size) {
  return std::make_shared<Slice>(std::move(whole), at, size);
}

Result<Compression> compression_of(const ByteSource& file) {
  GPUWHY_TRY(head, file.read(0, std::min<uint64_t>(10, file.size()), "magic number"));
  const uint32_t magic = peek<uint32_t>(head, 0).value_or(0);
  if (head.starts_with("\x1f\x8b")) return Compression::gzip;
  // The second is a skippable frame, which some tools put first.
  if (magic == 0xfd2fb528 || (magic & ~0xfU) == 0x184d2a50) return Compression::zstd;
  if (magic == 0x587a37fd || (head.starts_with("BZh") && head.ends_with("1AY&SY")))
    return fail("it is compressed with {}; decompress it first", head[0] == 'B' ? "bzip2" : "xz");
  return Compression::none;
}

Unpacker::Unpacker(SharedSource packed, Compression method, uint64_t limit)
    : packed_(std::move(packed)), method_(method), limit_(limit) {}

Result<void> Unpacker::check_limit(uint64_t size) const {
  if (size <= limit_ || method_ == Compression::none) return {};
  return fail("{} would unpack to more than the limit of {}", byte_size(packed_->size()),
              byte_size(limit_));
}

void Unpacker::go_towards(uint64_t at) {
  const bool behind = !cursor_.inflater || at < cursor_.out - cursor_.output.size();
  const auto later = std::ranges::upper_bound(saved_, at, {}, &Cursor::out);
  const Cursor* best = later == saved_.begin() ? nullptr : &*std::prev(later);
  if (best && (behind || best->out > cursor_.out))
    cursor_ = {best->inflater->copy(), best->in, best->out};
  else if (behind)
    cursor_ = {Inflater::make(method_, kLargestStreamWindowLog)};
}

Result<void> Unpacker::refill() {
  Cursor& c = cursor_;
  if (c.out >= (saved_.size() + 1) * kSaveEvery)
    if (auto copy = c.inflater->copy()) saved_.push_back({std::move(copy), c.in, c.out});
  c.output.resize(std::min<uint64_t>(kUnpackedAtOnce - 1, limit_) + 1);  // to see the limit passed
  size_t filled = 0;
  while (filled == 0 && !c.ended) {
    if (c.used == c.input.size()) {
      c.input.resize(std::min<uint64_t>(kUnpackedAtOnce, packed_->size() - c.in));
      c.used = 0;
      GPUWHY_CHECK(packed_->read_into(c.in, std::as_writable_bytes(std::span(c.input)), "data"));
    }
    const auto step = c.inflater->step(std::string_view(c.input).substr(c.used), c.output);
    const bool stuck = step && step->consumed == 0 && step->produced == 0 && !step->finished;
    if (stuck && c.in == packed_->size())
      return fail("truncated: the compressed data stops at byte {}", c.in);
    if (c.inflater->refused_window())
      return fail(
          "it was compressed with a zstd window over the limit of {}; compress it without --long, "
          "or with --long={}",
          byte_size(uint64_t{1} << kLargestStreamWindowLog), kLargestStreamWindowLog);
    if (!step || stuck) return fail("the compressed data is corrupt after byte {}", c.in);
    c.used += step->consumed;
    c.in += step->consumed;
    filled = step->produced;
    if (!step->finished) continue;
    // Streams may be joined end to end, and tape blocks pad the last with zeros.
    c.ended = method_ == Compression::deflate || packed_->get<char>(c.in, "data").value_or(0) == 0;
    if (!c.ended && method_ != Compression::zstd) c.inflater = Inflater::make(method_, 0);
  }
  c.output.resize(filled);
  c.out += filled;
  return check_limit(c.out);
}

Result<size_t> Unpacker::read(uint64_t at, std::span<char> out) {
  if (method_ == Compression::none) {
    if (at >= packed_->size()) return 0;
    out = out.first(std::min<uint64_t>(out.size(), packed_->size() - at));
    GPUWHY_CHECK(packed_->read_into(at, std::as_writable_bytes(out), "data"));
    reached_ = at + out.size();
    return out.size();
  }
  go_towards(at);
  size_t filled = 0;
  while (filled < out.size()) {
    if (at < cursor_.out) {
      const size_t count = cursor_.output.copy(&out[filled], out.size() - filled,
                                               cursor_.output.size() - (cursor_.out - at));
      at += count;
      filled += count;
    } else if (cursor_.ended) {
      break;
    } else if (const auto more = refill(); !more) {
      rest();
      return Failure(more.error());
    }
  }
  return filled;
}

Result<uint64_t> Unpacker::finish() {
  if (method_ == Compression::none) return packed_->size();
  char byte = 0;
  GPUWHY_CHECK(read(UINT64_MAX, {&byte, 1}));
  return cursor_.out;
}

}  // namespace gpuwhy
