#include "formats/sycl.h"

#include "formats/decompress.h"
#include "formats/dynamic.h"
#include "model/intel.h"

namespace gpuwhy {
namespace {

constexpr std::string_view kSpirvMagic = "\x03\x02\x23\x07";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kArchiveMagic = "!<arch>\n";
constexpr uint64_t kMostSyclImages = 1 << 16;
constexpr uint64_t kMostArchiveMembers = 256;
/// An archive's names are spread through it, so a compressed one has to be unpacked whole.
constexpr uint64_t kUnpackingBudget = uint64_t{128} << 20;

struct SyclImage {
  uint64_t address;
  uint64_t size;
};

/// One image from its start to its end, whether or not it is compressed.
class ImageStream {
 public:
  ImageStream(const ByteSource& file, uint64_t at, uint64_t size)
      : file_(file), at_(at), size_(size) {
    if (file.read(at, kZstdMagic.size(), "SYCL image") == kZstdMagic)
      packed_.emplace(Compression::zstd, file, at, at + size);
  }

  bool is_packed() const { return packed_.has_value(); }
  uint64_t position() const { return position_; }

  Result<std::string> take(uint64_t count) {
    if (!fits(position_, count, packed_ ? kMaxTableBytes : size_))
      return malformed("SYCL image", at_);
    position_ += count;
    return packed_ ? packed_->take(count)
                   : file_.read(at_ + position_ - count, count, "SYCL image");
  }

  Result<void> skip(uint64_t count) {
    constexpr uint64_t kBlock = 1 << 20;
    if (!fits(position_, count, packed_ ? kMaxTableBytes : size_))
      return malformed("member of a SYCL image", at_);
    if (!packed_) position_ += count;
    for (uint64_t done = 0; packed_ && done < count; done += kBlock)
      GPUWHY_CHECK(take(std::min(kBlock, count - done)));
    return {};
  }

