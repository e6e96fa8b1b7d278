// Child processes, started with no shell between. On Windows every attempt to start one fails.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/text.h"

namespace gpuwhy {

struct Command {
  Strings arguments;    ///< the first is looked up on PATH unless it holds a slash
  StringMap variables;  ///< added to this process's environment
  std::optional<std::chrono::milliseconds> time_limit;
  bool show_output = false;  ///< send both streams to our stderr instead of collecting them
};

struct Outcome {
  int status = 0;  ///< the exit status, if it exited
  int signal = 0;  ///< the signal that ended it, or 0
  bool timed_out = false;
  std::string out;  ///< the last MiB of each stream
  std::string err;

  bool succeeded() const { return status == 0 && signal == 0 && !timed_out; }
};

/// Runs a command in its own process group, which is killed when the command ends, when its time
/// is up, and when this process is interrupted. Fails only if the command cannot be started.
Result<Outcome> run_command(const Command& command);

/// While it lives, an interruption writes this line on stderr before it ends the process.
class LastWords {
 public:
  explicit LastWords(std::string line);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

 private:
  const std::string line_;
  const std::string* earlier_;
};

/// Becomes the command, with these variables added, so that its status, signals and terminal are
/// its own. Returns only if it cannot be started.
Error become(Strings arguments, const StringMap& variables);

/// This process's environment. On Windows the names are in upper case, and the values as they are.
StringMap process_variables();

}  // namespace gpuwhy
