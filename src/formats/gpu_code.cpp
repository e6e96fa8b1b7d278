#include "formats/gpu_code.h"

#include <functional>

#include "formats/elf.h"
#include "formats/offload_bundle.h"
#include "formats/pe.h"
#include "formats/sycl.h"

namespace gpuwhy {
namespace {

enum class Container { none, elf, pe, fatbin, bundle, kpack };

Container recognise(const ByteSource& file) {
  const std::string head =
      file.read(0, std::min<uint64_t>(kBundleMagic.size(), file.size()), "magic number")
          .value_or("");
  if (head.starts_with(ELFMAG)) return Container::elf;
  if (head.starts_with("MZ") && is_pe(file)) return Container::pe;
  if (peek<uint32_t>(head, 0) == kFatbinMagic) return Container::fatbin;
  if (head == kBundleMagic || head.starts_with(kCompressedBundleMagic)) return Container::bundle;
  return head.starts_with(kKpackMagic) ? Container::kpack : Container::none;
}

using RangeReader = std::function<Result<void>(const ByteSource&, uint64_t, uint64_t, Library&)>;

RangeReader fatbin_reader(Stubs stubs) {
  return [stubs](const ByteSource& file, uint64_t begin, uint64_t end, Library& library) {
    return read_fatbins(file, begin, end, library, stubs);
  };
}

Result<void> read_section(const Elf& elf, const Section* section, const RangeReader& read,
                          Library& library) {
  if (!section || section->header.sh_type == SHT_NOBITS) return {};
  const Elf64_Shdr& header = section->header;
  GPUWHY_CHECK(elf.file().check_range(header.sh_offset, header.sh_size, section->name));
  return read(elf.file(), header.sh_offset, header.sh_offset + header.sh_size, library);
}

Result<void> scan_elf(const ByteSource& file, Stubs stubs, GpuCodeScan& scan) {
  GPUWHY_TRY(elf, Elf::open(file));
  if (!elf.section_damage().empty()) return fail("{}", elf.section_damage());
  if (elf.sections().empty())
    return fail("its section headers were stripped, so its GPU code cannot be found");

  // Relocatable code is what the linked code was made from, so it counts only on its own.
  const Section* fatbin = elf.section(".nv_fatbin");
  if (fatbin) expect_fatbins(elf, *fatbin);
  GPUWHY_CHECK(read_section(elf, fatbin ? fatbin : elf.section("__nv_relfatbin"),
                            fatbin_reader(stubs), scan.library));
  GPUWHY_CHECK(read_section(elf, elf.section(".hip_fatbin"), read_bundles, scan.library));
  GPUWHY_CHECK(read_sycl_images(elf, scan.library));

  // An object built with -fgpu-rdc has a section per target instead of a bundle.
  std::vector<CodeEntry> loose;
  for (const Section& section : elf.sections())
    if (section.name.starts_with(kBundleMagic))
      if (const auto code = parse_bundle_id(section.name))
        loose.push_back({*code, 1, section.header.sh_size});
  add_container(scan.library.groups, std::move(loose), false);

  if (const Section* section = elf.section(".rocm_kpack_ref")) {
    GPUWHY_TRY(bytes, elf.contents(*section));
    GPUWHY_TRY(reference, read_kpack_reference(bytes, section->header.sh_offset));
    scan.library.kpack_paths = reference.search_paths;
    scan.kpack = std::move(reference);
  }
  return {};
}

Result<void> scan_pe(const ByteSource& file, Stubs stubs, Library& library) {
  GPUWHY_TRY(pe, Pe::open(file));
  const PeSection* fatbin = pe.section(".nv_fatb");
  for (const auto& [section, read] :
       {std::pair<const PeSection*, RangeReader>(fatbin ? fatbin : pe.section("__nv_rel"),
                                                 fatbin_reader(stubs)),
        {pe.section(".hip_fat"), read_bundles}})
    if (section)
      GPUWHY_CHECK(read(file, section->offset, section->offset + section->size, library));
  return {};
}

Result<void> scan_into(const ByteSource& file, Stubs stubs, GpuCodeScan& scan) {
  switch (recognise(file)) {
    case Container::pe: return scan_pe(file, stubs, scan.library);
    case Container::fatbin: return read_fatbins(file, 0, file.size(), scan.library, stubs);
    case Container::bundle: return read_bundles(file, 0, file.size(), scan.library);
    case Container::kpack: {
      GPUWHY_TRY(contents, read_kpack(file));
      for (auto& [name, code] : contents)
        add_container(scan.library.groups, std::move(code), false);
      return {};
    }
    default: return scan_elf(file, stubs, scan);
  }
}

}  // namespace

GpuCodeScan scan_gpu_code(const ByteSource& file, Stubs stubs) {
  GpuCodeScan scan;
  scan.library.size = file.size();
  if (const auto read = scan_into(file, stubs, scan); !read)
    scan.library.damage = read.error().message;
  return scan;
}

bool is_binary_of_interest(const ByteSource& file) { return recognise(file) != Container::none; }

}  // namespace gpuwhy
