// A temporary copy of a file, less the GPU code that no reader looks at.
#pragma once

#include "base/file.h"
#include "formats/fatbin.h"

namespace gpuwhy {

/// Reading what was left out is an error.
class SievedCopy final : public ByteSource {
 public:
  /// Unless it `sieves`, the copy is whole.
  SievedCopy(Descriptor file, bool sieves) : file_(std::move(file)), sieves_(sieves) {}

  /// Leaves `block` with other contents.
  Result<void> append(std::string& block);
  /// Before the first read.
  void finish();

  uint64_t size() const override { return size_; }

 private:
  struct Gap {
    uint64_t at;
    uint64_t end;
    uint64_t left_out;  // in all, up to its end
  };

  Result<void> fill(uint64_t at, std::span<std::byte> out) const override;

  Descriptor file_;
  bool sieves_;
  FatbinSieve sieve_;
  std::vector<Gap> gaps_;
  uint64_t size_ = 0;
  uint64_t left_out_ = 0;
  std::unique_ptr<ByteSource> written_;
};

}  // namespace gpuwhy
