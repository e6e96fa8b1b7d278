#include "base/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace gpuwhy {
namespace {

/// A bound on how many times longer demangling can make a name. Back-references can treble it for
/// every three of them, and each expansion of a pack can multiply it by the pack's length.
double most_growth(std::string_view name) {
  double growth = 1;
  for (; !name.empty(); name.remove_prefix(1)) {
    const size_t end = name.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRUVWXYZ", 1);
    if (starts_with_any(name, {"S", "T"}) && end < name.size() && name[end] == '_') growth *= 1.45;
    if (starts_with_any(name, {"Dp", "sp"})) growth *= 100;
  }
  return growth;
}

}  // namespace

std::string demangle(const std::string& symbol) {
  constexpr size_t kLongestInput = 512;
  constexpr double kMostGrowth = 50'000;
  constexpr size_t kLongestShown = 160;
  const std::string name(before(symbol, "@"));
  if (!name.starts_with("_Z") || name.size() > kLongestInput || most_growth(name) > kMostGrowth)
    return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return symbol;
  const std::string_view plain = text.get();
  return plain.size() > kLongestShown ? std::string(plain.substr(0, kLongestShown)) + "..."
                                      : std::string(plain);
}

}  // namespace gpuwhy
