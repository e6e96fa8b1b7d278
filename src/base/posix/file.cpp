#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/raw_file.h"

namespace gpuwhy {
namespace {

/// Puts off an interruption until a draft has been renamed or removed.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Result<RegularFile> open_regular(const std::string& path, Reading reading) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0) return fail_errno(errno);
  if (S_ISDIR(info.st_mode)) return fail_errno(EISDIR);
  if (!S_ISREG(info.st_mode)) return fail("not a regular file");
  Descriptor fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (fd.get() < 0) return fail_errno(errno);
  if (reading == Reading::scattered) ::posix_fadvise(fd.get(), 0, 0, POSIX_FADV_RANDOM);
  return RegularFile{std::move(fd), static_cast<uint64_t>(info.st_size)};
}

Result<Descriptor> open_stream(const std::string& path) {
  Descriptor fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (fd.get() < 0) return fail_errno(errno);
  return fd;
}

Result<size_t> read_some(int fd, std::span<std::byte> out, std::optional<uint64_t> at) {
  while (true) {
    const ssize_t got = at ? ::pread(fd, out.data(), out.size(), static_cast<off_t>(*at))
                           : ::read(fd, out.data(), out.size());
    if (got >= 0) return static_cast<size_t>(got);
    if (errno != EINTR) return fail_errno(errno);
  }
}

bool is_uncached(int fd, uint64_t at) {
  char byte = 0;
  const iovec place{&byte, 1};
  return ::preadv2(fd, &place, 1, static_cast<off_t>(at), RWF_NOWAIT) < 0;
}

void start_reading(int fd, uint64_t at, uint64_t count) {
  // Linux cuts a request short at the device's read-ahead size, of which this is the least usual.
  constexpr uint64_t kAtOnce = 128 << 10;
  for (uint64_t done = 0; done < count; done += kAtOnce)
    ::posix_fadvise(fd, static_cast<off_t>(at + done),
                    static_cast<off_t>(std::min(kAtOnce, count - done)), POSIX_FADV_WILLNEED);
}

Result<void> write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t put = ::write(fd, data.data(), data.size());
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) return fail_errno(errno);
    data.remove_prefix(static_cast<size_t>(put));
  }
  return {};
}

Result<void> replace_file(const std::string& path, std::string_view data) {
  struct stat info{};
  const bool exists = ::lstat(path.c_str(), &info) == 0;
  if (exists && !S_ISREG(info.st_mode)) {
    // Renaming would replace the link, pipe or device (/dev/stdout) itself.
    const Descriptor fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (fd.get() < 0) return fail_errno(errno);
    return write_all(fd.get(), data);
  }
  const SignalsHeld held;
  const std::string draft = strf("{}.{}.tmp", path, ::getpid());
  const mode_t mode = exists ? info.st_mode & 0777 : 0666;
  const Descriptor fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (fd.get() < 0) return fail_errno(errno);
  Result<void> written = write_all(fd.get(), data);
  if (written && ::rename(draft.c_str(), path.c_str()) != 0) written = fail_errno(errno);
  if (!written) ::unlink(draft.c_str());
  return written;
}

}  // namespace gpuwhy
