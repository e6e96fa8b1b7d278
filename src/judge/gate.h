// `inspect --require`: whether what is shipped serves the GPUs that it is meant to.
#pragma once

#include "model/inspection.h"

namespace gpuwhy {

struct Gate {
  std::vector<Arch> required;
  bool allow_ptx = true;
  bool every_library = false;  ///< fast paths and alternatives too
  Strings ignored;             ///< patterns for the libraries to leave out
};

/// Adds a finding for each library that does not serve what is required of its vendor, and for each
/// build with no code at all for a vendor that is required.
void apply_gate(const std::vector<Build>& builds, const Gate& gate, Inspection& inspection);

}  // namespace gpuwhy
