// Version numbers of drivers, toolkits and Python packages.
#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuwhy {

/// The leading dotted numbers of a version, with a Python pre- or post-release mark. Missing parts
/// count as 0, so 580 equals 580.0. Text with no leading number gives an empty, lowest version.
class Version {
 public:
  Version() = default;
  explicit Version(std::string_view text);

  bool empty() const { return parts_.empty(); }
  size_t size() const { return parts_.size(); }
  int part(size_t index) const {
    return index < parts_.size() ? static_cast<int>(parts_[index]) : 0;
  }
  /// True if the first `count` parts are the same.
  bool shares(const Version& other, size_t count) const;
  /// The first `count` parts: "12.8" of 12.8.90.
  std::string head(size_t count) const;

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return (*this <=> other) == 0; }

 private:
  std::u32string parts_;  // as a string holds three numbers without allocating
  int stage_ = 0;         // dev -4, a -3, b -2, rc -1, final 0, post 1
  int stage_number_ = 0;
};

/// The first number with a dot in it, leading zeros kept; empty if there is none.
std::string find_version(std::string_view text);

/// Whether `version` meets comma-separated PEP 440 limits such as ">=2.4,!=2.5.*".
Result<bool> satisfies(std::string_view version, std::string_view limits);

}  // namespace gpuwhy
