// Checked access to binary data. Nothing else in the program touches raw memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/result.h"

namespace gpuwhy {

/// The most that one table of a file may occupy, so that a corrupt size cannot exhaust memory.
inline constexpr uint64_t kMaxTableBytes = uint64_t{512} << 20;

/// True if `count` bytes at `at` lie within `size`. It subtracts because `at + count` can wrap.
constexpr bool fits(uint64_t at, uint64_t count, uint64_t size) {
  return at <= size && count <= size - at;
}

template <class T>
  requires std::is_trivially_copyable_v<T>
std::optional<T> peek(std::string_view data, uint64_t at) {
  if (!fits(at, sizeof(T), data.size())) return std::nullopt;
  T value;
  std::memcpy(&value, data.data() + at, sizeof(T));
  return value;
}

/// The NUL-terminated string at `at`; empty if it starts or ends outside the data.
inline std::string_view c_string(std::string_view data, uint64_t at) {
  if (at >= data.size()) return {};
  const size_t end = data.find('\0', at);
  return end == std::string_view::npos ? std::string_view{} : data.substr(at, end - at);
}

/// The error for a field whose content is impossible.
Failure malformed(std::string_view field, uint64_t offset);

/// A file, or something like one, that is read in small ranges. Reads may run concurrently.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual uint64_t size() const = 0;

  /// `field` names what is being read, for the error.
  Result<std::string> read(uint64_t at, uint64_t count, std::string_view field) const;

  Result<void> read_into(uint64_t at, std::span<std::byte> out, std::string_view field) const;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  Result<T> get(uint64_t at, std::string_view field) const {
    T value;
    GPUWHY_CHECK(read_into(at, std::as_writable_bytes(std::span(&value, 1)), field));
    return value;
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  Result<std::vector<T>> get_array(uint64_t at, uint64_t count, std::string_view field) const {
    if (count > kMaxTableBytes / sizeof(T)) return malformed(field, at);
    GPUWHY_CHECK(check_range(at, count * sizeof(T), field));
    std::vector<T> values(count);
    GPUWHY_CHECK(fill(at, std::as_writable_bytes(std::span(values))));
    return values;
  }

  Result<void> check_range(uint64_t at, uint64_t count, std::string_view field) const;

  /// Whether reading there would wait for a disk. This and the next decide speed, never results.
  virtual bool would_wait(uint64_t /*at*/) const { return false; }
  /// Starts to fetch a range that will be read soon, so that many reads wait as one.
  virtual void expect(uint64_t /*at*/, uint64_t /*count*/) const {}

 private:
  /// The range has been checked against size().
  virtual Result<void> fill(uint64_t at, std::span<std::byte> out) const = 0;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string data) : data_(std::move(data)) {}
  uint64_t size() const override { return data_.size(); }

 private:
  Result<void> fill(uint64_t at, std::span<std::byte> out) const override;
  std::string data_;
};

}  // namespace gpuwhy
