#include "base/encoding.h"

#include <utf8cpp/utf8.h>

#include <iterator>

namespace gpuwhy {

std::string to_utf8(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  const size_t high = text.starts_with("\xff\xfe") ? 1 : 0;
  if (high == 0 && !text.starts_with("\xfe\xff")) return text;
  std::u16string units;
  for (size_t at = 2; at + 1 < text.size(); at += 2)
    units += static_cast<char16_t>(static_cast<unsigned char>(text[at + high]) << 8 |
                                   static_cast<unsigned char>(text[at + 1 - high]));
  return to_utf8(units);
}

std::string to_utf8(std::u16string_view text) {
  while (!text.empty() && utf8::internal::is_lead_surrogate(text.back())) text.remove_suffix(1);
  std::string out;
  utf8::unchecked::utf16to8(text.begin(), text.end(), std::back_inserter(out));
  return out;
}

std::optional<Character> first_character(std::string_view text) {
  constexpr size_t kLongest = 4;
  text = text.substr(0, kLongest);
  if (utf8::find_invalid(text.begin(), text.end()) == text.begin()) return std::nullopt;
  const char* end = text.data();
  const char32_t code = utf8::unchecked::next(end);
  return Character{code, static_cast<size_t>(end - text.data())};
}

bool starts_character(char byte) { return !utf8::internal::is_trail(byte); }

}  // namespace gpuwhy
