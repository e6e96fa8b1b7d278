// A read-only view of a file system. Paths are absolute within it, and links cannot leave it.
#pragma once

#include <memory>

#include "base/bytes.h"
#include "base/file_system.h"
#include "base/text.h"

namespace gpuwhy {

inline constexpr size_t kLargestText = size_t{64} << 20;
inline constexpr int kMostLinks = 40;  // in one path, as in Linux

/// What is there and could not be read, as opposed to what is not there.
struct Unread {
  std::string path;
  Error error;
};
using UnreadList = std::vector<Unread>;

class Tree {
 public:
  virtual ~Tree() = default;

  /// True for the machine that gpuwhy runs on, where this process's own rights and variables apply.
  virtual bool is_live() const = 0;

  /// These follow links.
  virtual Result<FileInfo> stat(const std::string& path) const = 0;
  virtual Result<std::unique_ptr<ByteSource>> open(const std::string& path) const = 0;
  virtual Result<std::string> read(const std::string& path) const = 0;
  /// In natural order.
  virtual Result<Strings> list(const std::string& path) const = 0;
  virtual Result<std::string> real_path(const std::string& path) const = 0;

  /// Whether this user may open a device node for reading and writing. It is not opened: that would
  /// wake the GPU.
  virtual Result<void> may_use(const std::string& path) const = 0;

  /// The users besides root whom a file's owner or access list lets read and write it. A desktop
  /// gives the GPU to whoever is logged in by such a list.
  virtual std::vector<uint32_t> users_let_in(const std::string& /*path*/) const { return {}; }

  /// The text of a link, whether or not it leads anywhere.
  virtual Result<std::string> read_link(const std::string& path) const = 0;

  bool exists(const std::string& path) const { return stat(path).has_value(); }
  bool is_file(const std::string& path) const;
  bool is_folder(const std::string& path) const;

  /// The trimmed contents of a small file; empty if there is none, or it cannot be read. A caller
  /// to whom empty means more than "unknown" passes `unread`, which tells the two apart.
  std::string text(const std::string& path, UnreadList* unread = nullptr) const;

  /// The existing paths under `folder` that match a pattern such as "lib*/python3.*". Only the
  /// pattern has wildcards, and as in a shell they do not match a leading dot. A search
  /// through more than 32 MiB of paths finds nothing.
  Strings glob(const std::string& folder, std::string_view pattern) const;

  /// Regular files below `folder`, to a bounded depth. Links to folders are not followed. What
  /// could not be entered, or lies deeper, is added to `unread`.
  Strings walk(const std::string& folder, int depth, UnreadList& unread) const;

  /// The same file without `.` and `..` in its path, keeping links where that is possible.
  std::string tidy(const std::string& path) const;
};

/// A folder of this machine as the root of a tree; "/" gives the live machine. On Windows
/// that has only paths with a drive or a share, so a Linux path names nothing in it.
std::unique_ptr<Tree> open_folder_tree(const std::string& root);

}  // namespace gpuwhy
