// From a paste's facts and symptoms to its causes.
#pragma once

#include "judge/rules/rule.h"
#include "model/paste.h"

namespace gpuwhy {

/// The machine and environment that a paste is known to be from.
struct Here {
  const Build& build;
  const Host& host;
};

struct Explanation {
  CheckReport report;
  std::string summary;    ///< one sentence
  bool answered = false;  ///< false if nothing was recognised, or the error itself was not

  /// The findings, without the notes that name no fault.
  Findings causes() const;
};

/// `here` may be null.
Explanation explain(const Catalog& catalog, const Paste& paste, const Here* here);

}  // namespace gpuwhy
