#include "model/variable_lines.h"

#include <re2/re2.h>
#include "base/escape.h"
#include "base/format.h"
#include "model/host.h"

namespace gpuwhy {
namespace {

constexpr size_t kLongestLine = 4096;  // which bounds the nesting too
constexpr std::string_view kFilterEnd = R"sh( | paste -sd:)")sh";

std::string filter_start(const std::string& name) {
  return strf(R"sh("$(printenv {} | tr "{}" "\n" | grep -vxF)sh", name, separators_of(name));
}

std::string take_name(std::string_view& text) {
  const auto* end = std::ranges::find_if_not(
      text, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  std::string name(text.begin(), end);
  text.remove_prefix(name.size());
  return name;
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

}  // namespace

Strings lines_for_now(const Change& change) {
  using namespace change;
  Strings lines;
  if (const auto* set = std::get_if<SetVariables>(&change))
    for (const auto& [name, value] : set->values) lines.push_back(export_line(name, value));
  if (const auto* unset = std::get_if<UnsetVariables>(&change))
    lines.push_back("unset " + shell_line(unset->names));
  // It adds to the variable as it is when the line is run, so that several fixes add up.
  if (const auto* extend = std::get_if<ExtendSearchPath>(&change))
    lines.push_back(export_line("LD_LIBRARY_PATH", join(extend->folders, ":")) +
                    R"("${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")");
  if (const auto* drop = std::get_if<DropFromPath>(&change))
    lines.push_back(drop->kept.empty() ? "unset " + drop->variable
                                       : export_line(drop->variable, join(drop->kept, ":")));
  return lines;
}

std::string line_for_later(const Change& change) {
  if (const auto* drop = std::get_if<change::DropFromPath>(&change)) {
    std::string line = strf("export {}={}", drop->variable, filter_start(drop->variable));
    for (const std::string& entry : drop->entries) line += " -e " + shell_word(entry);
    return line + std::string(kFilterEnd);
  }
  const Strings lines = lines_for_now(change);
  std::string line = lines.empty() ? "" : lines[0];
  for (size_t i = 1; i < lines.size(); ++i) line += strf(" {}", after(lines[i], "export "));
  return line;
}

/// What follows a dollar sign.
std::optional<std::string> VariableScript::parameter(std::string_view& text) const {
  const bool braced = take(text, "{");
  const std::string name = take_name(text);
  if (name.empty() || untold_.contains(name)) return std::nullopt;
  std::string value = lookup(variables_, name);
  if (!braced || take(text, "}")) return value;
  const bool is_set = take(text, ":") ? !value.empty() : variables_.contains(name);
  const bool if_set = take(text, "+");
  if (!if_set && !take(text, "-")) return std::nullopt;
  const auto other = word(text, "}", true);
  if (!other || !take(text, "}")) return std::nullopt;
  if (if_set) return is_set ? *other : "";
  return is_set ? value : *other;
}

std::optional<std::string> VariableScript::word(std::string_view& text, std::string_view ends,
                                                bool quoted) const {
  constexpr size_t kLongestValue = 128 << 10;  // as in Linux
  std::optional<std::string> value = "";
  while (!text.empty() && !has(ends, text[0])) {
    std::optional<std::string> part;
    if (take(text, "$")) {
      part = parameter(text);
    } else if (take(text, "\"")) {
      part = word(text, "\"", true);
      if (!take(text, "\"")) part.reset();
    } else if (!quoted && take(text, "'")) {
      if (contains(text, "'")) part = before(text, "'");
      text = after(text, "'");
    } else if (!has(std::string_view(quoted ? "`" : "`~&|(<>"), text[0])) {
      if (text.size() > 1 && (!quoted || has(std::string_view("$\"\\`"), text[1])))
        take(text, "\\");
      part = text.substr(0, 1);
      text.remove_prefix(1);
    }
    if (!part || value->size() + part->size() > kLongestValue) return std::nullopt;
    *value += *part;
  }
  return value;
}

bool VariableScript::follow_filter(const std::string& name, std::string_view value) {
  if (!take(value, filter_start(name))) return false;
  change::DropFromPath drop{name};
  while (take(value, " -e ")) drop.entries.push_back(word(value, " ", false).value_or(""));
  if (value == kFilterEnd) change_variables(drop, variables_);
  return value == kFilterEnd;
}

std::optional<Strings> VariableScript::words_of(std::string_view line) const {
  if (line.size() > kLongestLine) return std::nullopt;
  Strings found;
  // What follows a pipe or a redirection does not change what is started.
  for (line = trim(line);
       !line.empty() && !starts_with_any(line, {"#", ">", "<", "|", "&", "2>", "\"$@\"", "$@"});
       line = trim(line)) {
    const auto next = word(line, " \t", false);
    if (!next) return std::nullopt;
    found.push_back(*next);
  }
  return found;
}

Strings unconditional_lines(const std::string& script) {
  Strings lines;
  for (const std::string& line : words(script, "\n")) {
    const Strings parts = words(before(line, "#"), " \t\r;");
    if (std::ranges::any_of(parts,
                            [](const auto& part) { return one_of(part, {"return", "exit"}); }) &&
        !starts_with_any(line, {" ", "\t"}))
      return {};
    lines.emplace_back(trim(line));
    const auto closes = [](const std::string& part) {
      return one_of(part, {"fi", "esac", "done", "}"});
    };
    if (!parts.empty() && (closes(parts[0]) || closes(parts.back()))) lines.clear();
  }
  return lines;
}

Strings VariableScript::follow(std::string_view line) {
  if (line.size() > kLongestLine) return {};
  if (take(line, "unset ")) {
    Strings names = words(before(line, "#"));
    change_variables(change::UnsetVariables{names}, variables_);
    for (const std::string& name : names) untold_.erase(name);
    return names;
  }
  const bool exports = take(line, "export ");
  Strings names;
  for (std::string name = take_name(line); take(line, "="); name = take_name(line)) {
    if (follow_filter(name, line)) return {name};
    const std::string_view written = line;
    const auto value = word(line, " \t;", false);
    // A scheduler may set what a mask is made from.
    if (!value ||
        (value->empty() && is_device_variable(name) && contains(before(written, " "), "$"))) {
      untold_.insert(name);
      break;
    }
    untold_.erase(name);
    if (exports || variables_.contains(name)) names.push_back(name);
    variables_[name] = *value;
    line = trim(line);
  }
  // What is left of the line may change a variable too, as in "test && export NAME=value".
  const std::string rest(before(line, "#"));
  re2::StringPiece left(rest);
  for (std::string name;
       RE2::FindAndConsume(&left, R"((?:^|\s)(?:unset +|export +|)([A-Z_]+)(?:=|\s*$))", &name);)
    untold_.insert(name);
  return names;
}

}  // namespace gpuwhy
