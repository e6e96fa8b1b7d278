#include "formats/elf.h"

namespace gpuwhy {

std::string ElfIdentity::cpu() const {
  switch (machine) {
    case EM_X86_64: return is_64_little ? "x86_64" : "x32";
    case EM_AARCH64: return "aarch64";
    case EM_386: return "i386";
    case EM_ARM: return "arm";
    case EM_PPC64: return "ppc64le";
    case EM_RISCV: return "riscv64";
    default: return strf("ELF machine {}", machine);
  }
}

Result<ElfIdentity> identify_elf(const ByteSource& file) {
  GPUWHY_TRY(magic, file.read(0, std::min<uint64_t>(SELFMAG, file.size()), "magic number"));
  if (magic != ELFMAG) return fail("not an ELF file: no ELF magic number at offset 0x0");
  GPUWHY_TRY(header,
             file.get<Elf32_Ehdr>(0, "ELF header"));  // these fields are alike in both classes
  return ElfIdentity{
      header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB,
      header.e_type, header.e_machine};
}

Result<Elf> Elf::open(const ByteSource& file) {
  GPUWHY_TRY(identity, identify_elf(file));
  if (!identity.is_64_little) return fail("a 32-bit or big-endian file, for {}", identity.cpu());
  Elf elf(file);
  GPUWHY_TRY(header, file.get<Elf64_Ehdr>(0, "ELF header"));
  elf.header_ = header;
  if (header.e_phnum > 0 && header.e_phentsize != sizeof(Elf64_Phdr))
    return malformed("program header size", offsetof(Elf64_Ehdr, e_phentsize));
  GPUWHY_TRY(segments,
             file.get_array<Elf64_Phdr>(header.e_phoff, header.e_phnum, "program headers"));
  elf.segments_ = std::move(segments);
  if (const auto read = elf.read_sections(); !read) elf.section_damage_ = read.error().message;
  return elf;
}

Result<void> Elf::read_sections() {
  if (header_.e_shoff == 0) return {};
  if (header_.e_shentsize != sizeof(Elf64_Shdr))
    return malformed("section header size", offsetof(Elf64_Ehdr, e_shentsize));
  // Counts that do not fit in the file header are kept in the first section header.
  GPUWHY_TRY(first, file_->get<Elf64_Shdr>(header_.e_shoff, "section headers"));
  const uint64_t count = header_.e_shnum ? header_.e_shnum : first.sh_size;
  const uint64_t names_at = header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx;
  GPUWHY_TRY(headers, file_->get_array<Elf64_Shdr>(header_.e_shoff, count, "section headers"));
  if (names_at >= headers.size() || headers[names_at].sh_type != SHT_STRTAB)
    return malformed("section headers", header_.e_shoff);
  GPUWHY_TRY(names,
             file_->read(headers[names_at].sh_offset, headers[names_at].sh_size, "section names"));
  if (!contains(names, ".")) return malformed("section names", headers[names_at].sh_offset);
  constexpr size_t kLongestName = 256;
  sections_.reserve(headers.size());
  for (const Elf64_Shdr& header : headers)
    sections_.push_back(
        {std::string(c_string(names, header.sh_name).substr(0, kLongestName)), header});
  return {};
}

const Elf64_Phdr* Elf::segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

const Section* Elf::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

Result<std::string> Elf::contents(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS) return std::string();
  return file_->read(section.header.sh_offset, section.header.sh_size, section.name);
}

Result<uint64_t> Elf::offset_of(uint64_t address, std::string_view field) const {
  for (const Elf64_Phdr& load : segments_)
    if (load.p_type == PT_LOAD && address >= load.p_vaddr && address - load.p_vaddr < load.p_filesz)
      return load.p_offset + (address - load.p_vaddr);
  return fail("corrupt {}: its address {:#x} is in none of the segments listed at offset {:#x}",
              field, address, header_.e_phoff);
}

}  // namespace gpuwhy
