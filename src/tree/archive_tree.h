// The files that unpacking archives on top of each other would give. Nothing is unpacked to disk,
// so no path or link in an archive can lead outside it.
#pragma once

#include <set>

#include "base/progress.h"
#include "formats/tar.h"
#include "tree/members.h"
#include "tree/tree.h"

namespace gpuwhy {

class ArchiveTree final : public Tree {
 public:
  /// `packed_bytes` is the size of all that will be added, which sets how far it may expand.
  ArchiveTree(ReadAhead forecast, uint64_t packed_bytes);

  /// An archive whose members will be read from start to end, as layers are.
  Result<void> add_archive(SharedSource packed, Progress& progress);
  /// Applies whiteouts. `can_seek` is false if `packed` itself lies in compressed data.
  Result<void> add_layer(SharedSource packed, bool can_seek, Progress& progress);
  /// `place` gives each member's path in the tree.
  Result<void> add_zip(const SharedSource& zip,
                       const std::function<std::string(const std::string&)>& place);

  /// Fails if some member could not be read since.
  Result<void> fault() const { return members_->fault(); }

  /// Unpacks all zip members side by side, so that readers need not wait for each in turn.
  void prepare();
  /// Tests the checksums of the zip members that no reader has unpacked.
  Result<void> verify();

  bool is_live() const override { return false; }
  Result<FileInfo> stat(const std::string& path) const override;
  Result<std::unique_ptr<ByteSource>> open(const std::string& path) const override;
  Result<std::string> read(const std::string& path) const override;
  Result<Strings> list(const std::string& path) const override;
  Result<std::string> real_path(const std::string& path) const override;
  Result<void> may_use(const std::string& path) const override;
  Result<std::string> read_link(const std::string& path) const override;

 private:
  struct Node {
    FileKind kind = FileKind::folder;
    uint16_t mode = 0755;
    uint16_t layer = 0;  // the last that wrote it, or wrote in it
    uint32_t index = 0;  // into the members, folders or links
  };
  using Folder = std::map<std::string, Node, std::less<>>;
  struct Place {
    Node node;
    std::string path;
  };
  /// Gives the entry of a folder, or null.
  using Step = std::function<const Node*(uint32_t folder, const std::string& name)>;

  Result<Place> resolve(const std::string& path, const Step& step) const;
  Result<Place> resolve(const std::string& path) const;
  /// The entry itself, even if it is a link.
  Result<Node> entry_at(const std::string& path) const;

  // In archive_tree_add.cpp.
  Result<void> add_tar(SharedSource packed, bool is_layer, bool can_seek, Progress& progress);
  Result<void> add_entry(const TarEntry& entry, Members::Stream& stream);
  Result<uint32_t> make_folders(const std::string& path);
  Node new_folder();
  void white_out(uint32_t folder, const std::string& marker);

  std::shared_ptr<Members> members_;
  std::deque<Folder> folders_{1};
  Strings links_;
  std::vector<std::pair<uint32_t, std::string>> zipped_;
  uint16_t layer_ = 0;
  std::set<uint32_t> cleared_;  // folders that hold nothing of lower layers
  uint64_t entries_ = 0;
  uint64_t name_bytes_ = 0;
  uint64_t room_;  // for unpacked bytes
};

}  // namespace gpuwhy
