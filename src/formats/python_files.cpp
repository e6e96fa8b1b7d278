#include "formats/python_files.h"

namespace gpuwhy {
namespace {

constexpr size_t npos = std::string_view::npos;

Strings quoted_strings(std::string_view line) {
  Strings found;
  for (size_t open = line.find_first_of("'\"#"); open != npos && line[open] != '#';) {
    const size_t close = line.find(line[open], open + 1);
    if (close == npos) break;
    found.emplace_back(line.substr(open + 1, close - open - 1));
    open = line.find_first_of("'\"#", close + 1);
  }
  return found;
}

void add_imported(std::string_view statement, Strings& modules) {
  std::string prefix;
  if (statement.starts_with("from ")) {
    prefix = trim(before(after(statement, "from "), " import"));
    modules.push_back(prefix);
    if (!prefix.ends_with('.')) prefix += '.';
  }
  const std::string_view names =
      prefix.empty() ? after(statement, "import") : after(statement, " import");
  for (const std::string& item : words(before(names, ";"), ",()"))
    if (const Strings parts = words(item, " \t\r\\"); !parts.empty() && parts[0] != "*")
      modules.push_back(prefix + parts[0]);
}

}  // namespace

CoreMetadata parse_core_metadata(std::string_view text) {
  CoreMetadata metadata;
  while (!text.empty()) {
    const std::string_view line = before(text, "\n");
    text = after(text, "\n");
    if (line.empty() || line == "\r") break;
    const std::string key = lower(before(line, ":"));
    const std::string_view value = trim(after(line, ":"));
    if (key == "name") metadata.name = value;
    if (key == "version") metadata.version = value;
    if (key == "requires-dist") metadata.requirements.emplace_back(value);
  }
  return metadata;
}

std::vector<RecordEntry> parse_record(std::string_view text,
                                      std::initializer_list<std::string_view> parts) {
  std::vector<RecordEntry> entries;
  for (const std::string_view line : split(text, '\n')) {
    const auto is_in = [&](std::string_view place) {
      return std::ranges::any_of(parts, [&](auto part) { return contains(place, part); });
    };
    if (!is_in(line)) continue;
    // Only the path can hold a comma, so the fields are taken from the right.
    const size_t size_at = line.rfind(',');
    const size_t hash_at = size_at == npos || size_at == 0 ? npos : line.rfind(',', size_at - 1);
    if (hash_at == npos) continue;
    const std::string_view path = line.substr(0, hash_at);
    if (!is_in(path)) continue;
    entries.push_back(
        {path.starts_with('"') ? replace_all(trim(path, "\""), "\"\"", "\"") : std::string(path),
         std::string(line.substr(hash_at + 1, size_at - hash_at - 1)),
         parse_number(line.substr(size_at + 1))});
  }
  return entries;
}

StringMap parse_assignments(std::string_view source) {
  StringMap values;
  for (const std::string_view line : split(source, '\n')) {
    if (line.empty() || !(is_letter(line[0]) || line[0] == '_') || !contains(line, "=")) continue;
    const std::string name(trim(before(before(line, "="), ":")));
    const std::string_view value = trim(after(line, "="));
    const Strings quoted = quoted_strings(value);
    if (starts_with_any(value, {"'", "\""}) && !quoted.empty()) values[name] = quoted[0];
    if (const auto word = trim(before(value, "#")); one_of(word, {"True", "False"}))
      values[name] = word;
  }
  return values;
}

Strings unconditional_imports(std::string_view source) {
  Strings modules;
  std::string statement;
  std::string_view open_quotes;
  bool in_brackets = false;
  for (const std::string_view line : split(source, '\n')) {
    const bool starts = open_quotes.empty() && starts_with_any(line, {"import ", "from "});
    if (starts || !statement.empty()) {
      const std::string_view code = trim(before(line, "#"));
      statement += code;
      statement += ' ';
      in_brackets = (in_brackets || contains(code, "(")) && !contains(code, ")");
      if (in_brackets || code.ends_with('\\')) continue;
      add_imported(std::exchange(statement, {}), modules);
    }
    for (const std::string_view quotes : {R"(""")", "'''"})
      for (size_t at = line.find(quotes); at != npos; at = line.find(quotes, at + quotes.size()))
        if (open_quotes.empty() || open_quotes == quotes)
          open_quotes = open_quotes.empty() ? quotes : "";
  }
  return modules;
}

std::vector<Strings> quoted_strings_by_line(std::string_view source) {
  std::vector<Strings> lines;
  for (const std::string_view line : split(source, '\n'))
    if (Strings quoted = quoted_strings(line); !quoted.empty()) lines.push_back(std::move(quoted));
  return lines;
}

}  // namespace gpuwhy
