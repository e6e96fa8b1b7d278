// From a command to the program that does its work, running nothing.
#include "base/path.h"
#include "formats/systemd_unit.h"
#include "gather/launch/start.h"
#include "model/variable_lines.h"

namespace gpuwhy {
namespace {

constexpr size_t kLongestScript = size_t{256} << 10;

bool is_assignment(const std::string& word) {
  return contains(word, "=") && is_variable_name(before(word, "="));
}

void set_by(const std::string& source, const std::string& name, const std::string& value,
            Start& start) {
  start.variables[name] = value;
  if (bears_on_launch(name)) start.launch.files_of[name] = source;
}

/// Its own command line, or the start of a script's.
void skip_assignments(const std::string& source, Start& start) {
  Strings& command = start.command;
  size_t used = 0;
  for (; used < command.size(); ++used) {
    if (is_assignment(command[used]))
      set_by(source, std::string(before(command[used], "=")),
             std::string(after(command[used], "=")), start);
    else if (command[used] == "-u" && used + 1 < command.size())
      start.variables.erase(command[++used]);
    else if (!command[used].starts_with('-') && command[used] != "exec")
      break;
  }
  command.erase(command.begin(), command.begin() + static_cast<std::ptrdiff_t>(used));
}

class ScriptFollower {
 public:
  ScriptFollower(const Tree& tree, Start& start)
      : tree_(tree), start_(start), script_(start.variables) {}

  /// The command becomes the script's last.
  void follow(const std::string& text, const std::string& source, const Strings& arguments) {
    start_.command.clear();
    if (text.size() > kLongestScript) return;
    const std::string joined = replace_all(text, "\\\n", " ");
    const Strings lines = unconditional_lines(joined);
    const Strings all = words(joined, "\n");
    for (size_t i = 0; i + lines.size() < all.size(); ++i)
      note_unfollowed(before(all[i], "#"), source);
    for (const std::string& line : lines)
      for (const std::string& step :
           words(replace_all(line.starts_with('#') ? "" : line, "&&", ";"), ";"))
        follow_step(std::string(trim(step)), source, arguments);
    start_.variables = script_.variables();
    skip_assignments(source, start_);
    if (is_lost_ && !start_.command.empty() && !start_.command[0].starts_with('/'))
      start_.command.clear();
  }

 private:
  void note_unfollowed(std::string_view line, const std::string& source) {
    const Strings parts = words(line, " \t=;\"'/");
    is_lost_ |= has(parts, "activate") || has(parts, "PATH") || has(parts, "cd");
    if (std::ranges::any_of(parts, bears_on_launch) || has(parts, "source"))
      start_.launch.variables_unread = source + " sets them in a way that takes running it";
  }

  void assign(const std::string& line, const std::string& source) {
    for (const std::string& name : script_.follow(line))
      if (bears_on_launch(name)) start_.launch.files_of[name] = source;
    for (const std::string& name : words(line, " \t="))
      if (script_.is_untold(name)) note_unfollowed(name, source);
  }

  void activate(const std::string& path) {
    StringMap variables = script_.variables();
    variables["VIRTUAL_ENV"] = parent_of(parent_of(path));
    variables["PATH"] = parent_of(path) + ":" + variables["PATH"];
    script_ = VariableScript(std::move(variables));
    for (const std::string& line : unconditional_lines(tree_.text(path)))
      if (std::ranges::any_of(words(line, " \t="), bears_on_launch)) assign(line, path);
  }

