#include "gather/launch/script.h"

#include <re2/re2.h>

#include <set>

#include "base/path.h"
#include "formats/systemd_unit.h"
#include "model/variable_lines.h"

namespace gpuwhy {
namespace {

bool is_assignment(const std::string& word) {
  return contains(word, "=") && is_variable_name(before(word, "="));
}

/// Divided at ; and && outside quotes.
Strings steps_of(std::string_view line) {
  Strings steps{""};
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (!quote && c == '#' && (i == 0 || line[i - 1] == ' ')) break;
    if (c == '"' || c == '\'') quote = !quote ? c : quote == c ? '\0' : quote;
    if (quote || (c != ';' && line.substr(i, 2) != "&&")) {
      steps.back() += c;
      continue;
    }
    i += c == '&' ? 1 : 0;
    steps.emplace_back();
  }
  return steps;
}

/// Ollama's other commands are clients of its server.
bool only_helps(const Strings& command) {
  const auto program = std::ranges::find_if(
      command, [](const std::string& word) { return !is_assignment(word) && word != "exec"; });
  const std::string name = program == command.end() ? "" : base_name(*program);
  return one_of(name,
                {"", "set", "echo", "printf", "wait", "sleep", "read", "deactivate", "curl", "wget",
                 "mkdir", "rm", "touch", "ulimit", "trap", "kill", "pip", "git", "true"}) ||
         (name == "ollama" && !has(command, "serve") && !has(command, "start"));
}

class ScriptFollower {
 public:
  ScriptFollower(const Tree& tree, const Start& start, const std::string& source,
                 const Strings& arguments)
      : tree_(tree), source_(source), arguments_(arguments), now_(start), script_(start.variables) {
    for (const auto& entry : start.variables) exported_.insert(entry.first);
    now_.command.clear();
  }

  Start follow(std::string text) {
    text = replace_all(text, "\\\n", " ");
    RE2::GlobalReplace(&text, R"( *\|\| *exit[ 0-9]*|\nexit[ 0-9$?]*\s*$)", "");
    if (source_.find_first_of("\"'$`\\") == std::string::npos && source_.starts_with('/'))
      RE2::GlobalReplace(&text, R"re(\$\(dirname (?:-- )?"?(?:\$0|\$\{BASH_SOURCE\[0\]\})"?\))re",
                         parent_of(source_));
    const Strings lines = unconditional_lines(text);
    const Strings all = words(text, "\n");
    for (size_t i = 0; i + lines.size() < all.size(); ++i) {
      note_unfollowed(before(all[i], "#"));
      // It may start another program, and never come to the rest.
      if (has(words(before(all[i], "#"), " \t;"), "exec") && !contains(all[i], ">")) return now_;
    }
    for (const std::string& line : lines)
      for (const std::string& step : steps_of(line))
        if (!has_ended_ && !trim(step).empty()) follow_step(std::string(trim(step)));
    return servers_ < 2 && chosen_ ? *chosen_ : now_;
  }

 private:
  void note_unfollowed(std::string_view line) {
    const Strings parts = words(line, " \t=;\"'/");
    is_lost_ |= has(parts, "activate") || has(parts, "PATH") || has(parts, "cd");
    if (std::ranges::any_of(parts, bears_on_launch) || has(parts, "source") || has(parts, "eval") ||
        (has(parts, "export") && !contains(before(line, "$"), "=")))
      now_.launch.variables_unread = source_ + " sets them in a way that takes running it";
  }

  void assign(std::string line, const std::string& file) {
    RE2::Replace(&line, "^(declare|typeset) -x ", "export ");
    const bool exports = exports_all_ || line.starts_with("export ");
    if (line.starts_with("export ") && contains(before(line, "="), "$")) note_unfollowed(line);
    if (!line.starts_with("export ") || contains(line, "=")) script_.follow(line);
    for (const std::string& word : words(line)) {
      const std::string name(before(word, "="));
      if (exports) exported_.insert(name);
      if (!is_variable_name(name)) continue;
      if (script_.is_untold(name) && contains(word, "=")) note_unfollowed(name);
      if (bears_on_launch(name)) now_.launch.files_of[name] = file;
    }
  }

  void activate(const std::string& path) {
    StringMap variables = script_.variables();
    variables["VIRTUAL_ENV"] = parent_of(parent_of(path));
    variables["PATH"] = parent_of(path) + ":" + variables["PATH"];
    exported_.insert({"VIRTUAL_ENV", "PATH"});
    script_ = VariableScript(std::move(variables));
    for (const std::string& line : unconditional_lines(tree_.text(path)))
      if (std::ranges::any_of(words(line, " \t="), bears_on_launch)) assign(line, path);
  }

