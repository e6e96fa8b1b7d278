#include "formats/fatbin.h"

#include <deque>

#include "base/version.h"
#include "formats/decompress.h"
#include "formats/padding.h"

namespace gpuwhy {
namespace {

struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

/// What a library hands to the runtime, one for each container.
struct FatbinWrapper {
  uint32_t magic;
  uint32_t version;
  uint64_t address;
  uint64_t more;
};

/// The fixed start of an entry's header. Tool options and a source name may follow it.
struct EntryHeader {
  uint16_t kind;
  uint16_t format;
  uint32_t header_size;
  uint64_t payload_size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint16_t version_minor;
  uint16_t version_major;
  uint32_t arch;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t reserved;
  uint64_t plain_size;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr uint16_t kPtx = 1;
constexpr uint16_t kCubin = 2;
constexpr uint16_t kLto = 8;
constexpr uint64_t kLz4 = 0x2000;
constexpr uint64_t kZstd = 0x8000;
constexpr uint64_t kSuffixA = 0x100000;
constexpr uint64_t kSuffixF = 0x200000;

/// Containers with no kernels are this small, so larger ones need not be opened.
constexpr uint64_t kLargestStub = 8 << 10;
constexpr uint64_t kLargestSample = 4 << 20;

struct Entry {
  EntryHeader header{};
  uint64_t payload_at = 0;

