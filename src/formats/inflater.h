// Deflate and zstd, a step at a time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace gpuwhy {

enum class Compression { none, zlib, gzip, deflate, zstd };

class Inflater {
 public:
  /// A zstd frame whose window exceeds 2 to the power of `window_log` is refused.
  static std::unique_ptr<Inflater> make(Compression method, int window_log);
  virtual ~Inflater() = default;

  struct Step {
    size_t consumed = 0;
    size_t produced = 0;
    bool finished = false;
  };

  /// Nothing if the data is corrupt, or refused.
  virtual std::optional<Step> step(std::string_view in, std::span<char> out) = 0;
  virtual bool refused_window() const { return false; }
  /// One that carries on from the same point. Null for zstd, which cannot be copied.
  virtual std::unique_ptr<Inflater> copy() { return nullptr; }
};

}  // namespace gpuwhy