 private:
  const ByteSource& file_;
  uint64_t at_;
  uint64_t size_;
  uint64_t position_ = 0;
  std::optional<Decompressor> packed_;
};

CodeEntry portable_entry(uint64_t bytes) {
  return {{portable_intel_target(), CodeKind::spirv}, 1, bytes};
}

/// ocloc names a member for its pointer size and target, and pads with members of other names.
Result<std::vector<CodeEntry>> archive_members(ImageStream& image) {
  constexpr uint64_t kHeader = 60;
  std::vector<CodeEntry> entries;
  for (uint64_t member = 0; member <= kMostArchiveMembers; ++member) {
    const auto header = image.take(kHeader);
    if (!header) return entries;
    const std::string name(trim(std::string_view(*header).substr(0, 16), " /"));
    const auto size = parse_number(std::string_view(*header).substr(48, 10));
    if (!size || !header->ends_with("`\n")) return fail("a SYCL image has a damaged member");
    if (name == "generic_ir") entries.push_back(portable_entry(*size));
    if (name.starts_with("64.")) entries.push_back({{intel_target(after(name, "."))}, 1, *size});
    GPUWHY_CHECK(image.skip(*size));
    if (*size % 2 && !image.skip(1)) return entries;
  }
  return fail("a SYCL image has more than {} members", kMostArchiveMembers);
}

/// Code for one target is an ELF file, which names that in a note and may carry its own SPIR-V.
std::vector<CodeEntry> lone_binary(const ByteSource& file, uint64_t at, uint64_t size) {
  constexpr uint32_t kProductConfig = 6;
  const MemorySource bytes(file.read(at, size, "SYCL image").value_or(""));
  const auto elf = Elf::open(bytes);
  std::vector<CodeEntry> entries;
  if (!elf) return entries;
  const Section* section = elf->section(".note.intelgt.compat");
  const std::string notes = section ? elf->contents(*section).value_or("") : "";
  const auto padded = [](uint64_t length) { return (length + 3) / 4 * 4; };
  for (uint64_t next = 0; const auto note = peek<std::array<uint32_t, 3>>(notes, next);) {
    const auto [name_size, value_size, type] = *note;
    next += sizeof(*note) + padded(name_size);
    if (const auto ip = peek<uint32_t>(notes, next); ip && type == kProductConfig)
      entries.push_back({{intel_target(strf("{}.{}", *ip >> 22, *ip >> 14 & 0xff))}, 1, size});
    next += padded(value_size);
  }
  if (elf->section(".spv") || elf->section("SPIRV Object")) entries.push_back(portable_entry(0));
  return entries;
}

Result<std::vector<SyclImage>> sycl_table(const Elf& elf, const Elf64_Shdr& table) {
  const uint64_t count = table.sh_size / sizeof(SyclImage);
  if (count > kMostSyclImages) return fail("it has more than {} SYCL images", kMostSyclImages);
  GPUWHY_TRY(images, elf.file().get_array<SyclImage>(table.sh_offset, count, kSyclTableSection));
  // Some linkers leave the addresses to relocations.
  if (std::ranges::all_of(images, &SyclImage::address)) return images;
  GPUWHY_TRY(dynamic, read_dynamic(elf));
  GPUWHY_TRY(relocations, read_relocations(elf, dynamic, DT_RELA, DT_RELASZ));
  for (const Elf64_Rela& relocation : relocations)
    if (const uint64_t at = relocation.r_offset - table.sh_addr;
        at % sizeof(SyclImage) == 0 && at / sizeof(SyclImage) < count)
      images[at / sizeof(SyclImage)].address = static_cast<uint64_t>(relocation.r_addend);
  return images;
}

bool is_portable(const CodeEntry& entry) { return entry.code.kind == CodeKind::spirv; }

}  // namespace

Result<void> read_sycl_images(const Elf& elf, Library& library) {
  const Section* table = elf.section(kSyclTableSection);
  // An object file's images have no addresses yet.
  if (!table || table->header.sh_type == SHT_NOBITS || elf.header().e_type == ET_REL) return {};
  GPUWHY_TRY(images, sycl_table(elf, table->header));
  std::vector<std::vector<CodeEntry>> containers;
  bool has_portable_image = false;
  uint64_t unpacked = 0;
  uint64_t stored = 0;
  for (const auto& [address, size] : images) {
    if (size < kArchiveMagic.size()) continue;
    GPUWHY_TRY(at, elf.offset_of(address, "SYCL image"));
    GPUWHY_CHECK(elf.file().check_range(at, size, "SYCL image"));
    stored += size;
    if (stored > elf.file().size()) return fail("its SYCL images overlap");
    ImageStream image(elf.file(), at, size);
    GPUWHY_TRY(magic, image.take(kArchiveMagic.size()));
    std::vector<CodeEntry> entries;
    if (magic.starts_with(kSpirvMagic)) {
      has_portable_image = true;
      entries = {portable_entry(size)};
    } else if (magic == kArchiveMagic && (!image.is_packed() || unpacked < kUnpackingBudget)) {
      GPUWHY_TRY(members, archive_members(image));
      if (image.is_packed()) unpacked += image.position();
      entries = std::move(members);
    } else if (magic.starts_with(ELFMAG) && !image.is_packed() && size < kUnpackingBudget) {
      entries = lone_binary(elf.file(), at, size);
    }
    if (!entries.empty()) containers.push_back(std::move(entries));
  }
  if (containers.empty() && stored > 0)
    return fail("its SYCL images are of a kind that gpuwhy does not read");
  for (std::vector<CodeEntry>& entries : containers) {
    // A build for both kinds keeps its SPIR-V in images of their own.
    if (has_portable_image && std::ranges::none_of(entries, is_portable))
      entries.push_back({portable_entry(0).code});
    add_container(library.groups, std::move(entries), false);
  }
  return {};
}

}  // namespace gpuwhy
