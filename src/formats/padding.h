#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace gpuwhy {

inline constexpr uint64_t kLargestAlignment = 4096;

/// Steps over the zeros that a linker puts between containers. Fails if there are none at `at`, or
/// more than any alignment explains: that is a container which was wiped, not a gap.
inline Result<uint64_t> skip_padding(const ByteSource& file, uint64_t at, uint64_t end,
                                     std::string_view field) {
  GPUWHY_TRY(block, file.read(at, std::min(kLargestAlignment + 1, end - at), field));
  const size_t zeros = std::min(block.find_first_not_of('\0'), block.size());
  if (zeros == 0 || zeros > kLargestAlignment) return malformed(field, at);
  return at + zeros;
}

}  // namespace gpuwhy
