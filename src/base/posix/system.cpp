#include "base/system.h"

#include <malloc.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>

namespace gpuwhy {

Strings start_program(int argc, char** argv) {
  // A limit on file size is then an error from write(). Children would inherit SIG_IGN.
  (void)std::signal(SIGXFSZ, [](int) {});
#ifdef __GLIBC__
  // Otherwise each thread's heap grows by a system call for every few pages.
  constexpr int kHeapStep = 4 << 20;
  ::mallopt(M_TOP_PAD, kHeapStep);
  ::mallopt(M_MMAP_THRESHOLD, kHeapStep / 2);
#endif
  return {argv + (argc > 0 ? 1 : 0), argv + argc};
}

bool is_terminal(int fd) { return ::isatty(fd) != 0; }

bool takes_escapes(int fd) { return is_terminal(fd); }

std::string working_folder() {
  std::array<char, PATH_MAX> path;
  return ::getcwd(path.data(), path.size()) ? path.data() : "/";
}

std::string typed_path(std::string_view typed) { return std::string(typed); }

std::string own_cpu() {
  utsname names{};
  ::uname(&names);
  return names.machine;
}

int own_pid() { return ::getpid(); }

std::optional<uint32_t> own_user() { return ::geteuid(); }

std::string signal_name(int signal) { return ::strsignal(signal); }

bool occurs_in(std::string_view block, std::string_view needle) {
  return ::memmem(block.data(), block.size(), needle.data(), needle.size()) != nullptr;
}

}  // namespace gpuwhy
