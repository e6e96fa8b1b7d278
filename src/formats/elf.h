// The headers of a 64-bit little-endian ELF file. Tables are read by range, on request.
#pragma once

#include <elf.h>

#include "base/bytes.h"
#include "base/text.h"

namespace gpuwhy {

/// The first bytes of an ELF file of any class: enough to tell whether it is for this CPU.
struct ElfIdentity {
  bool is_64_little = false;
  uint16_t type = 0;
  uint16_t machine = 0;

  /// "x86_64", "aarch64", "i386".
  std::string cpu() const;
};

/// Fails if the file does not start with ELF's magic number.
Result<ElfIdentity> identify_elf(const ByteSource& file);

struct Section {
  std::string name;
  Elf64_Shdr header{};
};

class Elf {
 public:
  /// Fails if the file or program header is bad. Bad section headers only set section_damage(),
  /// as the loader has no use for them. `file` must outlive the result.
  static Result<Elf> open(const ByteSource& file);

  const ByteSource& file() const { return *file_; }
  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }
  const std::string& section_damage() const { return section_damage_; }

  const Elf64_Phdr* segment(uint32_t type) const;
  const Section* section(std::string_view name) const;
  Result<std::string> contents(const Section& section) const;

  /// Where a virtual address lies in the file.
  Result<uint64_t> offset_of(uint64_t address, std::string_view field) const;

 private:
  explicit Elf(const ByteSource& file) : file_(&file) {}
  Result<void> read_sections();

  const ByteSource* file_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
  std::string section_damage_;
};

}  // namespace gpuwhy
