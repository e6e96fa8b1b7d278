// NVIDIA fat binaries: containers back to back, each a list of cubins and PTX.
#pragma once

#include "formats/elf.h"
#include "model/library.h"

namespace gpuwhy {

inline constexpr uint32_t kFatbinMagic = 0xba55ed50;

/// Which containers are opened, to see whether they hold any kernels.
enum class Stubs {
  each,
  /// Only those with code of a kind that no container with kernels has had. The rest count as
  /// stubs, which leaves it true which GPUs the library has kernels for.
  where_telling,
};

/// Asks the disk for the entries' headers, side by side in all the containers that `elf` registers.
void expect_fatbins(const Elf& elf, const Section& fatbins);

/// Adds the containers between two offsets to `library`. What was read before a fault stays.
Result<void> read_fatbins(const ByteSource& file, uint64_t begin, uint64_t end, Library& library,
                          Stubs stubs = Stubs::each);

}  // namespace gpuwhy
