#include "formats/symbols.h"

#include <mutex>

namespace gpuwhy {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;
constexpr uint32_t kUndefined = UINT32_MAX;

struct HashHeader {
  uint32_t buckets;
  uint32_t first_symbol;
  uint32_t bloom_words;
  uint32_t bloom_shift;
};

/// The names that one file asks of another lie in clusters, so a page answers for about ten.
class PagedSource final : public ByteSource {
 public:
  PagedSource(std::shared_ptr<const ByteSource> file, uint64_t at, uint64_t size)
      : file_(std::move(file)), at_(at), size_(size) {}
  uint64_t size() const override { return size_; }

 private:
  Result<void> fill(uint64_t at, std::span<std::byte> out) const override {
    constexpr uint64_t kPage = 2048;
    const std::scoped_lock lock(mutex_);
    while (!out.empty()) {
      const uint64_t start = at - at % kPage;
      std::string& page = pages_[start];
      if (page.empty()) {
        GPUWHY_TRY(data,
                   file_->read(at_ + start, std::min(kPage, size_ - start), "dynamic strings"));
        page = std::move(data);
      }
      const size_t count = page.copy(reinterpret_cast<char*>(out.data()), out.size(), at - start);
      at += count;
      out = out.subspan(count);
    }
    return {};
  }

  std::shared_ptr<const ByteSource> file_;
  uint64_t at_;
  uint64_t size_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<uint64_t, std::string> pages_;
};

/// The sorted indexes of the symbols with a copy relocation, which only programs have.
Result<std::vector<uint32_t>> copied_symbols(const Elf& elf, const Dynamic& dynamic) {
  std::vector<uint32_t> indexes;
  if (!dynamic.is_program && dynamic.interpreter.empty()) return indexes;
  GPUWHY_TRY(relocations, read_relocations(elf, dynamic, DT_RELA, DT_RELASZ));
  const uint64_t copy_type = elf.header().e_machine == EM_AARCH64 ? R_AARCH64_COPY : R_X86_64_COPY;
  for (const Elf64_Rela& relocation : relocations)
    if (ELF64_R_TYPE(relocation.r_info) == copy_type)
      indexes.push_back(static_cast<uint32_t>(ELF64_R_SYM(relocation.r_info)));
  std::ranges::sort(indexes);
  return indexes;
}

}  // namespace

uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  return hash;
}

Result<void> SymbolTable::read_hash_table(const Elf& elf, uint64_t address) {
  const ByteSource& file = elf.file();
  GPUWHY_TRY(at, elf.offset_of(address, "symbol hash table"));
  GPUWHY_TRY(header, file.get<HashHeader>(at, "symbol hash table"));
  if (header.buckets == 0 || header.bloom_words == 0 || header.bloom_shift >= 32)
    return malformed("symbol hash table", at);
  const uint64_t buckets_at = at + sizeof header + uint64_t{header.bloom_words} * 8;
  const uint64_t chains_at = buckets_at + uint64_t{header.buckets} * 4;
  GPUWHY_TRY(bloom,
             file.get_array<uint64_t>(at + sizeof header, header.bloom_words, "symbol hash table"));
  GPUWHY_TRY(buckets, file.get_array<uint32_t>(buckets_at, header.buckets, "symbol hash table"));

  // The table does not give its length: it ends where the last bucket's chain does.
  uint64_t length = 0;
  if (const uint32_t last = std::ranges::max(buckets); last >= header.first_symbol && last > 0) {
    constexpr uint64_t kLongestChain = 1 << 16;
    length = last - header.first_symbol;
    for (uint64_t steps = 0;; ++steps) {
      if (steps > kLongestChain) return malformed("symbol hash table", chains_at);
      GPUWHY_TRY(link, file.get<uint32_t>(chains_at + 4 * length++, "symbol hash table"));
      if (link & 1) break;
    }
  }
  GPUWHY_TRY(chains, file.get_array<uint32_t>(chains_at, length, "symbol hash table"));
  first_hashed_ = header.first_symbol;
  bloom_shift_ = header.bloom_shift;
  bloom_ = std::move(bloom);
  buckets_ = std::move(buckets);
  chains_ = std::move(chains);
  return {};
}

