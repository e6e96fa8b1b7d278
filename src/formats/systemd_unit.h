// The syntax of systemd's unit files and environment files. See systemd.syntax(7).
#pragma once

#include "base/text.h"

namespace gpuwhy {

struct UnitLine {
  std::string section;  ///< empty before the first, where systemd ignores a line
  std::string key;
  std::string value;
};

std::vector<UnitLine> read_unit_lines(std::string_view text);

/// Split at spaces, with quotes and C escapes undone. A word with an open quote ends the list.
Strings unit_words(std::string_view value);

/// In order. A name may be one that systemd refuses, such as "export A".
std::vector<std::pair<std::string, std::string>> read_environment_file(std::string_view text);

bool is_variable_name(std::string_view name);

}  // namespace gpuwhy
