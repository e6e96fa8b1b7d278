// A library's GPU code, with the parts that are kept in files beside it.
#pragma once

#include "model/library.h"
#include "tree/tree.h"

namespace gpuwhy {

/// Never fails: what could not be read is in the result's `damage`. Safe to call concurrently.
Library read_library(const Tree& tree, const std::string& path, const StringMap& variables);

/// Whether a file has GPU code or refers to some, from its section headers alone.
bool has_gpu_code(const Tree& tree, const std::string& path);

}  // namespace gpuwhy