Result<uint64_t> SymbolTable::count_symbols(const Elf& elf, const Dynamic& dynamic) {
  if (dynamic.tag(DT_GNU_HASH)) GPUWHY_CHECK(read_hash_table(elf, dynamic.tag(DT_GNU_HASH)));
  for (const Section& section : elf.sections())
    if (section.header.sh_type == SHT_DYNSYM && section.header.sh_addr == dynamic.tag(DT_SYMTAB))
      return section.header.sh_size / sizeof(Elf64_Sym);
  if (!dynamic.tag(DT_HASH)) return first_hashed_ + chains_.size();
  GPUWHY_TRY(at, elf.offset_of(dynamic.tag(DT_HASH), "symbol hash table"));
  GPUWHY_TRY(count, elf.file().get<uint32_t>(at + 4, "symbol hash table"));
  return count;
}

inline void SymbolTable::add_definition(const Elf64_Sym& symbol, uint32_t index) {
  defined_names_[index] = symbol.st_name;
  if (buckets_.empty()) by_hash_.emplace(gnu_hash(keep_name(symbol.st_name).value_or("")), index);
}

Result<SymbolTable> SymbolTable::read(const Elf& elf, const Dynamic& dynamic,
                                      std::shared_ptr<const ByteSource> source) {
  constexpr uint64_t kLargestHeld = 1 << 20;
  constexpr uint64_t kLargestFetched = 16 << 20;
  SymbolTable table;
  if (!dynamic.tag(DT_SYMTAB)) return table;
  const ByteSource& file = elf.file();
  GPUWHY_TRY(count, table.count_symbols(elf, dynamic));
  GPUWHY_TRY(symbols_at, elf.offset_of(dynamic.tag(DT_SYMTAB), "dynamic symbols"));
  if (count > kMaxTableBytes / sizeof(Elf64_Sym)) return malformed("dynamic symbols", symbols_at);
  GPUWHY_CHECK(file.check_range(symbols_at, count * sizeof(Elf64_Sym), "dynamic symbols"));
  GPUWHY_TRY(strings_at, elf.offset_of(dynamic.tag(DT_STRTAB), "dynamic strings"));
  table.strings_size_ = dynamic.tag(DT_STRSZ);
  GPUWHY_CHECK(file.check_range(strings_at, table.strings_size_, "dynamic strings"));
  if (file.would_wait(strings_at + table.strings_size_ / 2)) {
    file.expect(symbols_at, count * sizeof(Elf64_Sym));
    file.expect(strings_at, std::min(table.strings_size_, kLargestFetched));
  }
  if (table.strings_size_ > kLargestHeld && !table.buckets_.empty()) {
    if (source)
      table.source_ =
          std::make_shared<PagedSource>(std::move(source), strings_at, table.strings_size_);
  } else {
    GPUWHY_TRY(strings, file.get_array<char>(strings_at, table.strings_size_, "dynamic strings"));
    table.strings_ = std::move(strings);
  }
  if (dynamic.tag(DT_VERSYM)) {
    GPUWHY_TRY(at, elf.offset_of(dynamic.tag(DT_VERSYM), "symbol versions"));
    GPUWHY_TRY(indexes, file.get_array<uint16_t>(at, count, "symbol versions"));
    table.version_indexes_ = std::move(indexes);
  }

  const auto name_version = [&](size_t index, VersionName name) {
    table.version_names_.resize(std::max(table.version_names_.size(), index + 1));
    table.version_names_[index] = std::move(name);
  };
  for (const VersionNeed& need : dynamic.version_needs)
    name_version(need.index, {need.name, need.file});
  for (const VersionDefinition& own : dynamic.versions)
    if (!own.base) name_version(own.index & ~kHiddenVersion, {own.name, ""});

  GPUWHY_TRY(copies, copied_symbols(elf, dynamic));
  table.defined_names_.assign(count, kUndefined);
  // In blocks, as most of the cost of holding a large table whole is in mapping its memory.
  constexpr uint64_t kBlock = 2048;
  for (uint64_t first = 1; first < count; first += kBlock) {
    const uint64_t at = symbols_at + first * sizeof(Elf64_Sym);
    GPUWHY_TRY(symbols,
               file.get_array<Elf64_Sym>(at, std::min(kBlock, count - first), "dynamic symbols"));
    for (size_t i = 0; i < symbols.size(); ++i) {
      if (symbols[i].st_name >= table.strings_size_)
        return malformed("dynamic symbol", at + i * sizeof(Elf64_Sym));
      const auto index = static_cast<uint32_t>(first + i);
      if (ELF64_ST_BIND(symbols[i].st_info) == STB_LOCAL) continue;
      const bool defined = symbols[i].st_shndx != SHN_UNDEF;
      const bool copied = std::ranges::binary_search(copies, index);
      if (defined) table.add_definition(symbols[i], index);
      if (!defined || copied) GPUWHY_CHECK(table.add_import(symbols[i], index, copied));
    }
  }
  return table;
}

