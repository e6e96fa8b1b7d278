// What changes an environment, or undoes a change: its activation, its project and its conda.
#pragma once

#include "gather/software/environment.h"

namespace gpuwhy {

/// Fills in the environment's activation, project and conda program, and gives the variables that
/// its software would start with. `named_whole` is false where its Python is started by its path,
/// which activates nothing.
StringMap read_upkeep(const Tree& tree, Environment& environment, const StringMap& variables,
                      bool named_whole);

/// From the text of its pyproject.toml. `uv_version` is empty for the newest.
UvProject uv_project_of(std::string folder, std::string_view text, std::string_view uv_version,
                        const StringMap& variables);

}  // namespace gpuwhy
