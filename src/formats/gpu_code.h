// All the GPU code of one file, whatever holds it.
#pragma once

#include "formats/fatbin.h"
#include "formats/kpack.h"

namespace gpuwhy {

struct GpuCodeScan {
  Library library;  ///< with no path or role; a fault is in its `damage`
  std::optional<KpackReference> kpack;
};

/// Reads an ELF or PE file, or a bare fat binary, offload bundle or kpack archive.
GpuCodeScan scan_gpu_code(const ByteSource& file, Stubs stubs = Stubs::each);

/// Whether scan_gpu_code knows this kind of file.
bool is_binary_of_interest(const ByteSource& file);

}  // namespace gpuwhy
