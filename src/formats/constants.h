// Text among the constants of an ELF or PE file. It is read in blocks, so memory stays flat.
#pragma once

#include "base/bytes.h"
#include "base/text.h"

namespace gpuwhy {

/// The NUL-terminated printable strings that contain `needle`.
Result<Strings> find_strings(const ByteSource& file, std::string_view needle);

/// Those of `needles` that it holds anywhere: Go's strings have no ends.
Result<Strings> find_texts(const ByteSource& file, const Strings& needles);

}  // namespace gpuwhy
