// What the file system of the machine that gpuwhy runs on says of a path.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace gpuwhy {

enum class FileKind : uint8_t { file, folder, link, other };

struct FileInfo {
  FileKind kind = FileKind::other;
  uint64_t size = 0;
  std::pair<uint64_t, uint64_t> id;  ///< equal for two names of one file
  uint32_t mode = 0;
  uint32_t group = 0;
};

/// Follows links. Windows has no mode or group, so there they are 0.
Result<FileInfo> file_info(const std::string& path);

/// In no order, and without `.` and `..`.
Result<Strings> names_in(const std::string& folder);

/// Fails with EINVAL if it is no link. On Windows a junction is one too, and its text is the
/// absolute path that it leads to.
Result<std::string> link_text(const std::string& path);

/// Whether this user could open it, without opening it.
Result<void> may_open(const std::string& path, bool for_writing);

/// The users besides root whom its owner or access list lets read and write it, by number.
std::vector<uint32_t> users_of(const std::string& path);

}  // namespace gpuwhy
