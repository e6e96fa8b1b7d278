// What makes a cause that the rules leave unknown more or less likely. A hint only orders
// candidates: it cannot establish or refute one, and has no fix.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

struct Hint {
  bool speaks_for = false;  ///< or else against
  std::optional<Evidence> evidence;
};

std::optional<Hint> hint_on(Code cause, const Case& subject);

}  // namespace gpuwhy
