#include <cerrno>

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "tree/tree.h"

namespace gpuwhy {
namespace {

class FolderTree final : public Tree {
 public:
  explicit FolderTree(const std::string& root) : root_(root == "/" ? "" : root) {}

  bool is_live() const override { return root_.empty(); }

  Result<FileInfo> stat(const std::string& path) const override {
    return locate(path).and_then(file_info);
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
    GPUWHY_TRY(names, names_in(outer));
    std::ranges::sort(names, natural_less);
    return std::move(names);
  }

  Result<void> may_use(const std::string& path) const override {
    GPUWHY_TRY(outer, locate(path));
    // In a capture a plain file stands for the node, and may well have been made read-only.
    return may_open(outer, !is_file(path));
  }

  std::vector<uint32_t> users_let_in(const std::string& path) const override {
    return is_live() ? users_of(path) : std::vector<uint32_t>();
  }

  Result<std::string> read_link(const std::string& path) const override {
    GPUWHY_TRY(folder, locate(parent_of(path)));
    return link_text(path_join(folder, base_name(path)));
  }

  /// Follows links one step at a time, so that absolute targets and `..` stay within the root.
  Result<std::string> real_path(const std::string& path) const override {
    if (contains(path, std::string_view("\0", 1)) || is_foreign(path)) return fail_errno(ENOENT);
    Strings pending;
    std::string resolved = "/";
    const auto follow = [&](std::string_view more) {
      const std::string_view root = kOnWindows && is_live() ? root_of(more) : "";
      if (!root.empty() || more.starts_with('/')) resolved = root.empty() ? "/" : root;
      const Strings parts = words(more.substr(root.size()), "/");
      pending.insert(pending.end(), parts.rbegin(), parts.rend());
    };
    follow(path);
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
      if (is_foreign(*target)) return fail_errno(ENOENT);
      follow(*target);
    }
    return resolved;
  }

 private:
  /// Windows would take a Linux path to be on the current drive, and would let a backslash or a
  /// drive lead out of the root.
  bool is_foreign(const std::string& path) const {
    if (!kOnWindows) return false;
    return is_live() ? root_of(path) == "/" : path.find_first_of("\\:") != std::string::npos;
  }

  /// The path on this machine.
  Result<std::string> locate(const std::string& path) const {
    if (is_foreign(path)) return fail_errno(ENOENT);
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
