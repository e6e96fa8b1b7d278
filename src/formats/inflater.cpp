#include "formats/inflater.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#ifdef GPUWHY_HAS_ISAL
#include <isa-l/igzip_lib.h>
#endif

namespace gpuwhy {
namespace {

class ZstdInflater final : public Inflater {
 public:
  explicit ZstdInflater(int window_log) {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, window_log);
  }

  std::optional<Step> step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
    refused_ = ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge;
    if (ZSTD_isError(status)) return std::nullopt;
    return Step{input.pos, output.pos, status == 0};
  }

  bool refused_window() const override { return refused_; }

 private:
  bool refused_ = false;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class ZlibInflater final : public Inflater {
 public:
  explicit ZlibInflater(Compression method) {
    const int bits = method == Compression::deflate ? -MAX_WBITS
                     : method == Compression::gzip  ? MAX_WBITS + 16
                                                    : MAX_WBITS;
    if (inflateInit2(&stream_, bits) != Z_OK) throw std::bad_alloc();
  }
  explicit ZlibInflater(z_stream& other) {
    if (inflateCopy(&stream_, &other) != Z_OK) throw std::bad_alloc();
  }
  ZlibInflater(const ZlibInflater&) = delete;
  ZlibInflater& operator=(const ZlibInflater&) = delete;
  ~ZlibInflater() override { inflateEnd(&stream_); }

  std::optional<Step> step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return std::nullopt;
    return Step{in.size() - stream_.avail_in, out.size() - stream_.avail_out,
                status == Z_STREAM_END};
  }

  std::unique_ptr<Inflater> copy() override { return std::make_unique<ZlibInflater>(stream_); }

 private:
  z_stream stream_{};
};

#ifdef GPUWHY_HAS_ISAL
/// For gzip and bare deflate, at which it is twice as fast as zlib.
class IsalInflater final : public Inflater {
 public:
  explicit IsalInflater(Compression method) : in_header_(method == Compression::gzip) {
    isal_inflate_init(&state_);
    state_.crc_flag = in_header_ ? ISAL_GZIP_NO_HDR_VER : ISAL_DEFLATE;
  }

  std::optional<Step> step(std::string_view in, std::span<char> out) override {
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(in.data()));
    state_.avail_in = static_cast<uint32_t>(in.size());
    state_.next_out = reinterpret_cast<uint8_t*>(out.data());
    state_.avail_out = static_cast<uint32_t>(out.size());
    // Left to itself, version 2.30 loses its place in a header that comes in two pieces.
    if (in_header_) {
      const int status = isal_read_gzip_header(&state_, &header_);
      if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) return std::nullopt;
      in_header_ = status == ISAL_END_INPUT;
    }
    if (!in_header_ && isal_inflate(&state_) != ISAL_DECOMP_OK) return std::nullopt;
    return Step{in.size() - state_.avail_in, out.size() - state_.avail_out,
                state_.block_state == ISAL_BLOCK_FINISH};
  }

  std::unique_ptr<Inflater> copy() override { return std::make_unique<IsalInflater>(*this); }

 private:
  bool in_header_;
  isal_gzip_header header_{};
  inflate_state state_{};
};
#endif

}  // namespace

std::unique_ptr<Inflater> Inflater::make(Compression method, int window_log) {
  if (method == Compression::zstd) return std::make_unique<ZstdInflater>(window_log);
#ifdef GPUWHY_HAS_ISAL
  // It reads beyond the end of a zlib stream, where a bundle's next part starts.
  if (method != Compression::zlib) return std::make_unique<IsalInflater>(method);
#endif
  return std::make_unique<ZlibInflater>(method);
}

}  // namespace gpuwhy
