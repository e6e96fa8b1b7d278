#include "formats/pe.h"

#include <array>

#include "formats/dynamic.h"

namespace gpuwhy {
namespace {

struct CoffHeader {
  uint32_t signature;
  uint16_t machine;
  uint16_t sections;
  std::array<uint32_t, 3> unused;
  uint16_t optional_size;
  uint16_t flags;
};

struct CoffSection {
  std::array<char, 8> name;
  uint32_t virtual_size;
  uint32_t address;
  uint32_t raw_size;
  uint32_t offset;
  std::array<uint32_t, 4> unused;
};

struct ExportDirectory {
  std::array<uint32_t, 4> unused;
  uint32_t first_ordinal;
  uint32_t functions;
  uint32_t names;
  uint32_t function_table;
  uint32_t name_table;
  uint32_t ordinal_table;
};

/// Where the two kinds of import descriptor keep their fields, in words of four bytes.
struct ImportLayout {
  size_t directory;
  size_t words;
  size_t name;
  size_t lookup_table;
  size_t address_table;
  bool delayed;
};

constexpr uint64_t kPeHeaderPointer = 0x3c;
constexpr uint32_t kPeSignature = 0x4550;
constexpr size_t kMostImportedLibraries = 4096;
constexpr uint64_t kMostPeFunctions = 1 << 20;
constexpr uint64_t kMostNameBytes = 64 << 20;

}  // namespace

bool PeExports::has(const std::string& function) const {
  if (!function.starts_with('#')) return std::ranges::binary_search(names, function);
  return parse_number(function.substr(1)).value_or(0) - first_ordinal < count;
}

bool is_pe(const ByteSource& file) {
  return file.read(0, 2, "magic number").value_or("") == "MZ" &&
         file.get<uint32_t>(file.get<uint32_t>(kPeHeaderPointer, "DOS header").value_or(0),
                            "PE header")
                 .value_or(0) == kPeSignature;
}

Result<Pe> Pe::open(const ByteSource& file) {
  constexpr uint16_t kIsDll = 0x2000;
  constexpr uint16_t kMagic64 = 0x20b;
  if (!is_pe(file)) return fail("not a Windows program or DLL");
  GPUWHY_TRY(start, file.get<uint32_t>(kPeHeaderPointer, "DOS header"));
  GPUWHY_TRY(header, file.get<CoffHeader>(start, "PE header"));
  GPUWHY_TRY(optional, file.read(start + sizeof header, header.optional_size, "optional header"));
  Pe pe(file);
  pe.machine_ = header.machine;
  pe.is_dll_ = (header.flags & kIsDll) != 0;
  pe.is_64_ = peek<uint16_t>(optional, 0) == kMagic64;
  const uint64_t directories = pe.is_64_ ? 112 : 96;
  const auto count = peek<uint32_t>(optional, directories - sizeof(uint32_t));
  if (!count) return malformed("optional header", start + sizeof header);
  pe.linker_ =
      strf("{}.{}", peek<uint8_t>(optional, 2).value_or(0), peek<uint8_t>(optional, 3).value_or(0));
  pe.image_base_ = pe.is_64_ ? peek<uint64_t>(optional, 24).value_or(0)
                             : peek<uint32_t>(optional, 28).value_or(0);
  for (uint64_t i = 0; i < std::min(*count, 16U); ++i)
    pe.directories_.push_back(
        peek<Directory>(optional, directories + i * sizeof(Directory)).value_or(Directory()));
  constexpr uint16_t kMostSections = 1024;
  if (header.sections > kMostSections)
    return fail("it has more than the limit of {} sections", kMostSections);
  GPUWHY_TRY(sections, file.get_array<CoffSection>(start + sizeof header + header.optional_size,
                                                   header.sections, "section table"));
  for (const CoffSection& raw : sections) {
    const std::string name(before({raw.name.data(), raw.name.size()}, {"\0", 1}));
    const uint32_t size =
        raw.virtual_size ? std::min(raw.virtual_size, raw.raw_size) : raw.raw_size;
    if (size > 0) GPUWHY_CHECK(file.check_range(raw.offset, size, "a section"));
    pe.sections_.push_back({name, raw.address, raw.offset, size});
  }
  return pe;
}

std::string Pe::cpu() const {
  for (const auto& [machine, name] :
       {std::pair(0x8664, "x86_64"), {0xaa64, "aarch64"}, {0x14c, "i386"}})
    if (machine_ == machine) return name;
  return strf("CPU {:#x}", machine_);
}

const PeSection* Pe::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &PeSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

Result<uint64_t> Pe::offset_of(uint64_t address, std::string_view field) const {
  for (const PeSection& part : sections_)
    if (address >= part.address && address - part.address < part.size)
      return part.offset + (address - part.address);
  return fail("corrupt {}: its address {:#x} is in no section", field, address);
}

Result<std::string> Pe::name_at(uint64_t address, uint64_t& room) const {
  GPUWHY_TRY(at, offset_of(address, "name"));
  GPUWHY_TRY(name, read_string(*file_, at, file_->size() - at));
  // Each costs a read, however short it is.
  const uint64_t cost = std::max(name.size(), kMostNameBytes / kMostPeFunctions);
  if (cost > room)
    return fail("its names exceed the limit of {}, or {} MiB", kMostPeFunctions,
                kMostNameBytes >> 20);
  room -= cost;
  return std::move(name);
}

Result<Strings> Pe::functions_at(uint64_t address, uint64_t& room) const {
  const uint64_t width = is_64_ ? 8 : 4;
  Strings functions;
  GPUWHY_TRY(table, offset_of(address, "import table"));
  for (uint64_t at = table;; at += width) {
    GPUWHY_TRY(entry, is_64_ ? file_->get<uint64_t>(at, "import table")
                             : file_->get<uint32_t>(at, "import table").map([](uint32_t narrow) {
                                 return uint64_t{narrow};
                               }));
    if (entry == 0) return functions;
    if ((entry >> (width * 8 - 1)) == 0) {
      GPUWHY_TRY(name, name_at(entry + sizeof(uint16_t), room));
      functions.push_back(std::move(name));
    } else if (room >= kMostNameBytes / kMostPeFunctions) {
      room -= kMostNameBytes / kMostPeFunctions;
      functions.push_back(strf("#{}", entry & 0xffff));
    } else {
      return fail("it imports more than the limit of {} functions", kMostPeFunctions);
    }
  }
}

Result<std::vector<PeImport>> Pe::imports() const {
  std::vector<PeImport> found;
  uint64_t room = kMostNameBytes;
  for (const ImportLayout& layout : {ImportLayout{1, 5, 3, 0, 4, false}, {13, 8, 1, 4, 4, true}}) {
    if (directory(layout.directory).address == 0) continue;
    GPUWHY_TRY(table, offset_of(directory(layout.directory).address, "imports"));
    for (uint64_t at = table;; at += layout.words * sizeof(uint32_t)) {
      GPUWHY_TRY(fields, file_->get_array<uint32_t>(at, layout.words, "imports"));
      if (fields[layout.name] == 0) break;
      if (found.size() == kMostImportedLibraries)
        return fail("it imports more than the limit of {} libraries", kMostImportedLibraries);
      GPUWHY_TRY(library, name_at(fields[layout.name], room));
      GPUWHY_TRY(
          functions,
          functions_at(
              fields[fields[layout.lookup_table] ? layout.lookup_table : layout.address_table],
              room));
      found.push_back({std::move(library), std::move(functions), layout.delayed});
    }
  }
  return found;
}

Result<PeExports> Pe::exports() const {
  if (directory(0).address == 0) return PeExports();
  GPUWHY_TRY(at, offset_of(directory(0).address, "exports"));
  GPUWHY_TRY(header, file_->get<ExportDirectory>(at, "exports"));
  PeExports found{{}, header.first_ordinal, header.functions};
  if (header.names == 0) return found;
  if (header.names > kMostPeFunctions)
    return fail("it exports more than the limit of {} functions", kMostPeFunctions);
  GPUWHY_TRY(table, offset_of(header.name_table, "export names"));
  GPUWHY_TRY(addresses, file_->get_array<uint32_t>(table, header.names, "export names"));
  // The names nearly always lie within the directory, so that one read gives them all.
  const std::string whole =
      file_->read(at, std::min<uint64_t>(directory(0).size, kMostNameBytes), "exports")
          .value_or("");
  uint64_t room = kMostNameBytes;
  for (const uint32_t address : addresses) {
    const std::string_view within = c_string(whole, uint64_t{address} - directory(0).address);
    GPUWHY_TRY(name, within.empty() || within.size() > room ? name_at(address, room)
                                                            : std::string(within));
    room -= std::min<uint64_t>(room, within.size());
    found.names.push_back(std::move(name));
  }
  std::ranges::sort(found.names);
  return found;
}

std::string Pe::file_version() const {
  constexpr uint32_t kVersionType = 16;
  constexpr uint32_t kIsFolder = 1U << 31;
  constexpr uint64_t kEntries = 16;
  constexpr uint64_t kFixedPart = 40;  // after the header and its key
  constexpr uint32_t kVersionSignature = 0xfeef04bd;
  const auto root = offset_of(directory(2).address, "resources");
  if (directory(2).address == 0 || !root) return {};
  const auto word = [&](uint64_t at) { return file_->get<uint32_t>(at, "resources").value_or(0); };
  const uint32_t counts = word(*root + kEntries - sizeof(uint32_t));
  uint32_t next = 0;
  for (uint64_t i = 0; i < std::min((counts & 0xffff) + (counts >> 16), 256U); ++i)
    if (word(*root + kEntries + i * 8) == kVersionType) next = word(*root + kEntries + i * 8 + 4);
  // Then the first name, and its first language.
  for (int level = 0; level < 2 && (next & kIsFolder); ++level)
    next = word(*root + (next & ~kIsFolder) + kEntries + 4);
  const auto data = offset_of(word(*root + next), "version");
  if (next == 0 || !data || word(*data + kFixedPart) != kVersionSignature) return {};
  const uint32_t high = word(*data + kFixedPart + 8);
  const uint32_t low = word(*data + kFixedPart + 12);
  return strf("{}.{}.{}.{}", high >> 16, high & 0xffff, low >> 16, low & 0xffff);
}

}  // namespace gpuwhy
