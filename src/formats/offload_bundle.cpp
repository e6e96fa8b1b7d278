#include "formats/offload_bundle.h"

#include <elf.h>

#include <functional>

#include "formats/decompress.h"
#include "formats/padding.h"

namespace gpuwhy {
namespace {

struct Bundle {
  std::vector<CodeEntry> code;
  uint64_t size = 0;
  uint64_t first_code = 0;  // the offset of its first machine code
};

/// Gives the next bytes of a bundle's table.
using Take = std::function<Result<std::string>(size_t)>;

Result<Bundle> read_table(const Take& take, uint64_t origin) {
  constexpr uint64_t kMostEntries = 4096;
  constexpr uint64_t kLongestId = 1024;
  constexpr size_t kRowSize = 24;
  GPUWHY_TRY(head, take(kBundleMagic.size() + 8));
  const uint64_t count = peek<uint64_t>(head, kBundleMagic.size()).value_or(0);
  if (!head.starts_with(kBundleMagic) || count == 0 || count > kMostEntries)
    return malformed("offload bundle", origin);

  Bundle bundle;
  uint64_t table_size = head.size();
  for (uint64_t i = 0; i < count; ++i) {
    GPUWHY_TRY(row, take(kRowSize));
    const auto [offset, size, id_size] =
        peek<std::array<uint64_t, 3>>(row, 0).value_or(std::array<uint64_t, 3>{});
    if (id_size == 0 || id_size > kLongestId || !fits(offset, size, UINT64_MAX / 2))
      return malformed("offload bundle entry", origin);
    GPUWHY_TRY(id, take(id_size));
    table_size += kRowSize + id_size;
    bundle.size = std::max({bundle.size, offset + size, table_size});
    if (bundle.first_code == 0 && contains(id, "-gfx")) bundle.first_code = offset;
    if (const auto code = parse_bundle_id(id))
      bundle.code.push_back({*code, 1, size});
    else if (!id.starts_with("host-"))
      return fail("unknown target '{}' in the offload bundle at offset {:#x}", id, origin);
  }
  return bundle;
}

Result<Bundle> read_plain(const ByteSource& file, uint64_t at) {
  uint64_t next = at;
  return read_table(
      [&](size_t count) {
        return file.read(std::exchange(next, next + count), count, "offload bundle");
      },
      at);
}

Result<Bundle> read_compressed(const ByteSource& file, uint64_t at, uint64_t end) {
  GPUWHY_TRY(head, file.read(at, 16, "compressed bundle"));
  const uint16_t version = peek<uint16_t>(head, 4).value_or(0);
  const uint16_t method = peek<uint16_t>(head, 6).value_or(0);
  if (version < 1 || version > 3 || method > 1)
    return fail("unknown compressed bundle (version {}, method {}) at offset {:#x}", version,
                method, at);
  const uint64_t header_size = version == 1 ? 20 : version == 2 ? 24 : 32;
  // Version 1 does not state its size, so its stream has to be followed to the end.
  uint64_t total = end - at;
  if (version == 2) total = peek<uint32_t>(head, 8).value_or(0);
  if (version == 3) total = peek<uint64_t>(head, 8).value_or(0);
  if (total < header_size || !fits(at, total, end)) return malformed("compressed bundle", at);

  Decompressor stream(method == 0 ? Compression::zlib : Compression::zstd, file, at + header_size,
                      at + total);
  GPUWHY_TRY(bundle, read_table([&](size_t count) { return stream.take(count); }, at));
  if (version == 1) {
    GPUWHY_TRY(stream_end, stream.finish());
    total = stream_end - at;
  }
  // The entries are compressed together, so each is given its share of the stored size.
  const double ratio = static_cast<double>(total) / static_cast<double>(bundle.size);
  for (CodeEntry& entry : bundle.code)
    entry.bytes = static_cast<uint64_t>(static_cast<double>(entry.bytes) * ratio);
  bundle.size = total;
  return bundle;
}

/// Code object version 4 has the ELF ABI version 2, and so on.
int version_of_code(const ByteSource& file, uint64_t at) {
  const std::string ident = file.read(at, EI_NIDENT, "code object").value_or("");
  return ident.starts_with(ELFMAG) ? static_cast<unsigned char>(ident[EI_ABIVERSION]) + 2 : 0;
}

}  // namespace

std::optional<GpuCode> parse_bundle_id(std::string_view id) {
  if (contains(id, "spirv")) return GpuCode{Arch::amd("amdgcnspirv"), CodeKind::spirv};
  const size_t target = id.find("-gfx");
  const auto arch =
      target == std::string_view::npos ? std::nullopt : parse_arch(id.substr(target + 1));
  return arch ? std::optional(GpuCode{*arch}) : std::nullopt;
}

Result<void> read_bundles(const ByteSource& file, uint64_t begin, uint64_t end, Library& library) {
  for (uint64_t at = begin; at < end;) {
    GPUWHY_TRY(magic, file.read(at, std::min<uint64_t>(4, end - at), "offload bundle"));
    if (magic[0] == '\0') {
      GPUWHY_TRY(next, skip_padding(file, at, end, "offload bundle"));
      at = next;
      continue;
    }
    GPUWHY_TRY(bundle, magic == kCompressedBundleMagic ? read_compressed(file, at, end)
                                                       : read_plain(file, at));
    if (!fits(at, bundle.size, end)) return malformed("offload bundle size", at);
    if (library.groups.empty() && magic != kCompressedBundleMagic)
      library.code_object_version = version_of_code(file, at + bundle.first_code);
    at += bundle.size;
    add_container(library.groups, std::move(bundle.code), false);
  }
  return {};
}

}  // namespace gpuwhy
