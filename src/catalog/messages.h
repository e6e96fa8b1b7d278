// The tables in data/ that say what pasted text means. Only commands that meet such text load them.
#pragma once

#include "catalog/catalog.h"
#include "model/paste.h"

namespace gpuwhy {

/// A row of symptoms.tsv, runtime-errors.tsv or paste-facts.tsv, with its shorthands written out.
struct Message {
  std::string pattern;
  Strings facts;  ///< KEY=VALUE, where $1 stands for the pattern's first group
  bool symptom = false;
  std::vector<Suspect> causes;
  bool open = false;  ///< it can have causes besides these
  std::string meaning;
  std::string fix;
};

/// A row of causes.tsv.
struct Cause {
  Code code;
  std::optional<Vendor> vendor;
  bool arises_elsewhere = false;  ///< than on Linux
  std::string claim;
  std::string fix;
  std::string windows_fix;        ///< empty if `fix` holds there too
  Strings decide;                 ///< a command
  std::vector<Strings> commands;  ///< that carry out `fix`
};

/// Symptoms come first, in their order of precedence.
const std::vector<Message>& known_messages();

/// Null if no symptom can have this cause.
const Cause* find_cause(Code code);

/// The vendor's library that a message names, by its file, its product or a symbol. May be null.
const VendorLibrary* library_named_by(const Catalog& catalog, const Symptom& symptom);

}  // namespace gpuwhy
