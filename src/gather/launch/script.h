// Private to this folder: what a shell script starts, as far as plain lines tell.
#pragma once

#include "gather/launch/start.h"

namespace gpuwhy {

/// `start` becomes the script's server: the command that it execs or puts in the background, or
/// else its last. `source` is its path, or words for where it stands.
void follow_script(const Tree& tree, const std::string& text, const std::string& source,
                   const Strings& arguments, Start& start);

/// Applies the assignments and options of env, or of a shell, that come before a program.
void skip_assignments(const std::string& source, Start& start);

}  // namespace gpuwhy
