// The words that a pattern cannot match without, so that it is compiled and run only where they
// are. One automaton for many patterns would outgrow its cache on varied text, and crawl. RE2's own
// prefilter gives single words and no places, and needs every pattern compiled first.
#pragma once

#include <cstdint>

#include "base/text.h"

namespace gpuwhy {

/// Each match of an RE2 pattern holds one of these, once it is in lower case and has no white
/// space. An empty one means that any text may match.
Strings keys_of(std::string_view pattern);

class KeyIndex {
 public:
  KeyIndex();

  /// Patterns are numbered in the order in which they are added.
  void add(std::string_view pattern);

  /// For each pattern, the offsets in `text` at which its keys start, in order.
  std::vector<std::vector<uint32_t>> places_in(std::string_view text) const;

 private:
  struct Key {
    std::string text;
    size_t pattern = 0;
    size_t next = 0;  // in its bucket
  };

  std::vector<Key> keys_;          // the first ends every bucket
  std::vector<uint16_t> buckets_;  // by a key's first bytes
  size_t patterns_ = 0;
};

}  // namespace gpuwhy
