// A library's GPU code, with the parts that are kept in files beside it.
#pragma once

#include "gather/loader/binary_formats.h"

namespace gpuwhy {

/// Never fails: what could not be read is in the result's `damage`. Safe to call concurrently.
Library read_library(const Tree& tree, const BinaryFormat& format, const std::string& path,
                     const StringMap& variables, Stubs stubs = Stubs::each);

/// A file or folder that could not be read, as a library whose code is unknown.
Library unread_library(const Unread& unread);

/// From its headers alone. A library that is there and cannot be opened counts as damaged.
Outline outline_of(const Tree& tree, const BinaryFormat& format, const std::string& path);

/// The libraries that it needs; none if it cannot be read.
Strings imports_of(const Tree& tree, const BinaryFormat& format, const std::string& path);

}  // namespace gpuwhy
