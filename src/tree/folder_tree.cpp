#include <dirent.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/file.h"
#include "base/path.h"
#include "tree/tree.h"

namespace gpuwhy {
namespace {

Result<std::string> link_text(const std::string& path) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
  if (size < 0) return fail_errno(errno);
  return std::string(text.data(), static_cast<size_t>(size));
}

class FolderTree final : public Tree {
 public:
  explicit FolderTree(const std::string& root) : root_(root == "/" ? "" : root) {}

  bool is_live() const override { return root_.empty(); }

  Result<FileInfo> stat(const std::string& path) const override {
    GPUWHY_TRY(outer, locate(path));
    struct stat info{};
    if (::stat(outer.c_str(), &info) != 0) return fail_errno(errno);
    const FileKind kind = S_ISREG(info.st_mode)   ? FileKind::file
                          : S_ISDIR(info.st_mode) ? FileKind::folder
                                                  : FileKind::other;
    return FileInfo{kind,
                    static_cast<uint64_t>(info.st_size),
                    {info.st_dev, info.st_ino},
                    info.st_mode & 07777,
                    info.st_gid};
  }

  Result<std::unique_ptr<ByteSource>> open(const std::string& path) const override {
    return locate(path).and_then(open_file);
  }

  Result<std::string> read(const std::string& path) const override {
    GPUWHY_TRY(outer, locate(path));
    return read_file(outer, kLargestText);
  }

  Result<Strings> list(const std::string& path) const override {
    GPUWHY_TRY(outer, locate(path));
    DIR* folder = ::opendir(outer.c_str());
    if (!folder) return fail_errno(errno);
    Strings names;
    while (const dirent* entry = ::readdir(folder))
      if (!one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
    ::closedir(folder);
    std::ranges::sort(names, natural_less);
    return names;
  }

  Result<void> may_use(const std::string& path) const override {
    GPUWHY_TRY(outer, locate(path));
    // In a capture a plain file stands for the node, and may well have been made read-only.
    if (::access(outer.c_str(), is_file(path) ? R_OK : R_OK | W_OK) != 0) return fail_errno(errno);
    return {};
  }

  std::vector<uint32_t> users_let_in(const std::string& path) const override {
    struct Entry {
      uint16_t tag;
      uint16_t rights;
      uint32_t id;
    };
    constexpr uint16_t kNamedUser = 2;
    constexpr uint16_t kReadWrite = 6;
    std::vector<uint32_t> users;
    struct stat info{};
    if (!is_live() || ::stat(path.c_str(), &info) != 0) return users;
    if (info.st_uid != 0) users.push_back(info.st_uid);
    std::string list(4096, '\0');
    list.resize(static_cast<size_t>(std::max<ssize_t>(
        0, ::getxattr(path.c_str(), "system.posix_acl_access", list.data(), list.size()))));
    for (size_t at = sizeof(uint32_t); const auto entry = peek<Entry>(list, at);
         at += sizeof(Entry))
      if (entry->tag == kNamedUser && (entry->rights & kReadWrite) == kReadWrite)
        users.push_back(entry->id);
    return users;
  }

  Result<std::string> read_link(const std::string& path) const override {
    GPUWHY_TRY(folder, locate(parent_of(path)));
    return link_text(path_join(folder, base_name(path)));
  }

  /// Follows links one step at a time, so that absolute targets and `..` stay within the root.
  Result<std::string> real_path(const std::string& path) const override {
    if (contains(path, std::string_view("\0", 1))) return fail_errno(ENOENT);
    Strings pending = words(path, "/");
    std::ranges::reverse(pending);
    std::string resolved = "/";
    for (int links = 0; !pending.empty();) {
      const std::string part = std::move(pending.back());
      pending.pop_back();
      if (part == "..") resolved = parent_of(resolved);
      if (part == ".." || part == ".") continue;
      const std::string next = path_join(resolved, part);
      const auto target = link_text(root_ + next);
      if (!target && target.error().number != EINVAL) return Failure(target.error());
      if (!target) {
        resolved = next;
        continue;
      }
      if (++links > kMostLinks) return fail_errno(ELOOP);
      if (target->starts_with('/')) resolved.resize(1);
      const Strings parts = words(*target, "/");
      pending.insert(pending.end(), parts.rbegin(), parts.rend());
    }
    return resolved;
  }

 private:
  /// The path on this machine.
  Result<std::string> locate(const std::string& path) const {
    if (is_live()) return path;
    GPUWHY_TRY(inner, real_path(path));
    return root_ + inner;
  }

  std::string root_;
};

}  // namespace

std::unique_ptr<Tree> open_folder_tree(const std::string& root) {
  return std::make_unique<FolderTree>(root);
}

}  // namespace gpuwhy
