// Where a fact comes from.
#pragma once

#include <cstdint>
#include <string>

namespace gpuwhy {

struct Source {
  enum class Kind : uint8_t {
    read,      ///< `detail` is a path, a tool or a table; for an unknown fact, the reason
    option,    ///< the user gave it; `detail` is the option
    guess,     ///< the catalog has only the neighbours of the PCI id in `detail`
    variable,  ///< `detail` is its name
    metadata,  ///< a package's own declaration
    line,      ///< of pasted text; `detail` is what it says, unless the fact itself quotes it
  };
  Kind kind = Kind::read;
  uint64_t line = 0;
  std::string detail;

  Source() = default;
  Source(std::string place) : detail(std::move(place)) {}
  Source(const char* place) : detail(place) {}
  Source(Kind how, std::string what = {}) : kind(how), detail(std::move(what)) {}
  static Source at_line(uint64_t number, std::string says = {});

  bool is(Kind other) const { return kind == other; }
  bool empty() const { return kind == Kind::read && detail.empty(); }
  bool operator==(const Source&) const = default;
};

struct Evidence {
  std::string fact;
  Source source;
  bool routine = false;  ///< it adds nothing to the verdict and the message
  bool operator==(const Evidence&) const = default;
};

/// The words that follow "from", which saved files hold too.
std::string to_string(const Source& source);

/// The source of a saved fact, from those words.
Source parse_source(std::string text);

}  // namespace gpuwhy
