#include "formats/ort_providers.h"

#include "formats/string_pointers.h"

namespace gpuwhy {
namespace {

/// A string_view and a flag. The pointer is filled in by a relocation.
struct ProviderRow {
  uint64_t name_size;
  uint64_t name;
  uint8_t compiled_in;
};

constexpr std::string_view kLast = "CPUExecutionProvider";

/// Each name, and whether it is compiled in, by the address of its row.
using ProviderRows = std::map<uint64_t, std::pair<std::string, bool>>;

Result<Strings> providers_among(const ProviderRows& rows) {
  // The table is the longest run of rows that ends with the CPU provider.
  constexpr size_t kFewestRows = 8;
  Strings run;
  Strings best;
  size_t run_length = 0;
  size_t best_length = kFewestRows - 1;
  for (const auto& [address, row] : rows) {
    if (!rows.contains(address - sizeof(ProviderRow))) {
      run.clear();
      run_length = 0;
    }
    ++run_length;
    if (row.second) run.emplace_back(row.first);
    if (row.first == kLast && row.second && run_length > best_length) {
      best = run;
      best_length = run_length;
    }
  }
  if (best.empty()) return fail("its provider table was not found");
  return best;
}

}  // namespace

Result<Strings> read_ort_providers(const Elf& elf) {
  ProviderRows rows;
  GPUWHY_CHECK(visit_string_pointers(elf, [&](uint64_t pointer, std::string_view name) {
    if (!name.ends_with("ExecutionProvider")) return;
    const uint64_t address = pointer - offsetof(ProviderRow, name);
    const auto row = read_at_address<ProviderRow>(elf, address);
    if (row && row->name_size == name.size() && row->compiled_in <= 1)
      rows[address] = {std::string(name), row->compiled_in == 1};
  }));
  return providers_among(rows);
}

Result<Strings> read_ort_providers(const Pe& pe) {
  constexpr uint64_t kLongestName = 64;
  const PeSection* section = pe.section(".rdata");
  GPUWHY_TRY(data,
             section ? pe.file().read(section->offset, section->size, "constants") : std::string());
  ProviderRows rows;
  // Microsoft's string_view has its pointer first, and the file holds that.
  for (uint64_t at = 0; const auto row = peek<std::array<uint64_t, 3>>(data, at);
       at += sizeof(uint64_t)) {
    const auto [pointer, size, flag] = *row;
    const uint64_t text = pointer - pe.image_base() - section->address;
    if (size <= kLongestName && fits(text, size, data.size()) && (flag & 0xff) <= 1 &&
        std::string_view(data).substr(text, size).ends_with("ExecutionProvider"))
      rows[at] = {data.substr(text, size), (flag & 0xff) == 1};
  }
  return providers_among(rows);
}

}  // namespace gpuwhy