Result<void> SymbolTable::add_import(const Elf64_Sym& symbol, uint32_t index, bool copied) {
  GPUWHY_TRY(name, keep_name(symbol.st_name));
  Import wanted{.name = name, .hash = gnu_hash(name), .index = index, .copied = copied};
  const size_t version = version_indexes_.empty() ? 0 : version_indexes_[index] & ~kHiddenVersion;
  if (version < version_names_.size()) {
    wanted.version = version_names_[version].name;
    wanted.file = version_names_[version].file;
  }
  (ELF64_ST_BIND(symbol.st_info) == STB_WEAK ? weak_imports_ : imports_).push_back(wanted);
  return {};
}

Result<std::string_view> SymbolTable::keep_name(uint64_t at) {
  if (!source_) return c_string({strings_.data(), strings_.size()}, at);
  GPUWHY_TRY(name, read_string(*source_, at, strings_size_ - at));
  return kept_names_.emplace_back(std::move(name));
}

bool SymbolTable::is_definition_of(size_t index, std::string_view name) const {
  if (index >= defined_names_.size() || defined_names_[index] == kUndefined) return false;
  const uint64_t at = defined_names_[index];
  if (!source_) return c_string({strings_.data(), strings_.size()}, at) == name;
  const auto stored = source_->read(at, name.size() + 1, "dynamic strings");
  return stored && c_string(*stored, 0) == name;
}

bool SymbolTable::may_define(uint32_t hash) const {
  if (buckets_.empty()) return true;
  const uint64_t word = bloom_[(hash / 64) & (bloom_.size() - 1)];
  return (word >> (hash % 64) & word >> ((hash >> bloom_shift_) % 64) & 1) != 0;
}

std::vector<uint32_t> SymbolTable::definitions_of(const Import& wanted) const {
  std::vector<uint32_t> found;
  const auto consider = [&](uint32_t index) {
    if (is_definition_of(index, wanted.name)) found.push_back(index);
  };
  const uint32_t hash = wanted.hash;
  if (buckets_.empty()) {
    for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry)
      consider(entry->second);
    return found;
  }
  uint32_t index = buckets_[hash % buckets_.size()];
  for (; index != 0 && index >= first_hashed_ && index - first_hashed_ < chains_.size(); ++index) {
    const uint32_t link = chains_[index - first_hashed_];
    if ((link | 1) == (hash | 1)) consider(index);
    if (link & 1) break;
  }
  return found;
}

bool SymbolTable::defines(const Import& wanted) const {
  if (!may_define(wanted.hash)) return false;
  int default_versions = 0;
  for (const uint32_t index : definitions_of(wanted)) {
    if (version_indexes_.empty()) return true;
    const bool hidden = (version_indexes_[index] & kHiddenVersion) != 0;
    const size_t version = version_indexes_[index] & ~kHiddenVersion;
    const std::string_view name =
        version < version_names_.size() ? std::string_view(version_names_[version].name) : "";
    if (!wanted.version.empty()) {
      // A definition with no version satisfies a request for any.
      if (name == wanted.version || (name.empty() && !hidden)) return true;
    } else if (version <= 2) {
      return true;  // unversioned, or of the oldest version: what an old caller would have got
    } else if (!hidden) {
      ++default_versions;
    }
  }
  return default_versions == 1;
}

Result<SymbolUses> read_symbol_uses(const Elf& elf, const Dynamic& dynamic) {
  GPUWHY_TRY(data, read_relocations(elf, dynamic, DT_RELA, DT_RELASZ));
  GPUWHY_TRY(calls, read_relocations(elf, dynamic, DT_JMPREL, DT_PLTRELSZ));
  append(data, calls);
  const uint64_t call_type =
      elf.header().e_machine == EM_AARCH64 ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT;
  SymbolUses uses;
  for (const Elf64_Rela& relocation : data)
    if (const auto symbol = static_cast<uint32_t>(ELF64_R_SYM(relocation.r_info)))
      (ELF64_R_TYPE(relocation.r_info) == call_type ? uses.at_call : uses.at_load)
          .push_back(symbol);
  std::ranges::sort(uses.at_load);
  std::ranges::sort(uses.at_call);
  return uses;
}

}  // namespace gpuwhy
