#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <tuple>

#include "base/file.h"

namespace gpuwhy {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

std::atomic<pid_t> running_group = 0;
std::atomic<const std::string*> last_words = nullptr;

extern "C" void end_child_and_self(int signal) {
  if (const pid_t group = running_group.load(); group > 0) ::kill(-group, SIGKILL);
  if (const std::string* line = last_words.load())
    std::ignore = ::write(STDERR_FILENO, line->data(), line->size());
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
    if (std::signal(signal, end_child_and_self) == SIG_IGN) (void)std::signal(signal, SIG_IGN);
}

struct Stream {
  Descriptor read_end;
  Descriptor write_end;
  std::string text;

  Result<void> open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(errno);
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
    ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return {};
  }

  /// Takes what is waiting, up to a bound, so that a flood cannot hold off the time limit.
  void drain() {
    constexpr size_t kKept = size_t{1} << 20;
    std::array<char, 65536> block;
    for (int round = 0; round < 32 && read_end.get() >= 0; ++round) {
      const ssize_t got = ::read(read_end.get(), block.data(), block.size());
      if (got == 0) read_end = Descriptor();
      if (got <= 0) break;
      text.append(block.data(), static_cast<size_t>(got));
    }
    if (text.size() > kKept) text.erase(0, text.size() - kKept);
  }
};

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Under qemu-user, posix_spawn succeeds for a missing program, and the child exits with 127.
bool is_missing(const std::string& program, const StringMap& own_variables) {
  const auto is_absent = [](const std::string& path) {
    return ::access(path.c_str(), F_OK) != 0 && errno == ENOENT;
  };
  if (contains(program, "/")) return is_absent(program);
  const std::string folders = lookup(own_variables, "PATH");
  return !folders.empty() && std::ranges::all_of(split(folders, ':'), [&](std::string_view folder) {
    return is_absent(strf("{}/{}", folder.empty() ? "." : folder, program));
  });
}

Result<pid_t> spawn(const Command& command, int out, int err) {
  StringMap own_variables = process_variables();
  if (is_missing(command.arguments.front(), own_variables)) return fail_errno(ENOENT);
  StringMap variables = command.variables;
  variables.merge(own_variables);
  Strings assignments;
  for (const auto& [name, value] : variables) assignments.push_back(strf("{}={}", name, value));
  Strings arguments = command.arguments;

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, arguments.front().c_str(), &actions, &attributes,
                                   pointers_to(arguments).data(), pointers_to(assignments).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_errno(error);
  return child;
}

/// True once the child has ended. It is left unreaped, so that its group id stays ours to signal.
bool has_ended(pid_t child) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid == child;
}

}  // namespace

Result<Outcome> run_command(const Command& command) {
  if (command.arguments.empty()) return fail("no command was given");
  Stream out;
  Stream err;
  GPUWHY_CHECK(out.open());
  GPUWHY_CHECK(err.open());
  catch_interruptions();
  GPUWHY_TRY(child, command.show_output ? spawn(command, STDERR_FILENO, STDERR_FILENO)
                                        : spawn(command, out.write_end.get(), err.write_end.get()));
  running_group = child;
  out.write_end = Descriptor();
  err.write_end = Descriptor();

  Outcome outcome;
  const Clock::time_point start = Clock::now();
  while (!has_ended(child) && !outcome.timed_out) {
    std::array<pollfd, 2> waiting{
        {{out.read_end.get(), POLLIN, 0}, {err.read_end.get(), POLLIN, 0}}};
    ::poll(waiting.data(), waiting.size(), 10);
    out.drain();
    err.drain();
    outcome.timed_out = command.time_limit && Clock::now() - start > *command.time_limit;
  }
  ::kill(-child, SIGKILL);
  // A process that is stuck inside a GPU driver cannot be killed, so the wait is bounded too.
  for (int tries = 0; tries < 200 && !has_ended(child); ++tries)
    std::this_thread::sleep_for(milliseconds(5));
  running_group = 0;
  int status = 0;
  ::waitpid(child, &status, WNOHANG);
  out.drain();
  err.drain();
  if (WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
  if (WIFEXITED(status)) outcome.status = WEXITSTATUS(status);
  outcome.out = std::move(out.text);
  outcome.err = std::move(err.text);
  return outcome;
}

LastWords::LastWords(std::string line)
    : line_("\n" + std::move(line) + "\n"), earlier_(last_words.exchange(&line_)) {
  catch_interruptions();
}

LastWords::~LastWords() { last_words = earlier_; }

Error become(Strings arguments, const StringMap& variables) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  ::execvp(arguments.at(0).c_str(), pointers_to(arguments).data());
  return fail_errno(errno).value();
}

StringMap process_variables() {
  StringMap variables;
  for (char** entry = environ; entry && *entry; ++entry)
    variables.emplace(before(*entry, "="), after(*entry, "="));
  return variables;
}

}  // namespace gpuwhy
