#include "base/escape.h"

#include "base/encoding.h"
#include "base/format.h"

namespace gpuwhy {
namespace {

bool is_invisible_control(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto next = first_character(text);
    if (next && !is_invisible_control(next->code)) {
      out += text.substr(0, next->length);
      text.remove_prefix(next->length);
    } else {
      out += strf("\\x{:02x}", static_cast<unsigned>(static_cast<unsigned char>(text[0])));
      text.remove_prefix(1);
    }
  }
  return out;
}

std::string shell_word(std::string_view word) {
  const auto plain = [](char c) {
    return is_letter(c) || is_digit(c) || contains("_-+=:,./@%", std::string_view(&c, 1));
  };
  if (!word.empty() && word[0] != '=' && std::ranges::all_of(word, plain)) return std::string(word);
  if (printable(word) == word) return "'" + replace_all(word, "'", R"('\'')") + "'";
  return "$'" + printable(replace_all(replace_all(word, "\\", "\\\\"), "'", "\\'")) + "'";
}

std::string shell_line(const Strings& arguments) {
  Strings quoted;
  for (const std::string& argument : arguments) quoted.push_back(shell_word(argument));
  return join(quoted, " ");
}

std::string export_line(std::string_view name, std::string_view value) {
  return strf("export {}={}", shell_word(name), shell_word(value));
}

}  // namespace gpuwhy
