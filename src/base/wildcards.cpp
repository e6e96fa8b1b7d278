// Shell patterns, as fnmatch reads them in the C locale. Windows has no such call.
#include <cwctype>

#include "base/text.h"

namespace gpuwhy {
namespace {

/// Takes one character off a pattern, and a backslash before it.
unsigned char take_literal(std::string_view& pattern) {
  if (pattern.size() > 1 && pattern[0] == '\\') pattern.remove_prefix(1);
  const auto literal = static_cast<unsigned char>(pattern[0]);
  pattern.remove_prefix(1);
  return literal;
}

/// Takes a character, a range or a class such as [:digit:] off the inside of a set.
bool take_member(std::string_view& set, unsigned char c) {
  if (set.starts_with("[:") && contains(set.substr(2), ":]")) {
    const std::string name(before(set.substr(2), ":]"));
    set.remove_prefix(name.size() + 4);
    return c < 0x80 && std::iswctype(c, std::wctype(name.c_str())) != 0;
  }
  const unsigned char first = take_literal(set);
  if (set.size() < 2 || set[0] != '-' || set[1] == ']') return c == first;
  set.remove_prefix(1);
  const unsigned char last = take_literal(set);
  return first <= c && c <= last;
}

/// Takes what stands for one character off a pattern, and says whether `c` is such a character.
bool take_one(std::string_view& pattern, unsigned char c) {
  if (pattern[0] == '[') {
    const bool negated = starts_with_any(pattern, {"[!", "[^"});
    std::string_view set = pattern.substr(negated ? 2 : 1);
    for (bool found = false; !set.empty();) {
      found |= take_member(set, c);
      if (!set.starts_with(']')) continue;
      pattern = set.substr(1);
      return found != negated;
    }
  }
  const bool takes_any = pattern[0] == '?';
  return take_literal(pattern) == c || takes_any;
}

}  // namespace

bool matches(std::string_view pattern, std::string_view text) {
  // Most patterns start with plain text, which decides nearly every time.
  while (!pattern.empty() && (is_letter(pattern[0]) || is_digit(pattern[0]))) {
    if (!text.starts_with(pattern[0])) return false;
    pattern.remove_prefix(1);
    text.remove_prefix(1);
  }
  // Only the last star need ever take more.
  std::optional<std::string_view> after_star;
  std::string_view untaken;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = pattern;
      untaken = text;
    } else if (!pattern.empty() && take_one(pattern, static_cast<unsigned char>(text[0]))) {
      text.remove_prefix(1);
    } else if (after_star) {
      pattern = *after_star;
      untaken.remove_prefix(1);
      text = untaken;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace gpuwhy
