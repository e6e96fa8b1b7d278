// GPUs as people type them: from a shop's page, lspci, a cloud's menu or memory.
#pragma once

#include "catalog/catalog.h"

namespace gpuwhy {

/// As find_gpu, and also "4070S", "ASUS TUF RTX 4090", "AD102", "10de:2684", "cc 8.6" and a line of
/// lspci.
Result<GpuName> find_typed_gpu(const Catalog& catalog, std::string_view typed);

struct TypedGpu {
  GpuName gpu;
  std::vector<uint64_t> memory;  ///< the size that was typed, or else those that it is sold in
};

/// One machine's GPUs: "T4,A100", "8x H100" or "RTX 3090 x2".
Result<std::vector<TypedGpu>> find_typed_gpus(const Catalog& catalog, std::string_view typed);

}  // namespace gpuwhy
