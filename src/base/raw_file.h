// What file.cpp needs of each system. Private to this folder.
#pragma once

#include <optional>

#include "base/file.h"

namespace gpuwhy {

struct RegularFile {
  Descriptor fd;
  uint64_t size = 0;
};

enum class Reading { in_order, scattered };

Result<RegularFile> open_regular(const std::string& path, Reading reading);

/// It may be a pipe or a device.
Result<Descriptor> open_stream(const std::string& path);

/// From `at`, or else from where the last read ended. Gives 0 at the end.
Result<size_t> read_some(int fd, std::span<std::byte> out, std::optional<uint64_t> at);

/// True also where the file system does not say, as one on the network may not.
bool is_uncached(int fd, uint64_t at);
void start_reading(int fd, uint64_t at, uint64_t count);

}  // namespace gpuwhy
