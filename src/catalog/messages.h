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
  bool loose = false;  ///< it is a family's, and has no pattern

  /// The topics that a text must have for it to count; empty for most.
  std::string condition() const;
};

/// A row of family-words.tsv: a component, a kind of trouble, or what marks a line as no event
/// or as prose.
struct FamilyWords {
  enum class Kind { component, trouble, noise, prose };
  Kind kind = Kind::noise;
  std::string name;
  std::string pattern;
  Strings facts;
};
GPUWHY_ENUM_NAMES(FamilyWords::Kind, "component", "trouble", "noise", "prose")

/// A row of families.tsv. The numbers are indexes into family_words().
struct Family {
  size_t component = 0;
  std::vector<size_t> troubles;
  Message message;
};

/// A row of circumstances.tsv.
struct Circumstance {
  enum class Lean { none, likely, unlikely, never };
  enum class Use { if_general, besides, instead };
  Code cause;
  std::string condition;
  Lean lean = Lean::none;
  std::string claim;
  Use use = Use::if_general;
  std::string fix;
};
GPUWHY_ENUM_NAMES(Circumstance::Lean, "", "likely", "unlikely", "never")
GPUWHY_ENUM_NAMES(Circumstance::Use, "", "besides", "instead")

/// A row of known-bad-systems.tsv.
struct BadSystem {
  Code code;
  Strings archs;
  std::string below_kernel;
  std::string topic;
  std::string problem;
  std::string fix;
  std::string source;
};

/// A row of priors.tsv.
struct TopicCounts {
  double reports = 0;
  std::map<Code, double> causes;

  double of(Code cause) const { return causes.contains(cause) ? causes.at(cause) : 0; }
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

const std::vector<FamilyWords>& family_words();
/// In their order of precedence.
const std::vector<Family>& known_families();
const std::vector<Circumstance>& known_circumstances();
const std::vector<BadSystem>& known_bad_systems();
const std::map<std::string, TopicCounts>& counted_topics();

/// Null if no symptom can have this cause.
const Cause* find_cause(Code code);

/// The vendor's library that a message names, by its file, its product or a symbol. May be null.
const VendorLibrary* library_named_by(const Catalog& catalog, const Symptom& symptom);

}  // namespace gpuwhy
