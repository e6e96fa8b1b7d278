#include "formats/constants.h"

#include <functional>

#include "base/system.h"
#include "formats/elf.h"
#include "formats/pe.h"

namespace gpuwhy {
namespace {

constexpr uint64_t kTextBlock = 1 << 20;
constexpr uint64_t kLongestText = 8192;  // also the overlap on each side of a block

/// Calls `use` with each block, and where in that its own part starts.
Result<void> each_constant_block(const ByteSource& file,
                                 const std::function<void(const std::string&, size_t)>& use) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  if (const auto pe = Pe::open(file)) {
    if (const PeSection* section = pe->section(".rdata"))
      ranges.emplace_back(section->offset, section->size);
  } else {
    GPUWHY_TRY(elf, Elf::open(file));
    // Some linkers leave the strings in sections of their own.
    for (const char* name : {".rodata", ".rodata.str1.1", ".rodata.str1.8"})
      if (const Section* section = elf.section(name);
          section && section->header.sh_type != SHT_NOBITS)
        ranges.emplace_back(section->header.sh_offset, section->header.sh_size);
  }
  for (const auto& [offset, size] : ranges)
    for (uint64_t start = 0; start < size; start += kTextBlock) {
      const uint64_t lead = std::min(start, kLongestText);
      GPUWHY_TRY(block, file.read(offset + start - lead,
                                  std::min(lead + kTextBlock + kLongestText, size - start + lead),
                                  "constants"));
      use(block, lead);
    }
  return {};
}

}  // namespace

Result<Strings> find_strings(const ByteSource& file, std::string_view needle) {
  Strings found;
  const auto is_text = [](char c) { return c >= ' ' && c <= '~'; };
  GPUWHY_CHECK(each_constant_block(file, [&](const std::string& block, size_t lead) {
    for (size_t at = block.find(needle, lead); at < lead + kTextBlock;
         at = block.find(needle, at)) {
      size_t first = at;
      while (first > 0 && is_text(block[first - 1])) --first;
      for (at += needle.size(); at < block.size() && is_text(block[at]);) ++at;
      if (at < block.size() && block[at] == '\0') add_once(found, block.substr(first, at - first));
    }
  }));
  return found;
}

Result<Strings> find_texts(const ByteSource& file, const Strings& needles) {
  Strings found;
  GPUWHY_CHECK(each_constant_block(file, [&](const std::string& block, size_t) {
    for (const std::string& needle : needles)
      if (!has(found, needle) && occurs_in(block, needle)) found.push_back(needle);
  }));
  return found;
}

}  // namespace gpuwhy
