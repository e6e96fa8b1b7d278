// TOML and YAML documents, with the line of each value.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace gpuwhy {

struct Datum {
  enum class Kind { none, text, list, map };
  Kind kind = Kind::none;
  std::string text;  ///< of any scalar
  std::vector<Datum> items;
  std::string key;  ///< in a map
  int line = 0;     ///< of the key, if it has one
  int column = 0;
  bool is_inline = false;  ///< YAML's flow style, or an alias
  std::string tag;

  explicit operator bool() const { return kind != Kind::none; }
  /// One of kind `none` if there is no such key.
  const Datum& operator[](std::string_view name) const {
    static const Datum none;
    const auto found = std::ranges::find(items, name, &Datum::key);
    return found == items.end() ? none : *found;
  }
  /// Of a list's items, or of a lone scalar.
  Strings texts() const {
    Strings all = kind == Kind::text ? Strings{text} : Strings();
    for (const Datum& item : items) all.push_back(item.text);
    return all;
  }
};

inline constexpr int kDeepestDatum = 64;

Result<Datum> parse_toml(std::string_view text);
/// With aliases and merge keys followed, to at most 200,000 values.
Result<Datum> parse_yaml(const std::string& text);

}  // namespace gpuwhy