  uint64_t plain_size() const {
    return header.flags & (kLz4 | kZstd) ? header.plain_size : header.payload_size;
  }
};

std::optional<std::string> payload_of(const ByteSource& file, const Entry& entry) {
  const EntryHeader& header = entry.header;
  const bool compressed = (header.flags & (kLz4 | kZstd)) != 0;
  const auto stored =
      file.read(entry.payload_at,
                compressed ? std::min<uint64_t>(header.compressed_size, header.payload_size)
                           : header.payload_size,
                "GPU code");
  if (!stored) return std::nullopt;
  if (!compressed) return *stored;
  return header.flags & kZstd ? expand_zstd_frame(*stored, header.plain_size)
                              : expand_lz4_block(*stored, header.plain_size);
}

/// Where the payload cannot be read, it is taken to have kernels.
bool lacks_kernels(const ByteSource& file, const Entry& entry) {
  std::optional<std::string> payload = payload_of(file, entry);
  if (!payload) return false;
  if (entry.header.kind == kPtx)
    return contains(*payload, ".version") && !contains(*payload, ".entry");
  const MemorySource cubin(std::move(*payload));
  const auto elf = Elf::open(cubin);
  return elf && !elf->sections().empty() &&
         std::ranges::none_of(elf->sections(),
                              [](const Section& s) { return s.name.starts_with(".text"); });
}

/// PTX and newer cubins name their compiler. Older cubins keep its version in the ELF header.
std::string toolkit_version(const ByteSource& file, const Entry& entry) {
  const std::string payload = payload_of(file, entry).value_or("");
  const std::string_view banner = after(payload, "Cuda compilation tools, release ");
  if (!banner.empty()) return find_version(banner.substr(0, 8));
  const auto header = peek<Elf64_Ehdr>(payload, 0);
  if (!header || !payload.starts_with(ELFMAG) || header->e_version < 70 || header->e_version > 129)
    return {};
  return strf("{}.{}", header->e_version / 10, header->e_version % 10);
}

CodeEntry describe(const EntryHeader& header) {
  const char suffix = header.flags & kSuffixA ? 'a' : header.flags & kSuffixF ? 'f' : '\0';
  GpuCode code{Arch::nvidia(static_cast<int>(header.arch), suffix)};
  if (header.kind == kLto) code.kind = CodeKind::lto;
  if (header.kind == kPtx) {
    code.kind = CodeKind::ptx;
    code.ptx_version = strf("{}.{}", header.version_major, header.version_minor);
  }
  return {code, 1, header.payload_size};
}

Result<std::vector<Entry>> read_entries(const ByteSource& file, uint64_t at, uint64_t end) {
  constexpr size_t kMostEntries = 1 << 16;
  std::vector<Entry> entries;
  while (at < end) {
    GPUWHY_TRY(header, file.get<EntryHeader>(at, "fatbin entry"));
    if (header.header_size < sizeof header || !fits(at, header.header_size, end) ||
        !fits(at + header.header_size, header.payload_size, end) || entries.size() >= kMostEntries)
      return malformed("fatbin entry", at);
    // Other kinds exist (Mercury, Tile IR). None can be matched to a GPU by these rules.
    if (header.kind == kPtx || header.kind == kCubin || header.kind == kLto) {
      if (header.arch < 10 || header.arch > 999)
        return malformed("fatbin architecture", at + offsetof(EntryHeader, arch));
      entries.push_back({header, at + header.header_size});
    }
    at += header.header_size + header.payload_size;
  }
  return entries;
}

}  // namespace

bool FatbinSieve::enter_container(std::string_view block, uint64_t block_at) {
  constexpr std::string_view kStart("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
  // The second byte is much rarer than the first.
  const size_t found = block.find(kStart.substr(1), std::max(next_, block_at) - block_at + 1);
  const auto header =
      found == std::string_view::npos ? std::nullopt : peek<ContainerHeader>(block, found - 1);
  if (!header) return false;
  const uint64_t at = block_at + found - 1;
  next_ = at + sizeof(ContainerHeader);
  container_ = {at, header->magic == kFatbinMagic ? next_ + header->entries_size : 0};
  return true;
}

std::vector<FatbinSieve::Range> FatbinSieve::needless_in(std::string_view block) {
  const uint64_t block_at = std::exchange(seen_, seen_ + block.size());
  std::vector<Range> ranges;
  const auto add_payload = [&] {
    const Range part{std::max(payload_.at, block_at), std::min(payload_.end, seen_)};
    if (part.at < part.end) ranges.push_back(part);
  };
  add_payload();
  while (next_ < seen_ && (next_ < container_.end || enter_container(block, block_at))) {
    const auto header = peek<EntryHeader>(block, next_ - block_at);
    if (!header || header->header_size < sizeof(EntryHeader) ||
        !fits(next_, header->header_size, container_.end) ||
        !fits(next_ + header->header_size, header->payload_size, container_.end)) {
      container_ = {};
      continue;
    }
    const Entry entry{*header, next_ + header->header_size};
    next_ = entry.payload_at + header->payload_size;
    // The smallest cubin, or else the first PTX, is read for its compiler's version.
    const bool is_sample =
        !smallest_cubin_ || (header->kind == kCubin && entry.plain_size() < *smallest_cubin_);
    if (is_sample && header->kind == kCubin) smallest_cubin_ = entry.plain_size();
    if (is_sample || entry.plain_size() <= kLargestStub) continue;
    payload_ = {std::max(entry.payload_at, container_.at + kLargestAlignment + 1), next_};
    if (payload_.end < payload_.at + kLargestStub) payload_ = {};
    add_payload();
  }
  return ranges;
}

void expect_fatbins(const Elf& elf, const Section& fatbins) {
  constexpr uint64_t kMostWrappers = 1 << 16;
  constexpr uint64_t kMostHeaders = 1 << 20;
  const ByteSource& file = elf.file();
  const Elf64_Shdr& code = fatbins.header;
  const Section* table = elf.section(".nvFatBinSegment");
  if (!table || !file.would_wait(code.sh_offset)) return;
  const auto wrappers = file.get_array<FatbinWrapper>(
      table->header.sh_offset,
      std::min(table->header.sh_size / sizeof(FatbinWrapper), kMostWrappers), "fatbin wrappers");
  // The next header of each container, and where that ends: 0 until its own header is read.
  std::deque<std::pair<uint64_t, uint64_t>> pending;
  const auto ask = [&](uint64_t at, uint64_t end) {
    file.expect(at, sizeof(ContainerHeader) + sizeof(EntryHeader));
    pending.emplace_back(at, end);
  };
  for (const FatbinWrapper& wrapper : wrappers.value_or(std::vector<FatbinWrapper>()))
    if (wrapper.address - code.sh_addr < code.sh_size)
      ask(code.sh_offset + (wrapper.address - code.sh_addr), 0);
  for (uint64_t steps = 0; !pending.empty() && steps < kMostHeaders; ++steps, pending.pop_front()) {
    auto [at, end] = pending.front();
    if (end == 0) {
      const auto container = file.get<ContainerHeader>(at, "fatbin container");
      if (!container || container->magic != kFatbinMagic) continue;
      at += container->header_size;
      end = at + container->entries_size;
    }
    const auto entry = file.get<EntryHeader>(at, "fatbin entry");
    const uint64_t next = entry ? at + entry->header_size + entry->payload_size : 0;
    if (next > at && next < end) ask(next, end);
  }
}

Result<void> read_fatbins(const ByteSource& file, uint64_t begin, uint64_t end, Library& library,
                          Stubs stubs) {
  const auto has_kernels_already = [&](const CodeEntry& wanted) {
    return std::ranges::any_of(library.groups, [&](const CodeGroup& group) {
      return !group.stub &&
             std::ranges::binary_search(group.entries, wanted.code, {}, &CodeEntry::code);
    });
  };
  std::optional<Entry> smallest;
  for (uint64_t at = begin; at < end;) {
    GPUWHY_TRY(header, file.get<ContainerHeader>(at, "fatbin container"));
    if (header.magic != kFatbinMagic) {
      GPUWHY_TRY(next, skip_padding(file, at, end, "fatbin container"));
      at = next;
      continue;
    }
    if (header.header_size < sizeof header || !fits(at, header.header_size, end) ||
        !fits(at + header.header_size, header.entries_size, end))
      return malformed("fatbin container", at);
    at += header.header_size;
    GPUWHY_TRY(entries, read_entries(file, at, at + header.entries_size));
    at += header.entries_size;

    std::vector<CodeEntry> code;
    code.reserve(entries.size());
    const Entry* largest = nullptr;
    for (const Entry& entry : entries) {
      code.push_back(describe(entry.header));
      if (entry.header.kind == kLto) continue;
      if (!largest || entry.plain_size() > largest->plain_size()) largest = &entry;
      if (entry.header.kind == kCubin && (!smallest || entry.plain_size() < smallest->plain_size()))
        smallest = entry;
    }
    if (!smallest && largest) smallest = *largest;
    const bool stub =
        largest && largest->plain_size() <= kLargestStub &&
        ((stubs == Stubs::where_telling && std::ranges::all_of(code, has_kernels_already)) ||
         lacks_kernels(file, *largest));
    add_container(library.groups, std::move(code), stub);
  }
  if (smallest && smallest->plain_size() <= kLargestSample)
    library.cuda_version = toolkit_version(file, *smallest);
  return {};
}

}  // namespace gpuwhy
