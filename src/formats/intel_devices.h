// The table of GPUs that is compiled into Intel's Level Zero and OpenCL drivers.
#pragma once

#include "formats/elf.h"

namespace gpuwhy {

/// The PCI device ids in it, sorted. Fails unless exactly one table has the expected shape.
Result<std::vector<uint16_t>> read_intel_devices(const Elf& elf);

}  // namespace gpuwhy
