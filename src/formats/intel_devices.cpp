// compute-runtime's deviceDescriptorTable has no symbol. Each record is an id, a pointer to the
// hardware's description, a pointer to a function and a pointer to a name; an id of 0 ends it.
#include "formats/intel_devices.h"

#include <set>

#include "formats/dynamic.h"

namespace gpuwhy {
namespace {

constexpr uint64_t kDeviceRecord = 32;
/// Even a build for a single family has about as many.
constexpr size_t kFewestDevices = 16;

/// A table of some other numbers would hardly hold one of these: Skylake, Tiger Lake, Arc A and B.
bool has_well_known_id(const std::set<uint16_t>& ids) {
  return std::ranges::any_of(std::array<uint16_t, 4>{0x1912, 0x9a49, 0x56a0, 0xe20b},
                             [&](uint16_t id) { return ids.contains(id); });
}

}  // namespace

Result<std::vector<uint16_t>> read_intel_devices(const Elf& elf) {
  const Section* section = elf.section(".data.rel.ro");
  if (!section) return fail("it has no .data.rel.ro section");
  GPUWHY_TRY(bytes, elf.contents(*section));
  GPUWHY_TRY(dynamic, read_dynamic(elf));
  // Packed relocations leave each pointer in place, and the others may leave zeros.
  std::vector<bool> relocated(bytes.size() / 8);
  for (const Elf64_Rela& relocation :
       read_relocations(elf, dynamic, DT_RELA, DT_RELASZ).value_or(std::vector<Elf64_Rela>()))
    if (const uint64_t word = (relocation.r_offset - section->header.sh_addr) / 8;
        word < relocated.size())
      relocated[word] = true;
  const auto word_at = [&](uint64_t at) { return peek<uint64_t>(bytes, at).value_or(0); };
  const auto is_pointer = [&](uint64_t at) {
    return relocated[at / 8] || word_at(at) > UINT16_MAX;
  };
  const auto is_record = [&](uint64_t at) {
    return fits(at, kDeviceRecord, bytes.size()) && word_at(at) != 0 && !is_pointer(at) &&
           is_pointer(at + 8) && is_pointer(at + 16);
  };

  std::vector<uint16_t> table;
  for (uint64_t at = 0; at < bytes.size(); at += 8) {
    std::set<uint16_t> ids;
    for (; is_record(at); at += kDeviceRecord) ids.insert(static_cast<uint16_t>(word_at(at)));
    if (ids.size() < kFewestDevices || !has_well_known_id(ids)) continue;
    const bool ends =
        fits(at, kDeviceRecord, bytes.size()) && word_at(at) == 0 && !is_pointer(at + 8);
    const std::vector<uint16_t> found(ids.begin(), ids.end());
    if (!ends || (!table.empty() && table != found)) return fail("its table of GPUs is unfamiliar");
    table = found;
  }
  if (table.empty()) return fail("its table of GPUs was not found");
  return table;
}

}  // namespace gpuwhy
