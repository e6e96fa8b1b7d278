#include "gather/loader/objects.h"

#include "base/parallel.h"
#include "formats/constants.h"

namespace gpuwhy {

namespace {

/// The loader passes over a file of another class or CPU, but stops at one with these faults.
std::string header_fault(std::string_view ident) {
  if (ident.size() < EI_NIDENT || !ident.starts_with(ELFMAG) || ident[EI_CLASS] != ELFCLASS64)
    return {};
  if (ident[EI_DATA] != ELFDATA2LSB) return "its ELF header does not say little-endian";
  if (ident[EI_OSABI] != ELFOSABI_SYSV && ident[EI_OSABI] != ELFOSABI_GNU)
    return "built for another operating system";
  return {};
}

Object dll_object(const std::string& path, const ByteSource& file) {
  const auto pe = Pe::open(file);
  auto imports = pe.and_then(&Pe::imports);
  if (!imports)
    return {.path = path,
            .identity = Failure(imports.error()),
            .dynamic = Failure(imports.error()),
            .damaged = is_pe(file)};
  Dynamic dynamic{.is_program = !pe->is_dll()};
  dynamic.identity.is_64_little = true;
  dynamic.identity.type = ET_DYN;
  dynamic.identity.machine = pe->cpu() == "x86_64"    ? EM_X86_64
                             : pe->cpu() == "aarch64" ? EM_AARCH64
                                                      : EM_386;
  for (const PeImport& import : *imports)
    if (!import.delayed) dynamic.needed.push_back(import.library);
  return {.path = path,
          .identity = dynamic.identity,
          .dynamic = dynamic,
          .dll = DllTables{std::move(*imports), pe->linker(), pe->file_version()}};
}

Result<SymbolTable> read_table(const Tree& tree, const Object& object) {
  GPUWHY_TRY(file, tree.open(object.path));
  GPUWHY_TRY(elf, Elf::open(*file));
  return SymbolTable::read(elf, *object.dynamic, std::move(file));
}

}  // namespace

Result<const Object*> ObjectCache::get(const std::string& path) {
  GPUWHY_TRY(info, tree_.stat(path));
  if (const auto known = objects_.find(info.id); known != objects_.end()) return &known->second;
  GPUWHY_TRY(file, tree_.open(path));
  if (os_ == Os::windows) return &objects_.emplace(info.id, dll_object(path, *file)).first->second;
  Object object{path, identify_elf(*file), Elf::open(*file).and_then(read_dynamic)};
  const std::string start =
      file->read(0, std::min<uint64_t>(EI_NIDENT, file->size()), "magic number").value_or("");
  object.header_fault = header_fault(start);
  object.damaged = !object.dynamic &&
                   std::string_view(ELFMAG).starts_with(start.substr(0, SELFMAG)) &&
                   (!object.identity || object.identity->is_64_little);
  return &objects_.emplace(info.id, std::move(object)).first->second;
}

void ObjectCache::read_symbols(const std::vector<const Object*>& objects) {
  std::vector<std::pair<const Object*, Result<SymbolTable>*>> unread;
  for (const Object* object : objects)
    if (const auto [slot, added] = symbols_.try_emplace(object); added && object->dynamic)
      unread.emplace_back(object, &slot->second);
  // The largest go first, so that no thread is left alone with one at the end.
  std::ranges::sort(unread, std::greater(),
                    [](const auto& job) { return job.first->dynamic->tag(DT_STRSZ); });
  parallel_for(unread.size(),
               [&](size_t i) { *unread[i].second = read_table(tree_, *unread[i].first); });
}

const Result<SymbolTable>& ObjectCache::symbols(const Object& object) {
  if (!symbols_.contains(&object)) read_symbols({&object});
  return symbols_.at(&object);
}

Result<SymbolUses> ObjectCache::symbol_uses(const Object& object) const {
  return with_elf(tree_, object.path,
                  [&](const Elf& elf) { return read_symbol_uses(elf, *object.dynamic); });
}

const Result<PeExports>& ObjectCache::exports(const Object& object) {
  const auto [slot, added] = exports_.try_emplace(&object);
  if (added)
    slot->second = tree_.open(object.path).and_then([](const auto& file) {
      return Pe::open(*file).and_then(&Pe::exports);
    });
  return slot->second;
}

Os os_of_file(const Tree& tree, const std::string& path) {
  const auto file = tree.open(path);
  return file && is_pe(**file) ? Os::windows : Os::linux;
}

Strings texts_in(const Tree& tree, const std::string& path, const Strings& needles) {
  return tree.open(path)
      .and_then([&](const auto& file) { return find_texts(*file, needles); })
      .value_or(Strings());
}

Strings strings_in(const Tree& tree, const std::string& path, std::string_view needle) {
  return tree.open(path)
      .and_then([&](const auto& file) { return find_strings(*file, needle); })
      .value_or(Strings());
}

}  // namespace gpuwhy
