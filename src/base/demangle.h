#pragma once

#include <string>

namespace gpuwhy {

/// A C++ symbol as its source spells it; any other as it is.
std::string demangle(const std::string& symbol);

}  // namespace gpuwhy
