#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

/// Without a byte order mark, and converted from UTF-16 if it had such a mark.
std::string to_utf8(std::string text);
/// A last character that was cut in two is left out.
std::string to_utf8(std::u16string_view text);

struct Character {
  char32_t code;
  size_t length;  ///< in bytes
};
/// None unless `text` starts with valid UTF-8.
std::optional<Character> first_character(std::string_view text);

/// Whether text can be cut before this byte.
bool starts_character(char byte);

}  // namespace gpuwhy
