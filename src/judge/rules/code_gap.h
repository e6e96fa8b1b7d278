// Which library, if any, has no code for the GPU. Several causes start from that.
#pragma once

#include "judge/rules/rule.h"

namespace gpuwhy {

struct CodeGap {
  const Library* library;
  Evidence built_for;
};

/// Whether the package's own code was read, and is for this GPU's vendor.
bool has_judgeable_code(const Case& subject);

std::optional<CodeGap> gap_in_compute_libraries(const Case& subject, const Arch& arch);

/// In the package's own code, or else in a library that it computes with.
std::optional<CodeGap> find_code_gap(const Case& subject);

}  // namespace gpuwhy
