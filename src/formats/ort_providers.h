#pragma once

#include "formats/elf.h"
#include "formats/pe.h"

namespace gpuwhy {

/// What onnxruntime.get_available_providers() returns, read from the table that it is built from.
/// Every build holds the name of every provider, so finding a name proves nothing. Fails if the
/// table is not there.
Result<Strings> read_ort_providers(const Elf& elf);
Result<Strings> read_ort_providers(const Pe& pe);

}  // namespace gpuwhy
