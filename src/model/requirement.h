// What Python projects ask for. See "Dependency specifiers" among the packaging standards.
#pragma once

#include "base/result.h"
#include "base/text.h"
#include "model/host.h"

namespace gpuwhy {

/// PEP 503: "Onnxruntime_GPU" is "onnxruntime-gpu".
std::string normalize_name(std::string_view name);

/// NAME[EXTRAS]LIMITS or NAME[EXTRAS] @ URL, as in a requirements file.
struct Requirement {
  std::string name;  ///< normalised
  Strings extras;
  std::string limits;  ///< "==2.10.0", or empty
  std::string marker;
  std::string url;

  /// The one version that the limits allow; empty if they allow several.
  std::string pinned() const;
};

/// Nothing if the text does not start with a name.
std::optional<Requirement> parse_requirement(std::string_view text);

/// Its name and version, from the path or URL of a wheel.
std::optional<Requirement> requirement_of_wheel(std::string_view url);

void add_limits(std::string& limits, std::string_view more);

struct Platform {
  std::string python;  ///< empty if unknown; "3.12" stands for its last release
  std::string cpu;
  Os os = Os::linux;
  Strings extras;  ///< normalised, as are the groups
  Strings groups;
};

/// A comparison with what is unknown holds. Fails if the text is no marker.
Result<bool> evaluate_marker(std::string_view marker, const Platform& platform);

inline bool marker_holds(std::string_view marker, const Platform& platform) {
  return evaluate_marker(marker, platform).value_or(true);
}

/// Either may be empty.
std::string both_markers(const std::string& one, const std::string& other);

}  // namespace gpuwhy
