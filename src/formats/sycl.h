// The device images of SYCL, which a table in the section .tgtimg lists.
#pragma once

#include "formats/elf.h"
#include "model/library.h"

namespace gpuwhy {

inline constexpr std::string_view kSyclTableSection = ".tgtimg";

/// Adds each image as a container. Of compressed archives, only those within a budget are read.
Result<void> read_sycl_images(const Elf& elf, Library& library);

}  // namespace gpuwhy
