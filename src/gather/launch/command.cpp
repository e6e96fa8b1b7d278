// From a command to the program that does its work, running nothing.
#include "base/path.h"

#include "gather/launch/script.h"

namespace gpuwhy {
namespace {

void follow_shell(const Tree& tree, Start& start) {
  Strings rest(start.command.begin() + 1, start.command.end());
  bool is_text = false;
  for (; !rest.empty() && rest[0].starts_with('-'); rest.erase(rest.begin())) {
    is_text |= matches("-[!-]*", rest[0]) && contains(rest[0], "c");
    if (rest[0] == "--login" ||
        (matches("-[!-]*", rest[0]) && rest[0].find_first_of("li") != std::string::npos))
      start.launch.variables_unread = "its shell reads a profile first";
    if (matches("-[!-]*", rest[0] + " ") && rest[0].ends_with('o') && rest.size() > 1)
      rest.erase(rest.begin());
  }
  if (rest.empty()) return start.command.clear();
  const std::string path = tree.tidy(path_join(start.folder, rest[0]));
  follow_script(tree, is_text ? rest[0] : tree.text(path), is_text ? "its command" : path,
                {rest.begin() + 1, rest.end()}, start);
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
  for (int i = 0; !start.command.empty(); ++i) {
    if (i == kMostWrappers) {
      start.launch.obstacle =
          strf("it starts through more than the limit of {} programs", kMostWrappers);
      break;
    }
    const std::string program =
        program_on_path(tree, start.command[0], start.variables, start.folder);
    if (program.empty()) {
      // A word that is no path may be a secret, or an assignment, that stands in the wrong place.
      const bool is_path = start.command[0].starts_with('/') && !contains(start.command[0], "=");
      start.launch.obstacle = strf("{} does not exist, or this user may not see it",
                                   is_path ? start.command[0] : "its program");
      break;
    }
    start.command[0] = program;
    if (!unwrap(tree, start)) return;
  }
  start.command.clear();
  if (start.launch.obstacle.empty())
    start.launch.obstacle = "which program it starts cannot be told without running it";
}

}  // namespace gpuwhy