  void follow_step(const std::string& step, const std::string& source, const Strings& arguments) {
    const auto parts = script_.words_of(step);
    if (starts_with_any(step, {"export ", "unset "}) ||
        (parts && std::ranges::all_of(*parts, is_assignment)))
      return assign(step, source);
    if (!parts) {
      if (is_assignment(step)) assign(step, source);
      start_.command.clear();
      // Scripts go to their own folder so.
      if (step.starts_with("cd ") && contains(step, "dirname") && source.starts_with('/'))
        start_.folder = parent_of(source);
      else
        note_unfollowed(step, source);
      return;
    }
    const std::string& name = parts->at(0);
    const std::string path =
        tree_.tidy(path_join(start_.folder, parts->size() > 1 ? parts->at(1) : "."));
    if (name == "cd") {
      start_.folder = path;
    } else if (one_of(name, {"source", "."}) &&
               tree_.is_file(parent_of(parent_of(path)) + "/pyvenv.cfg")) {
      activate(path);
    } else if (one_of(name, {"source", "."}) || has(*parts, "activate")) {
      note_unfollowed("source activate", source);
    } else if (!one_of(name, {"set", "echo", "wait", "sleep", "read", "deactivate"})) {
      start_.command = *parts;
      if (contains(step, "$@")) append(start_.command, arguments);
    }
  }

  const Tree& tree_;
  Start& start_;
  VariableScript script_;
  bool is_lost_ = false;  // which program a name stands for can no longer be told
};

void follow_shell(const Tree& tree, Start& start) {
  Strings rest(start.command.begin() + 1, start.command.end());
  bool is_text = false;
  for (; !rest.empty() && rest[0].starts_with('-'); rest.erase(rest.begin())) {
    is_text |= matches("-[!-]*", rest[0]) && contains(rest[0], "c");
    if (rest[0] == "--login" ||
        (matches("-[!-]*", rest[0]) && rest[0].find_first_of("li") != std::string::npos))
      start.launch.variables_unread = "its shell reads a profile first";
  }
  if (rest.empty()) return start.command.clear();
  const std::string path = tree.tidy(path_join(start.folder, rest[0]));
  ScriptFollower(tree, start)
      .follow(is_text ? rest[0] : tree.text(path), is_text ? "its command" : path,
              {rest.begin() + 1, rest.end()});
}

/// The words of its #! line; none for a binary.
Strings interpreter_of(const Tree& tree, const std::string& path) {
  constexpr uint64_t kLongestLine = 256;
  const std::string head =
      tree.open(path)
          .and_then([&](const auto& file) {
            return file->read(0, std::min(file->size(), kLongestLine), "its first line");
          })
          .value_or("");
  return head.starts_with("#!") ? words(before(head.substr(2), "\n")) : Strings();
}

/// False once the command is the program itself.
bool unwrap(const Tree& tree, Start& start) {
  Strings& command = start.command;
  const std::string name = base_name(command[0]);
  const auto from = [&](auto first) { command.erase(command.begin(), first); };
  if (name == "env") {
    from(command.begin() + 1);
    skip_assignments("its command", start);
  } else if (one_of(name, {"nice", "ionice", "taskset", "numactl", "nohup", "stdbuf", "setsid",
                           "chrt", "tini", "dumb-init"})) {
    from(std::find_if(command.begin() + 1, command.end(), [&](const std::string& word) {
      return !program_on_path(tree, word, start.variables, start.folder).empty();
    }));
  } else if (one_of(name, {"sh", "bash", "dash", "zsh"})) {
    follow_shell(tree, start);
  } else if (name == "uv" && command.size() > 2 && command[1] == "run" &&
             !command[2].starts_with('-')) {
    start.variables["PATH"].insert(0, start.folder + "/.venv/bin:");
    from(command.begin() + 2);
    if (command[0].ends_with(".py"))
      command.insert(command.begin(), start.folder + "/.venv/bin/python");
  } else {
    const Strings interpreter = interpreter_of(tree, command[0]);
    command.insert(command.begin(), interpreter.begin(), interpreter.end());
    return !interpreter.empty();
  }
  return true;
}

}  // namespace

void follow_command(const Tree& tree, Start& start) {
  constexpr int kMostWrappers = 12;
  for (int i = 0; i < kMostWrappers && !start.command.empty(); ++i) {
    const std::string program =
        program_on_path(tree, start.command[0], start.variables, start.folder);
    if (program.empty()) {
      start.notes.push_back(strf("what it starts, {}, does not exist, or this user may not see it",
                                 start.command[0]));
      break;
    }
    start.command[0] = program;
    if (!unwrap(tree, start)) return;
  }
  start.command.clear();
}

}  // namespace gpuwhy