  /// A variable that is not quoted gives as many words as it holds.
  std::optional<Strings> command_in(const std::string& step) const {
    Strings parts = words(step, " ");
    for (std::string& part : parts) {
      const std::string name(trim(part, "${}"));
      if (!part.starts_with('$') || !is_variable_name(name)) continue;
      if (script_.is_untold(name)) return std::nullopt;
      if (const std::string value = lookup(script_.variables(), name);
          value.size() < kLongestSplit && value.find_first_of("\"'$`\\|&<>#") == std::string::npos)
        part = value;
    }
    return script_.words_of(join(parts, " "));
  }

  void start_command(const Strings& command, const std::string& step) {
    const bool stays = step.starts_with("exec ") || step.ends_with('&');
    has_ended_ = step.starts_with("exec ");
    if (servers_ == 0 || stays) chosen_ = now_;
    servers_ += stays ? 1 : 0;
    if ((servers_ > 0 && !stays) || !chosen_) return;
    Start& start = *chosen_;
    start.variables.clear();
    for (const auto& [name, value] : script_.variables())
      if (exported_.contains(name))
        start.variables[name] = value;
      else if (bears_on_launch(name))
        start.launch.unreached[name] = source_ + ", which does not export it";
    start.command = command;
    if (contains(step, "$@")) append(start.command, arguments_);
    skip_assignments(source_, start);
    if (is_lost_ && !start.command.empty() && !start.command[0].starts_with('/'))
      start.command.clear();
  }

  void follow_step(const std::string& step) {
    const auto parts = command_in(step);
    if (starts_with_any(step, {"export ", "unset ", "declare -x ", "typeset -x "}) ||
        (parts ? std::ranges::all_of(*parts, is_assignment) : is_assignment(step)))
      return assign(step, source_);
    if (!parts) {
      note_unfollowed(step);
      if (!step.starts_with("cd ") && !only_helps(words(step))) start_command({}, step);
      return;
    }
    const std::string& name = parts->at(0);
    const std::string path =
        tree_.tidy(path_join(now_.folder, parts->size() > 1 ? parts->at(1) : "."));
    if (name == "set")
      exports_all_ =
          (exports_all_ || RE2::PartialMatch(step, " -[a-z]*a|allexport")) && !contains(step, "+a");
    if (name == "cd")
      now_.folder = path;
    else if (one_of(name, {"source", "."}) &&
             tree_.is_file(parent_of(parent_of(path)) + "/pyvenv.cfg"))
      activate(path);
    else if (one_of(name, {"source", ".", "eval"}) || has(*parts, "activate"))
      note_unfollowed("source activate");
    else if (!only_helps(*parts))
      start_command(*parts, step);
  }

  static constexpr size_t kLongestSplit = 4096;

  const Tree& tree_;
  const std::string& source_;
  const Strings& arguments_;
  Start now_;
  VariableScript script_;
  std::set<std::string, std::less<>> exported_;
  std::optional<Start> chosen_;
  int servers_ = 0;
  bool exports_all_ = false;
  bool has_ended_ = false;
  bool is_lost_ = false;  // which program a name stands for can no longer be told
};

}  // namespace

void skip_assignments(const std::string& source, Start& start) {
  Strings& command = start.command;
  size_t used = 0;
  for (; used < command.size(); ++used) {
    const std::string name(before(command[used], "="));
    if (is_assignment(command[used])) {
      start.variables[name] = after(command[used], "=");
      if (bears_on_launch(name)) start.launch.files_of[name] = source;
    } else if (one_of(name, {"-i", "--ignore-environment"})) {
      start.variables = {{"PATH", "/usr/bin:/bin"}};
    } else if (name == "-u" && used + 1 < command.size()) {
      start.variables.erase(command[++used]);
    } else if (!name.starts_with('-') && name != "exec") {
      break;
    }
  }
  command.erase(command.begin(), command.begin() + static_cast<std::ptrdiff_t>(used));
}

void follow_script(const Tree& tree, const std::string& text, const std::string& source,
                   const Strings& arguments, Start& start) {
  constexpr size_t kLongestScript = size_t{64} << 10;
  if (text.size() > kLongestScript) {
    start.launch.obstacle =
        strf("{} is longer than the limit of {}", source, byte_size(kLongestScript));
    return start.command.clear();
  }
  start = ScriptFollower(tree, start, source, arguments).follow(text);
}

}  // namespace gpuwhy
