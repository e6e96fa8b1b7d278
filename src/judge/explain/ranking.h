// Symptoms with one cause are put together, and the causes are ordered.
#pragma once

#include "judge/explain/readings.h"

namespace gpuwhy {

using Conclusions = std::vector<Conclusion>;

struct Ranking {
  Conclusions established;
  Conclusions candidates;
  Conclusions harmless;
  const Symptom* unexplained = nullptr;
  bool contradicted = false;
  std::vector<Code> outranked;  ///< other causes of the symptoms whose cause is proven
};

/// `has_other_error` says that the rules found one, so that vague messages need no guesses.
Ranking rank(std::vector<Reading> readings, bool has_other_error);

/// What explains a message comes before `others`, unless the machine's own files show an error.
Conclusions arrange(const Ranking& ranking, Conclusions others, const Paste& paste,
                    const Host& host, bool on_files);

}  // namespace gpuwhy
