// The header of a GGUF model: its settings, and the size of each tensor.
#pragma once

#include "base/bytes.h"
#include "base/text.h"

namespace gpuwhy {

struct GgufTensor {
  std::string name;
  uint64_t bytes = 0;
  uint64_t rows = 1;  ///< its second dimension
};

struct Gguf {
  /// Whole numbers and booleans, alone or in lists of up to 4,096.
  std::map<std::string, std::vector<uint64_t>, std::less<>> numbers;
  StringMap texts;  ///< of up to 256 bytes
  std::vector<GgufTensor> tensors;
};

bool is_gguf(const ByteSource& file);

/// Up to 16,384 keys and 65,536 tensors, in a header of up to 256 MiB. No weights are read.
Result<Gguf> read_gguf(const ByteSource& file);

}  // namespace gpuwhy
