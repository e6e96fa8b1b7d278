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

/// Picks out, as a file goes by, the GPU code that read_fatbins will pass over: most of a library.
class FatbinSieve {
 public:
  struct Range {
    uint64_t at = 0;
    uint64_t end = 0;
  };

  /// For each block in turn. The ranges are in order, and lie within the block.
  std::vector<Range> needless_in(std::string_view block);

 private:
  /// Moves to the first entry of the next container. False if the block has none.
  bool enter_container(std::string_view block, uint64_t block_at);

  uint64_t seen_ = 0;
  uint64_t next_ = 0;  // the next entry, or where to look for a container
  Range container_;
  Range payload_;  // the last needless one, which may reach into later blocks
  std::optional<uint64_t> smallest_cubin_;
};

}  // namespace gpuwhy
