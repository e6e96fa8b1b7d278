#include "formats/systemd_unit.h"

namespace gpuwhy {
namespace {

/// Comments are dropped, also between lines that a backslash joins.
Strings joined_lines(std::string_view text, std::string_view joint) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Strings lines;
  bool continued = false;
  for (std::string_view line : split(text, '\n')) {
    if (starts_with_any(trim(line), {"#", ";"})) continue;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!continued) lines.emplace_back();
    continued = (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
    lines.back()
        .append(line.substr(0, line.size() - (continued ? 1 : 0)))
        .append(continued ? joint : "");
  }
  return lines;
}

/// What follows a backslash, which is taken off the text.
char unescaped(std::string_view& text) {
  const char letter = text[0];
  text.remove_prefix(1);
  if (const auto code = letter == 'x' ? parse_int(text.substr(0, 2), 16) : std::nullopt;
      code && text.size() > 1) {
    text.remove_prefix(2);
    return static_cast<char>(*code);
  }
  const size_t known = std::string_view("ntrs").find(letter);
  return known == std::string_view::npos ? letter : std::string_view("\n\t\r ")[known];
}

}  // namespace

std::vector<UnitLine> read_unit_lines(std::string_view text) {
  std::vector<UnitLine> lines;
  std::string section;
  for (const std::string& whole : joined_lines(text, " ")) {
    const std::string_view line = trim(whole);
    if (line.starts_with('[') && line.ends_with(']'))
      section = line.substr(1, std::min<size_t>(line.size() - 2, 64));
    else if (contains(line, "="))
      lines.push_back(
          {section, std::string(trim(before(line, "="))), std::string(trim(after(line, "=")))});
  }
  return lines;
}

Strings unit_words(std::string_view value) {
  Strings found;
  for (value = trim(value); !value.empty(); value = trim(value)) {
    std::string word;
    char quote = 0;
    while (!value.empty() && (quote || (value[0] != ' ' && value[0] != '\t'))) {
      const char c = value[0];
      value.remove_prefix(1);
      if (c == '\\' && !value.empty())
        word += unescaped(value);
      else if (quote ? c == quote : c == '"' || c == '\'')
        quote = quote ? '\0' : c;
      else
        word += c;
    }
    if (quote) break;
    found.push_back(std::move(word));
  }
  return found;
}

std::vector<std::pair<std::string, std::string>> read_environment_file(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> values;
  for (const std::string& line : joined_lines(text, "")) {
    if (!contains(line, "=")) continue;
    std::string_view value = trim(after(line, "="));
    if (value.size() > 1 && starts_with_any(value, {"\"", "'"}) && value.back() == value.front())
      value = value.substr(1, value.size() - 2);
    values.emplace_back(trim(before(line, "=")), value);
  }
  return values;
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

}  // namespace gpuwhy
