#include "base/file.h"

#include <array>

#include "base/raw_file.h"

namespace gpuwhy {
namespace {

class FileSource final : public ByteSource {
 public:
  FileSource(Descriptor fd, uint64_t size) : fd_(std::move(fd)), size_(size) {}
  uint64_t size() const override { return size_; }

 private:
  Result<void> fill(uint64_t at, std::span<std::byte> out) const override {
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
