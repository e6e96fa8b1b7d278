#include "gather/fleet/lines.h"

#include "gather/paste/lines.h"

namespace gpuwhy {

LineSplitter transcript_lines(UseBlock use) {
  constexpr size_t kLongest = size_t{64} << 20;
  // One node's garbage, or the zeros that a shared file system leaves, must not cost the others.
  return {kLongest, LineSplitter::Binary::passed_on,
          [use = std::move(use)](std::string_view line, bool whole) -> Result<void> {
            if (!whole) return fail("a line is longer than {} MiB", kLongest >> 20);
            return use(unwrapped(line));
          }};
}

}  // namespace gpuwhy
