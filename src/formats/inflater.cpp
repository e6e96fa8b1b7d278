#include "formats/inflater.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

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

}  // namespace

std::unique_ptr<Inflater> Inflater::make(Compression method, int window_log) {
  if (method == Compression::zstd) return std::make_unique<ZstdInflater>(window_log);
  return std::make_unique<ZlibInflater>(method);
}

}  // namespace gpuwhy
