#include "base/file_system.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/bytes.h"

namespace gpuwhy {

Result<FileInfo> file_info(const std::string& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0) return fail_errno(errno);
  const FileKind kind = S_ISREG(info.st_mode)   ? FileKind::file
                        : S_ISDIR(info.st_mode) ? FileKind::folder
                                                : FileKind::other;
  return FileInfo{kind,
                  static_cast<uint64_t>(info.st_size),
                  {info.st_dev, info.st_ino},
                  info.st_mode & 07777,
                  info.st_gid};
}

Result<Strings> names_in(const std::string& folder) {
  DIR* listing = ::opendir(folder.c_str());
  if (!listing) return fail_errno(errno);
  Strings names;
  while (const dirent* entry = ::readdir(listing))
    if (!one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
  ::closedir(listing);
  return names;
}

Result<std::string> link_text(const std::string& path) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
  if (size < 0) return fail_errno(errno);
  return std::string(text.data(), static_cast<size_t>(size));
}

Result<void> may_open(const std::string& path, bool for_writing) {
  if (::access(path.c_str(), for_writing ? R_OK | W_OK : R_OK) != 0) return fail_errno(errno);
  return {};
}

std::vector<uint32_t> users_of(const std::string& path) {
  struct Entry {
    uint16_t tag;
    uint16_t rights;
    uint32_t id;
  };
  constexpr uint16_t kNamedUser = 2;
  constexpr uint16_t kReadWrite = 6;
  std::vector<uint32_t> users;
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0) return users;
  if (info.st_uid != 0) users.push_back(info.st_uid);
  std::string list(4096, '\0');
  list.resize(static_cast<size_t>(std::max<ssize_t>(
      0, ::getxattr(path.c_str(), "system.posix_acl_access", list.data(), list.size()))));
  for (size_t at = sizeof(uint32_t); const auto entry = peek<Entry>(list, at); at += sizeof(Entry))
    if (entry->tag == kNamedUser && (entry->rights & kReadWrite) == kReadWrite)
      users.push_back(entry->id);
  return users;
}

}  // namespace gpuwhy
