// The dynamic symbol table, searched the way glibc searches it.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "formats/dynamic.h"

namespace gpuwhy {

/// A symbol that a file needs from another.
struct Import {
  std::string_view name;  ///< valid while its SymbolTable lives
  uint32_t hash = 0;
  uint32_t index = 0;
  std::string_view version;  ///< empty if it asks for none
  std::string_view file;     ///< the library that it expects the version in
  bool copied = false;  ///< a variable that a program keeps its own copy of, filled at start-up
};

uint32_t gnu_hash(std::string_view name);

class SymbolTable {
 public:
  SymbolTable() = default;
  SymbolTable(SymbolTable&&) noexcept = default;
  SymbolTable& operator=(SymbolTable&&) noexcept = default;
  /// Keeps `source`, the file that `elf` reads, if its names are too many to hold in memory.
  static Result<SymbolTable> read(const Elf& elf, const Dynamic& dynamic,
                                  std::shared_ptr<const ByteSource> source);

  /// The undefined and the copied symbols that are not weak.
  const std::vector<Import>& imports() const { return imports_; }
  const std::vector<Import>& weak_imports() const { return weak_imports_; }
  bool has_versions() const { return !version_indexes_.empty(); }
  bool defines(const Import& wanted) const;
  bool defines(std::string_view name) const { return defines(Import{name, gnu_hash(name)}); }

 private:
  struct VersionName {
    std::string name;
    std::string file;
  };

  Result<void> read_hash_table(const Elf& elf, uint64_t address);
  Result<uint64_t> count_symbols(const Elf& elf, const Dynamic& dynamic);
  void add_definition(const Elf64_Sym& symbol, uint32_t index);
  Result<void> add_import(const Elf64_Sym& symbol, uint32_t index, bool copied);
  Result<std::string_view> keep_name(uint64_t at);
  bool is_definition_of(size_t index, std::string_view name) const;
  bool may_define(uint32_t hash) const;
  std::vector<uint32_t> definitions_of(const Import& wanted) const;

  // C++ libraries export tens of megabytes of names, of which few are ever asked for. Those are
  // left in `source_`; a small library's are in `strings_`.
  std::shared_ptr<const ByteSource> source_;
  uint64_t strings_size_ = 0;
  // Containers whose elements stay put, so that views into them survive a move.
  std::vector<char> strings_;
  std::deque<std::string> kept_names_;
  std::vector<VersionName> version_names_;  // by version index
  std::vector<uint32_t> defined_names_;  // by symbol index: where the name of a definition starts
  std::vector<uint16_t> version_indexes_;
  std::vector<Import> imports_;
  std::vector<Import> weak_imports_;

  uint32_t first_hashed_ = 0;
  uint32_t bloom_shift_ = 0;
  std::vector<uint64_t> bloom_;
  std::vector<uint32_t> buckets_;
  std::vector<uint32_t> chains_;
  std::unordered_multimap<uint32_t, uint32_t> by_hash_;  // for files with no GNU hash table
};

/// The indexes of the symbols that relocations refer to. An undefined symbol that is in neither
/// list is never looked up.
struct SymbolUses {
  std::vector<uint32_t> at_load;  ///< sorted
  std::vector<uint32_t> at_call;  ///< sorted; bound on first call, if binding is lazy
};

Result<SymbolUses> read_symbol_uses(const Elf& elf, const Dynamic& dynamic);

}  // namespace gpuwhy
