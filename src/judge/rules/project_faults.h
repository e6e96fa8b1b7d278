// What only a project's files show, for the rules that own each cause.
#pragma once

#include "judge/rules/rule.h"

namespace gpuwhy {

/// The step that would let a package of a project be judged.
std::string how_to_settle(const Case& subject);

std::optional<Finding> unsupplied_libraries(const Case& subject);
/// By the versions of CUDA and cuDNN that it pins.
std::optional<Finding> dropped_by_pins(const Case& subject, const Arch& arch);
std::optional<Finding> service_without_gpu(const Case& subject);

}  // namespace gpuwhy
