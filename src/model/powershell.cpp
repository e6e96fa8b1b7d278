#include "model/powershell.h"

#include "base/path.h"

namespace gpuwhy {

std::string windows_spelling(const std::string& word, const StringMap& drives) {
  if (!is_absolute(word)) return word;
  std::string path = word;
  size_t longest = 0;
  for (const auto& [drive, root] : drives)
    if (is_under(word, root) && root.size() > longest) {
      longest = root.size();
      path = drive + "/" + std::string(trim(word.substr(root.size()), "/"));
    }
  return replace_all(path, "/", "\\");
}

std::string powershell_string(std::string_view text) {
  std::string quoted(text);
  // It takes the typographic ones for quotes too.
  for (const std::string quote : {"'", "\u2018", "\u2019", "\u201a", "\u201b"})
    quoted = replace_all(quoted, quote, quote + quote);
  return "'" + quoted + "'";
}

std::string powershell_line(const Strings& arguments, const StringMap& drives) {
  Strings words;
  for (const std::string& argument : arguments) {
    const std::string word = windows_spelling(argument, drives);
    const std::string_view marks = word.starts_with('-') ? "-_" : "-_./\\:=+";
    const bool is_plain =
        !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, [&](char c) {
          return is_letter(c) || is_digit(c) || contains(marks, {&c, 1});
        });
    words.push_back(is_plain ? word : (words.empty() ? "& " : "") + powershell_string(word));
  }
  return join(words, " ");
}

}  // namespace gpuwhy
