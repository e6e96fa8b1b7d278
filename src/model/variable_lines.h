// Changes to variables as lines of a shell script, and such lines as changes.
#pragma once

#include <set>

#include "model/remedy.h"

namespace gpuwhy {

/// For the shell that gpuwhy was started from. Empty if the change is not to variables.
Strings lines_for_now(const Change& change);

/// For a script that runs in later shells, whose variables may differ.
std::string line_for_later(const Change& change);

/// Follows assignments and `unset` through a script, running nothing.
class VariableScript {
 public:
  explicit VariableScript(StringMap start) : variables_(std::move(start)) {}

  /// The names that the line exports or unsets. One whose value takes a command to tell is left
  /// as it was.
  Strings follow(std::string_view line);
  /// Its value depends on a command, a condition, or a variable that is set only somewhere else.
  bool is_untold(const std::string& name) const { return untold_.contains(name); }
  /// The words of a plain command. Nothing if telling them takes running something.
  std::optional<Strings> words_of(std::string_view line) const;
  const StringMap& variables() const { return variables_; }

 private:
  std::optional<std::string> word(std::string_view& text, std::string_view ends, bool quoted) const;
  std::optional<std::string> parameter(std::string_view& text) const;
  bool follow_filter(const std::string& name, std::string_view value);

  StringMap variables_;
  std::set<std::string, std::less<>> untold_;
};

/// The lines after a script's last block, which run whatever else does.
Strings unconditional_lines(const std::string& script);

}  // namespace gpuwhy
