// Running an environment's installer.
#pragma once

#include <functional>

#include "base/result.h"
#include "model/plan.h"

namespace gpuwhy {

/// Downloads everything first, and only then removes and installs, so that a failed download leaves
/// the environment as it was. `mirror` is an index URL or an absolute folder that replaces every
/// index, or empty. `announce` is given each command before it runs. A failure, and the last words
/// on an interruption, say what state is left and how to finish.
Result<void> apply_changes(const Changes& changes, const std::string& mirror,
                           const std::function<void(std::string_view)>& announce);

/// What makes pip and uv take packages from `mirror` or, if that is empty, from `index`.
Strings source_options(const std::string& index, const std::string& mirror);

/// Adds a line to a script, making it and its folder if need be.
Result<void> add_line(const std::string& path, const std::string& line);

}  // namespace gpuwhy
