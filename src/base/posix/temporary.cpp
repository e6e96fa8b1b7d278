#include "base/temporary.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace gpuwhy {
namespace {

/// /tmp is often memory, and a library or a download can be gigabytes.
std::string scratch_folder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen && *chosen) return chosen;
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

Failure no_scratch(const std::string& folder, int number) {
  return fail("cannot write in {}: {}{}", folder, fail_errno(number).value().message,
              folder == scratch_folder() ? "; set TMPDIR to another folder" : "");
}

[[noreturn]] void remove_when_closed(int lifeline, const std::string& path) {
  ::setsid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) (void)std::signal(signal, SIG_IGN);
  // Whoever reads our parent's output must not be kept waiting for us.
  constexpr int kMostDescriptors = 1024;
  for (int fd = 0; fd < kMostDescriptors; ++fd)
    if (fd != lifeline) ::close(fd);
  for (char byte = 0; ::read(lifeline, &byte, 1) < 0 && errno == EINTR;) continue;
  const auto remove = [](const char* name, const struct stat*, int, FTW*) {
    (void)::remove(name);
    return 0;
  };
  // A tool that outlived our parent may still be adding files.
  for (int round = 0; round < 100 && ::access(path.c_str(), F_OK) == 0; ++round)
    ::nftw(path.c_str(), remove, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
  ::_exit(0);
}

}  // namespace

Result<Descriptor> temporary_file() {
  Descriptor file(::open(scratch_folder().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (file.get() >= 0) return file;
  // Some network file systems have no nameless files.
  std::string path = scratch_folder() + "/gpuwhy-XXXXXX";
  file = Descriptor(::mkostemp(path.data(), O_CLOEXEC));
  if (file.get() < 0) return no_scratch(scratch_folder(), errno);
  ::unlink(path.c_str());
  return file;
}

Result<std::unique_ptr<TemporaryFolder>> TemporaryFolder::make(std::string parent) {
  if (parent.empty()) parent = scratch_folder();
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(errno);
  const Descriptor watched(ends[0]);
  std::unique_ptr<TemporaryFolder> folder(new TemporaryFolder);
  folder->lifeline_ = Descriptor(ends[1]);
  folder->path_ = parent + "/gpuwhy-XXXXXX";
  if (!::mkdtemp(folder->path_.data())) return no_scratch(parent, errno);
  folder->janitor_ = ::fork();
  if (folder->janitor_ == 0) remove_when_closed(watched.get(), folder->path_);
  if (folder->janitor_ > 0) return folder;
  const int number = errno;
  ::rmdir(folder->path_.c_str());
  return fail_errno(number);
}

TemporaryFolder::~TemporaryFolder() {
  lifeline_ = Descriptor();
  if (janitor_ > 0) ::waitpid(janitor_, nullptr, 0);
}

}  // namespace gpuwhy
