// The files that the loader opens, each read once however many names and processes it has.
#pragma once

#include <map>

#include "formats/pe.h"
#include "formats/symbols.h"
#include "model/host.h"
#include "tree/tree.h"

namespace gpuwhy {

struct DllTables {
  std::vector<PeImport> imports;
  std::string linker;
  std::string version;
};

struct Object {
  std::string path;  ///< the first name that it was opened by
  Result<ElfIdentity> identity;
  Result<Dynamic> dynamic;
  bool damaged = false;  ///< it is an ELF file, or the start of one, that cannot be read through
  std::string header_fault;  ///< why the loader would reject it at sight, if it would
  /// For a PE file, whose `dynamic` then has only its CPU, its kind and what it needs at once.
  std::optional<DllTables> dll;
};

class ObjectCache {
 public:
  explicit ObjectCache(const Tree& tree, Os os = Os::linux) : tree_(tree), os_(os) {}
  const Tree& tree() const { return tree_; }

  /// Fails only if the file cannot be opened.
  Result<const Object*> get(const std::string& path);

  /// Reads the symbol tables of several objects side by side.
  void read_symbols(const std::vector<const Object*>& objects);
  const Result<SymbolTable>& symbols(const Object& object);

  const Result<PeExports>& exports(const Object& object);

  /// Not kept: relocation tables are large, and matter only once a symbol is found missing.
  Result<SymbolUses> symbol_uses(const Object& object) const;

 private:
  const Tree& tree_;
  Os os_;
  std::map<const Object*, Result<PeExports>> exports_;
  std::map<std::pair<uint64_t, uint64_t>, Object> objects_;
  std::map<const Object*, Result<SymbolTable>> symbols_;
};

/// Opens a file as ELF and hands it to `read`.
template <class Read>
auto with_elf(const Tree& tree, const std::string& path, const Read& read)
    -> decltype(read(std::declval<const Elf&>())) {
  GPUWHY_TRY(file, tree.open(path));
  GPUWHY_TRY(elf, Elf::open(*file));
  return read(elf);
}

/// The system whose format a file has; Linux if it has neither's.
Os os_of_file(const Tree& tree, const std::string& path);

/// As find_strings; empty if the file cannot be read.
Strings strings_in(const Tree& tree, const std::string& path, std::string_view needle);
/// Likewise, as find_texts.
Strings texts_in(const Tree& tree, const std::string& path, const Strings& needles);

}  // namespace gpuwhy
