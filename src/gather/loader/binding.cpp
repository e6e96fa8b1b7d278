// Whether the files that a process maps give each other the versions and symbols they need.
#include "base/parallel.h"
#include "base/version.h"
#include "gather/loader/driver_library.h"
#include "gather/loader/glibc.h"

namespace gpuwhy {
namespace {

/// The record of `requester` asking for `soname`. Symbols that no library is named for get a record
/// with no soname.
Load& edge(Attempt& attempt, const std::string& requester, std::string_view soname,
           Need need = Need::import) {
  for (Load& load : attempt.loads)
    if (load.requester == requester && load.soname == soname &&
        (!load.failed() || load.need == need))
      return load;
  const auto own = std::ranges::find(attempt.loads, requester, &Load::winner);
  const int depth = own == attempt.loads.end() ? 1 : own->depth + 1;
  return attempt.loads.emplace_back(
      Load{.requester = requester, .soname = std::string(soname), .depth = depth});
}

/// A program, which is object 0, cannot fill its copy of a variable from that copy.
bool supplies(const SymbolTable& table, size_t index, const Import& wanted) {
  return !(wanted.copied && index == 0) && table.defines(wanted);
}

}  // namespace

void GlibcLoader::check_versions(size_t first, Attempt& attempt) const {
  if (context_->system.is_musl()) return;
  for (size_t index = first; index < mapped_.size(); ++index) {
    for (const VersionNeed& need : mapped_[index].object->dynamic->version_needs) {
      const auto provider = by_name(need.file);
      if (!provider || need.weak) continue;
      // A library with no versions at all draws only a warning.
      const Dynamic& offered = *mapped_[*provider].object->dynamic;
      if (offered.versions.empty() || offered.defines_version(need.name)) continue;
      Load& load = edge(attempt, mapped_[index].path, need.file);
      load.status = LoadStatus::unresolved;
      load.winner = mapped_[*provider].path;
      load.missing_versions.push_back(need.name);
    }
  }
}

/// The loader fails an assertion if it finds a versioned symbol in the very library that was to
/// have the version, and that library has no table of versions.
bool GlibcLoader::aborts_lookup(const Import& wanted, const std::vector<size_t>& scope,
                                const std::vector<const SymbolTable*>& tables) const {
  if (wanted.file.empty()) return false;
  const auto provider = by_name(wanted.file);
  if (!provider || !tables[*provider] || tables[*provider]->has_versions()) return false;
  const auto definer =
      std::ranges::find_if(scope, [&](size_t i) { return supplies(*tables[i], i, wanted); });
  return definer != scope.end() && *definer == *provider;
}

void GlibcLoader::bind(size_t first, const std::vector<size_t>& scope, bool lazy,
                       Attempt& attempt) const {
  std::vector<const Object*> objects;
  for (const size_t index : scope) objects.push_back(mapped_[index].object);
  context_->objects.read_symbols(objects);

  std::vector<const SymbolTable*> tables(mapped_.size(), nullptr);
  bool driver_in_scope = false;
  for (const size_t index : scope) {
    const auto& table = context_->objects.symbols(*mapped_[index].object);
    driver_in_scope = driver_in_scope || mapped_[index].uses_driver;
    if (table) {
      tables[index] = &*table;
      continue;
    }
    attempt.loads.push_back({.soname = mapped_[index].path,
                             .depth = 1,
                             .status = LoadStatus::unreadable,
                             .winner = mapped_[index].path,
                             .problem = table.error().message});
    return;
  }

  // glibc 2.39 has the assertion and 2.41 does not. The one between gets the benefit of the doubt.
  const Version glibc(context_->system.glibc());
  const bool can_abort =
      !glibc.empty() && glibc < Version("2.40") &&
      std::ranges::any_of(scope, [&](size_t i) { return !tables[i]->has_versions(); });
  std::vector<std::vector<Import>> unbound(mapped_.size() - first);
  parallel_for(unbound.size(), [&](size_t slot) {
    const size_t index = first + slot;
    const auto lacks_versions = [&](const VersionNeed& need) {
      const auto provider = by_name(need.file);
      return provider && tables[*provider] && !tables[*provider]->has_versions();
    };
    const bool may_abort =
        can_abort &&
        std::ranges::any_of(mapped_[index].object->dynamic->version_needs, lacks_versions);
    const auto aborts = [&](const Import& wanted) {
      return may_abort && aborts_lookup(wanted, scope, tables);
    };
    // Only whether a symbol exists matters here, so the latest definers are asked first.
    std::vector<size_t> order = mapped_[index].needs;
    append(order, scope);
    for (const Import& wanted : tables[index]->imports()) {
      if (!has_program_ && wanted.file.empty()) continue;
      const auto definer =
          std::ranges::find_if(order, [&](size_t i) { return supplies(*tables[i], i, wanted); });
      if (definer != order.end()) std::rotate(order.begin(), definer, definer + 1);
      if (definer != order.end() && !aborts(wanted)) continue;
      if (!driver_in_scope || !is_driver_symbol(wanted.name)) unbound[slot].push_back(wanted);
    }
    std::ranges::copy_if(tables[index]->weak_imports(), std::back_inserter(unbound[slot]), aborts);
  });
  for (size_t slot = 0; slot < unbound.size(); ++slot)
    if (!unbound[slot].empty()) report_unbound(first + slot, unbound[slot], lazy, attempt);
}

void GlibcLoader::report_unbound(size_t index, const std::vector<Import>& unbound, bool lazy,
                                 Attempt& attempt) const {
  const Mapped& requester = mapped_[index];
  const auto uses = context_->objects.symbol_uses(*requester.object);
  lazy = lazy && !requester.object->dynamic->bind_now &&
         lookup(context_->variables, "LD_BIND_NOW").empty();
  for (const Import& wanted : unbound) {
    const bool at_load = !uses || std::ranges::binary_search(uses->at_load, wanted.index);
    if (!at_load && !std::ranges::binary_search(uses->at_call, wanted.index)) continue;
    const Need need = at_load || !lazy ? Need::import : Need::feature;
    Load& load = edge(attempt, requester.path, wanted.file, need);
    load.status = LoadStatus::unresolved;
    load.need = need;
    if (need == Need::feature) load.feature = "any call that reaches the missing function";
    if (const auto provider = by_name(wanted.file); provider && !wanted.file.empty())
      load.winner = mapped_[*provider].path;
    load.missing_symbols.push_back(std::string(wanted.name) + (wanted.version.empty() ? "" : "@") +
                                   std::string(wanted.version));
  }
}

}  // namespace gpuwhy
