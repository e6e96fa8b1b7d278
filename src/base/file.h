// Files of the machine that gpuwhy runs on.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.h"

namespace gpuwhy {

inline constexpr int kStandardInput = 0;
inline constexpr int kStandardOutput = 1;
inline constexpr int kStandardError = 2;

/// An open file. On Windows the number is a handle, all of whose significant bits fit in an int.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();
  int get() const { return fd_; }

 private:
  int fd_;
};

/// Opens a regular file. FIFOs and devices are refused unopened: opening one can block or act.
Result<std::unique_ptr<ByteSource>> open_file(const std::string& path);

/// The first `size` bytes of a file that is already open.
std::unique_ptr<ByteSource> file_source(Descriptor fd, uint64_t size);

/// Reads a regular file to its end, whatever size it claims (those in /proc and /sys do not say).
Result<std::string> read_file(const std::string& path, size_t limit);

/// As read_file, for a path that the user named: it may be a pipe, or "-" for standard input.
Result<std::string> read_input(const std::string& path, size_t limit);

using UseBlock = std::function<Result<void>(std::string_view)>;

/// As read_input, for a file that may be too large to hold.
Result<void> for_each_block(const std::string& path, const UseBlock& use);

Result<void> write_all(int fd, std::string_view data);

/// Writes the whole file or leaves the old one as it was.
Result<void> replace_file(const std::string& path, std::string_view data);

}  // namespace gpuwhy
