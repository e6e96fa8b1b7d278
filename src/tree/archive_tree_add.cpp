// Adding archives. Layers follow the OCI image specification's layer.md.
#include "base/parallel.h"
#include "base/path.h"
#include "formats/zip.h"
#include "tree/archive_tree.h"

namespace gpuwhy {
namespace {

// The largest real images have about a tenth of the members, and expand about threefold.
constexpr uint64_t kMostEntries = 4'000'000;
constexpr uint64_t kMostNameBytes = uint64_t{256} << 20;
constexpr uint64_t kFreeRoom = uint64_t{4} << 30;
constexpr uint64_t kMostExpansion = 200;
constexpr size_t kLongestPath = 4096;  // as in Linux

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

}  // namespace

ArchiveTree::ArchiveTree(ReadAhead forecast, uint64_t packed_bytes)
    : members_(std::make_shared<Members>(forecast)),
      room_(kFreeRoom + kMostExpansion * packed_bytes) {}

ArchiveTree::Node ArchiveTree::new_folder() {
  folders_.emplace_back();
  return {.layer = layer_, .index = static_cast<uint32_t>(folders_.size() - 1)};
}

Result<uint32_t> ArchiveTree::make_folders(const std::string& path) {
  GPUWHY_TRY(place, resolve(path, [&](uint32_t folder, const std::string& name) {
               const auto [slot, added] = folders_[folder].try_emplace(name);
               if (added) slot->second = new_folder();
               if (added) name_bytes_ += name.size();
               if (slot->second.kind == FileKind::folder) slot->second.layer = layer_;
               return &slot->second;
             }));
  if (place.node.kind != FileKind::folder) return fail("{} is not a folder", place.path);
  return place.node.index;
}

/// A marker hides what lower layers put there, wherever in its own layer it comes.
void ArchiveTree::white_out(uint32_t folder, const std::string& marker) {
  std::vector<uint32_t> pending;
  const auto hides = [&](const Folder::value_type& entry) {
    const Node& node = entry.second;
    if (node.layer == layer_ && node.kind == FileKind::folder) pending.push_back(node.index);
    return node.layer != layer_;
  };
  if (marker == kOpaque)
    pending.push_back(folder);
  else if (const auto named = folders_[folder].find(marker.substr(kWhiteout.size()));
           named != folders_[folder].end() && hides(*named))
    folders_[folder].erase(named);
  while (!pending.empty()) {
    const uint32_t next = pending.back();
    pending.pop_back();
    if (cleared_.insert(next).second) std::erase_if(folders_[next], hides);
  }
}

Result<void> ArchiveTree::add_entry(const TarEntry& entry, Members::Stream& stream) {
  using enum TarEntry::Kind;
  if (++entries_ + folders_.size() > kMostEntries)
    return fail("more than the limit of {} members", kMostEntries);
  if (entry.path.size() > kLongestPath || entry.link.size() > kLongestPath)
    return fail("a path is longer than the limit of {} bytes", kLongestPath);
  const std::string path = normalize_within(entry.path);
  if (path == "/") return {};
  const std::string name = base_name(path);
  name_bytes_ += entry.link.size();
  if (name_bytes_ += name.size(); name_bytes_ > kMostNameBytes)
    return fail("its names take more than the limit of {}", byte_size(kMostNameBytes));
  if (layer_ > 0 && name.starts_with(kWhiteout)) {
    // Where a folder became a file or a link, umoci still writes markers for what was in it.
    const auto holder = entry_at(parent_of(path));
    if (holder && holder->kind != FileKind::folder && holder->layer == layer_) return {};
    if (const auto parent = make_folders(parent_of(path))) white_out(*parent, name);
    return {};
  }
  GPUWHY_TRY(parent, make_folders(parent_of(path)));

  Node node{.kind = FileKind::other};
  if (entry.kind == hard_link) {
    const auto target = entry_at(normalize_within(entry.link));
    if (!target || target->kind == FileKind::folder)
      return fail("a hard link to {}, which is no file of the archive", entry.link);
    node = *target;
  } else if (entry.kind == folder) {
    const auto old = folders_[parent].find(name);
    node = old != folders_[parent].end() && old->second.kind == FileKind::folder ? old->second
                                                                                 : new_folder();
  } else if (entry.kind == symlink) {
    node = {.kind = FileKind::link, .index = static_cast<uint32_t>(links_.size())};
    links_.push_back(entry.link);
  } else if (entry.kind == file) {
    node = {.kind = FileKind::file, .index = members_->add(stream, entry.at, entry.size)};
    if (stream.crc) zipped_.emplace_back(node.index, path);
  }
  if (entry.kind != hard_link) node.mode = static_cast<uint16_t>(entry.mode);
  node.layer = layer_;
  folders_[parent][name] = node;
  return entry.kind == file && layer_ > 0 ? members_->read_ahead(node.index, path) : Result<void>();
}

Result<void> ArchiveTree::add_tar(SharedSource packed, bool is_layer, bool can_seek,
                                  Progress& progress) {
  GPUWHY_TRY(method, compression_of(*packed));
  const bool seeks = !is_layer || (can_seek && method == Compression::none);
  Members::Stream& stream = members_->add_stream({{std::move(packed), method, room_}, seeks});
  if (is_layer) ++layer_;
  cleared_.clear();
  uint64_t reported = 0;
  GPUWHY_CHECK(read_tar(stream.data, !is_layer, [&](const TarEntry& entry) {
    const uint64_t reached = std::max(reported, stream.data.packed_read());
    progress.advance(reached - std::exchange(reported, reached));
    return add_entry(entry, stream);
  }));
  GPUWHY_TRY(size, stream.data.finish());
  room_ -= std::min(room_, size);
  stream.data.rest();
  return {};
}

Result<void> ArchiveTree::add_archive(SharedSource packed, Progress& progress) {
  return add_tar(std::move(packed), false, true, progress);
}

Result<void> ArchiveTree::add_layer(SharedSource packed, bool can_seek, Progress& progress) {
  return add_tar(std::move(packed), true, can_seek, progress);
}

void ArchiveTree::prepare() {
  auto order = zipped_;
  std::ranges::stable_sort(order, std::greater(),
                           [&](const auto& member) { return members_->size(member.first); });
  parallel_for(order.size(), [&](size_t i) { members_->prepare(order[i].first, order[i].second); });
}

Result<void> ArchiveTree::verify() {
  std::vector<Result<void>> outcomes(zipped_.size());
  parallel_for(zipped_.size(), [&](size_t i) { outcomes[i] = members_->verify(zipped_[i].first); });
  for (size_t i = 0; i < zipped_.size(); ++i)
    if (!outcomes[i]) return fail("{}: {}", zipped_[i].second, outcomes[i].error().message);
  return {};
}

Result<void> ArchiveTree::add_zip(const SharedSource& zip,
                                  const std::function<std::string(const std::string&)>& place) {
  GPUWHY_TRY(entries, read_zip(*zip, kMostEntries));
  for (const ZipEntry& member : entries) {
    if (member.size > room_)
      return fail("{} would unpack to more than the limit of {}", byte_size(zip->size()),
                  byte_size(kFreeRoom + kMostExpansion * zip->size()));
    room_ -= member.size;
    Members::Stream& stream = members_->add_stream(
        {{slice(zip, member.at, member.packed_size), member.method, member.size},
         member.method == Compression::none,
         member.crc});
    // Installers write a member that is marked as a link as a plain file, so we do too.
    const TarEntry entry{
        .kind = member.path.ends_with('/') ? TarEntry::Kind::folder : TarEntry::Kind::file,
        .path = place(normalize_within(member.path)),
        .mode = member.mode & 07777,
        .size = member.size};
    if (const auto added = add_entry(entry, stream); !added)
      return fail("{}, in {}", added.error().message, member.path.substr(0, 200));
  }
  return {};
}

}  // namespace gpuwhy
