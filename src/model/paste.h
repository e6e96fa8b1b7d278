// What pasted text shows: part of a machine, part of a build, and symptoms.
#pragma once

#include "model/build.h"
#include "model/finding.h"
#include "model/host.h"

namespace gpuwhy {

/// One cause that a message can have.
struct Suspect {
  enum class Mark {
    usual,
    needs_fact,     ///< it counts only if a fact speaks for it
    despite_facts,  ///< the message shows more than the facts in a text can rule out
  };
  Code code;
  Mark mark = Mark::usual;
};

/// A message that shows something wrong.
struct Symptom {
  Evidence quote;
  std::vector<Suspect> causes;  ///< likeliest first
  bool open = false;            ///< it can have causes besides these
  bool vague = false;       ///< it follows from some other fault, which another message may name
  bool may_follow = false;  ///< it is an exception that a GPU problem can end in
  bool loose = false;       ///< no row has its words; only its family was recognised
  std::string package;
  std::optional<Backend> backend;
  StringMap details;    ///< what it names: "library", "symbol", "arch" and so on
  std::string meaning;  ///< these two, if set, are of its usual cause
  std::string fix;

  std::string detail(std::string_view key) const { return lookup(details, key); }
  bool allows(Code cause) const;
  /// Whether it allows this cause with no fact to speak for it.
  bool usually_means(Code cause) const;
  /// The first of those.
  std::optional<Code> usual_cause() const;
};

struct Paste {
  Host host;
  Build build;
  std::vector<Symptom> symptoms;  ///< in the order of the text

  /// By name, each with its line.
  std::map<std::string, Evidence, std::less<>> variables;
  std::map<std::string, Evidence, std::less<>> distributions;
  std::map<std::string, Evidence, std::less<>> sees_gpu;  ///< the packages that found a GPU

  /// Its setting: the system, vendor, application and launcher, and what else it speaks of.
  std::map<std::string, Source, std::less<>> topics;
  StringMap named;  ///< what a fix may have to name, such as "kernel" or "service"
  Strings prompts;  ///< the shell's, which hold the names that a report hides

  size_t last_found = 0;  ///< the last line on which a GPU is found; 0 if there is none
  size_t last_used = 0;   ///< likewise, on which one holds or runs a model

  std::vector<Evidence> files;  ///< the GPU libraries that it shows to exist
  Fact<Arch> failing_arch;      ///< of the GPU that a message blames
  Fact<Gpu> mentioned_gpu;      ///< the one GPU that prose names, where no tool lists any
  Fact<bool> mentions_wsl;
  Fact<bool> nvidia_smi_failed;
  Strings blas_archs;  ///< those that rocBLAS lists kernel files for
  std::string site_packages;
  std::string container_named;  ///< the kind that its prose speaks of
  bool has_machine = false;     ///< it says something of GPUs or their driver

  /// Whether its topics meet a condition: "ollama+amd|intel+!windows", where | binds closest.
  bool is_about(std::string_view condition) const;
  /// Whether any symptom has this detail.
  bool has_symptom(std::string_view key, std::string_view value) const;
};

}  // namespace gpuwhy
