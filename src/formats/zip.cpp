// Offsets are those of PKWARE's APPNOTE.TXT, section 4.3.
#include "formats/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr std::string_view kLocalMagic = "PK\3\4";
constexpr std::string_view kEntryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr size_t kLocalSize = 30;
constexpr size_t kEntrySize = 46;
constexpr size_t kEndSize = 22;
constexpr size_t kLocatorSize = 20;

template <class T>
uint64_t field(std::string_view record, uint64_t at) {
  return peek<T>(record, at).value_or(0);
}

struct Directory {
  uint64_t entries = 0;
  uint64_t size = 0;
  uint64_t at = 0;
};

Result<Directory> find_directory(const ByteSource& file) {
  const uint64_t reach = std::min<uint64_t>(file.size(), kLocatorSize + kEndSize + UINT16_MAX);
  GPUWHY_TRY(tail, file.read(file.size() - reach, reach, "directory"));
  const size_t end = reach < kEndSize ? std::string::npos : tail.rfind(kEndMagic, reach - kEndSize);
  if (end == std::string::npos)
    return fail("truncated: it stops at byte {}, short of the zip directory", file.size());
  if (end < kLocatorSize || tail.compare(end - kLocatorSize, 4, "PK\6\7") != 0)
    return Directory{field<uint16_t>(tail, end + 10), field<uint32_t>(tail, end + 12),
                     field<uint32_t>(tail, end + 16)};
  const uint64_t at = field<uint64_t>(tail, end - kLocatorSize + 8);
  GPUWHY_TRY(record, file.read(at, 56, "ZIP64 directory"));
  if (!record.starts_with("PK\6\6")) return malformed("ZIP64 directory", at);
  return Directory{field<uint64_t>(record, 32), field<uint64_t>(record, 40),
                   field<uint64_t>(record, 48)};
}

/// The ZIP64 extra field holds, in order, just those values that did not fit.
void widen(std::string_view extra, ZipEntry& entry) {
  for (uint64_t at = 0; at + 4 <= extra.size(); at += 4 + field<uint16_t>(extra, at + 2)) {
    if (field<uint16_t>(extra, at) != 1) continue;
    for (uint64_t* value : {&entry.size, &entry.packed_size, &entry.at})
      if (*value == UINT32_MAX) *value = field<uint64_t>(extra, std::exchange(at, at + 8) + 4);
    return;
  }
}

Result<ZipEntry> read_entry(const ByteSource& file, std::string_view record) {
  constexpr uint64_t kUnix = 3;
  const uint64_t name_size = field<uint16_t>(record, 28);
  ZipEntry entry{.path = std::string(record.substr(kEntrySize, name_size)),
                 .mode = static_cast<uint32_t>(
                     field<uint8_t>(record, 5) == kUnix ? field<uint16_t>(record, 40) : 0),
                 .crc = static_cast<uint32_t>(field<uint32_t>(record, 16)),
                 .at = field<uint32_t>(record, 42),
                 .packed_size = field<uint32_t>(record, 20),
                 .size = field<uint32_t>(record, 24)};
  widen(record.substr(kEntrySize + name_size, field<uint16_t>(record, 30)), entry);
  if (field<uint16_t>(record, 8) & 1) return fail("{} is encrypted", entry.path);
  switch (const uint64_t method = field<uint16_t>(record, 10)) {
    case 0: break;
    case 8: entry.method = Compression::deflate; break;
    case 93: entry.method = Compression::zstd; break;
    default:
      return fail("{} is compressed with method {}, which gpuwhy does not read", entry.path,
                  method);
  }
  GPUWHY_TRY(local, file.read(entry.at, kLocalSize, entry.path));
  if (!local.starts_with(kLocalMagic)) return malformed("header of " + entry.path, entry.at);
  entry.at += kLocalSize + field<uint16_t>(local, 26) + field<uint16_t>(local, 28);
  GPUWHY_CHECK(file.check_range(entry.at, entry.packed_size, entry.path));
  if (entry.method == Compression::none && entry.size != entry.packed_size)
    return malformed("size of " + entry.path, entry.at);
  return entry;
}

}  // namespace

bool is_zip(const ByteSource& file) {
  return file.read(0, 4, "magic number").value_or("") == kLocalMagic;
}

Result<std::vector<ZipEntry>> read_zip(const ByteSource& file, uint64_t most_entries) {
  GPUWHY_TRY(directory, find_directory(file));
  if (directory.entries > most_entries)
    return fail("it has more than the limit of {} members", most_entries);
  GPUWHY_TRY(records, file.read(directory.at, directory.size, "zip directory"));
  std::vector<ZipEntry> entries;
  // Some writers let the count wrap at 65,536, so the records themselves are counted.
  for (std::string_view rest = records; !rest.empty();) {
    const uint64_t size = kEntrySize + field<uint16_t>(rest, 28) + field<uint16_t>(rest, 30) +
                          field<uint16_t>(rest, 32);
    if (!rest.starts_with(kEntryMagic) || size > rest.size() || entries.size() == most_entries)
      return malformed("zip directory", directory.at + records.size() - rest.size());
    GPUWHY_TRY(entry, read_entry(file, rest.substr(0, size)));
    entries.push_back(std::move(entry));
    rest.remove_prefix(size);
  }
  if (entries.size() < directory.entries) return malformed("zip directory", directory.at);
  return entries;
}

uint32_t update_crc(uint32_t crc, std::string_view data) {
  return static_cast<uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(data.data()), data.size()));
}

}  // namespace gpuwhy
