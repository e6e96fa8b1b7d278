// From the facts that sightings state to a Paste. Private to this folder.
#pragma once

#include "catalog/catalog.h"
#include "gather/paste/scanner.h"
#include "model/paste.h"

namespace gpuwhy {

/// The facts of one sighting. Those whose value came out empty are left out.
struct Statement {
  const Sighting* sighting = nullptr;
  StringMap facts;

  std::string operator[](std::string_view key) const { return lookup(facts, key); }
  bool says(std::string_view key) const { return facts.contains(key); }
  Source source() const { return sighting->source(); }
  Evidence quote() const { return {sighting->quote, Source::at_line(sighting->line)}; }
};
using Statements = std::vector<Statement>;

/// The first that says `key`; null if none does.
inline const Statement* first_saying(const Statements& statements, std::string_view key) {
  const auto found =
      std::ranges::find_if(statements, [&](const Statement& one) { return one.says(key); });
  return found == statements.end() ? nullptr : &*found;
}

/// In this order: each builds on those before it.
void read_system(const Statements& statements, Paste& paste);
void read_gpus(const Catalog& catalog, const Statements& statements, Paste& paste);
void read_drivers(const Statements& statements, Paste& paste);
void read_software(const Catalog& catalog, const Statements& statements, std::vector<Build> configs,
                   Paste& paste);
void read_setting(const Catalog& catalog, const Statements& statements, Paste& paste);

/// The back end that a statement shows, by its row or by its words.
std::optional<Backend> backend_in(const Statement& statement);

}  // namespace gpuwhy
