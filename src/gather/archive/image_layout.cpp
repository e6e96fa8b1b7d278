#include "gather/archive/image_layout.h"

#include <set>

#include "base/path.h"
#include "gather/archive/forecast.h"

namespace gpuwhy {
namespace {

constexpr size_t kMostLayers = 1000;  // Docker allows about 127
constexpr int kMostIndexes = 8;
constexpr size_t kMostImages = 32;

/// "blobs/sha256/0a1b2c3d4e5f".
std::string brief(const std::string& path) {
  constexpr size_t kDigest = 64;
  constexpr size_t kShown = 12;
  return path.substr(1,
                     path.size() - 1 - (base_name(path).size() == kDigest ? kDigest - kShown : 0));
}

template <class Parse>
auto read_json(const Tree& layout, const std::string& path, const Parse& parse)
    -> decltype(parse("")) {
  auto value = layout.read(path).and_then([&](const std::string& text) { return parse(text); });
  if (!value) return fail("{}: {}", brief(path), value.error().message);
  return value;
}

/// Attestations are listed as images for the platform "unknown".
Result<Blob> choose_platform(const std::vector<Blob>& entries, const std::string& cpu,
                             std::string& chosen_by) {
  std::vector<Blob> usable;
  std::ranges::copy_if(entries, std::back_inserter(usable),
                       [](const Blob& entry) { return one_of(entry.os, {"", "linux"}); });
  if (usable.empty()) return fail("it holds no image for Linux");
  const auto own = std::ranges::find(usable, cpu, &Blob::cpu);
  const Blob& chosen = own == usable.end() ? usable[0] : *own;
  if (usable.size() > 1)
    chosen_by = strf("the {} image of {} platforms", chosen.cpu, usable.size());
  return chosen;
}

Result<ChosenImage> follow(const Tree& layout, std::vector<Blob> entries, const std::string& cpu) {
  ChosenImage image;
  const std::string name = entries[0].name;
  for (int depth = 0; depth < kMostIndexes; ++depth) {
    GPUWHY_TRY(entry, choose_platform(entries, cpu, image.chosen_by));
    GPUWHY_TRY(manifest, read_json(layout, entry.path, read_oci_manifest));
    entries = std::move(manifest.manifests);
    if (manifest.config.path.empty()) continue;
    image.manifest = std::move(manifest);
    image.manifest.name = name;
    return image;
  }
  return fail("its indexes nest deeper than the limit of {}", kMostIndexes);
}

bool answers_to(const std::string& name, const std::string& tag) {
  return tag.empty() || name == tag || name.ends_with("/" + tag) || name.ends_with(":" + tag);
}

Failure no_such_tag(const std::string& tag, const Strings& tags) {
  return fail("it has no image tagged '{}'{}", tag,
              tags.empty() ? "" : "; it has " + prose_list(tags, 10));
}

Result<std::vector<ChosenImage>> list_saved(const Tree& layout, const std::string& tag) {
  GPUWHY_TRY(manifests, read_json(layout, "/manifest.json", read_docker_manifest));
  std::vector<ChosenImage> images;
  Strings tags;
  for (ImageManifest& manifest : manifests) {
    if (!manifest.name.empty()) tags.push_back(manifest.name);
    if (answers_to(manifest.name, tag)) images.push_back({std::move(manifest)});
  }
  if (images.empty() && !tag.empty()) return no_such_tag(tag, tags);
  return images;
}

Result<std::vector<ChosenImage>> list_indexed(const Tree& layout, const std::string& tag,
                                              const std::string& cpu) {
  GPUWHY_TRY(index, read_json(layout, "/index.json", read_oci_manifest));
  // Entries that share a name and state a platform are one image.
  std::map<std::string, std::vector<Blob>> named;
  Strings tags;
  for (const Blob& entry : index.manifests) {
    if (!entry.name.empty()) tags.push_back(entry.name);
    if (answers_to(entry.name, tag))
      named[entry.name + (entry.os.empty() ? entry.path : "")].push_back(entry);
  }
  if (named.empty() && !tag.empty()) return no_such_tag(tag, tags);
  std::vector<ChosenImage> images;
  for (const auto& entry : named) {
    GPUWHY_TRY(image, follow(layout, entry.second, cpu));
    images.push_back(std::move(image));
    if (images.size() > kMostImages) break;
  }
  return images;
}

/// What `skopeo copy ... dir:` writes: one manifest, with its blobs beside it under bare digests.
bool is_copied_folder(const Tree& tree, const std::string& folder) {
  return tree.text(path_join(folder, "version")).starts_with("Directory Transport Version");
}

Result<std::vector<ChosenImage>> list_copied(const Tree& layout, const std::string& cpu) {
  ChosenImage image;
  GPUWHY_TRY(manifest, read_json(layout, "/manifest.json", read_oci_manifest));
  if (manifest.config.path.empty()) {
    GPUWHY_TRY(entry, choose_platform(manifest.manifests, cpu, image.chosen_by));
    GPUWHY_TRY(own, read_json(layout, strf("/{}.manifest.json", base_name(entry.path)),
                              read_oci_manifest));
    manifest = std::move(own);
  }
  manifest.config.path = "/" + base_name(manifest.config.path);
  for (Blob& layer : manifest.layers) layer.path = "/" + base_name(layer.path);
  image.manifest = std::move(manifest);
  return std::vector{image};
}

/// A small layer of zeros reads as an empty archive, of which there are two: the bare end marker,
/// and that padded to a record.
bool is_zeroed(const ByteSource& file, const std::string& digest) {
  constexpr size_t kDigest = 64;
  return digest.size() == kDigest && !starts_with_any(digest, {"5f70bf18a086", "84ff92691f90"}) &&
         file.get<uint64_t>(0, "layer") == 0;
}

Result<SharedSource> open_layer(const Tree& layout, const Blob& layer) {
  GPUWHY_TRY(file, layout.open(layer.path));
  if (file->size() < layer.size.value_or(0))
    return fail("truncated: it stops at byte {} of {}", file->size(), layer.size.value_or(0));
  if (is_zeroed(*file, base_name(layer.path)))
    return fail("it holds only zeros, which is not what its digest stands for");
  return std::move(file);
}

}  // namespace

bool is_image_layout(const Tree& tree, const std::string& folder) {
  if (tree.is_file(path_join(folder, "oci-layout")) || is_copied_folder(tree, folder)) return true;
  const std::string manifest = tree.text(path_join(folder, "manifest.json"));
  return manifest.starts_with('[') && contains(manifest, "\"Layers\"");
}

Result<std::vector<ChosenImage>> list_images(const Tree& layout, const std::string& tag,
                                             const std::string& cpu) {
  if (is_copied_folder(layout, "/")) return list_copied(layout, cpu);
  // Where Docker writes both, its index also lists platforms that it did not save.
  GPUWHY_TRY(images, layout.is_file("/manifest.json") ? list_saved(layout, tag)
                                                      : list_indexed(layout, tag, cpu));
  if (images.empty()) return fail("it holds no image");
  if (images.size() > kMostImages)
    return fail("it holds more than {} images; name one, as in oci:PATH:TAG", kMostImages);
  return images;
}

Result<ImageConfig> read_config(const Tree& layout, const std::string& path) {
  GPUWHY_TRY(config, read_json(layout, path, read_image_config));
  if (!one_of(config.os, {"", "linux"}))
    return fail("an image for {}; gpuwhy reads builds for Linux", config.os);
  return config;
}

Result<std::unique_ptr<ArchiveTree>> apply_layers(const Tree& layout, const ImageManifest& image,
                                                  bool can_seek, const std::string& label) {
  if (image.layers.size() > kMostLayers)
    return fail("it has more than the limit of {} layers", kMostLayers);
  const auto in_layer = [&](size_t i, const Error& error) {
    return fail("layer {} of {} ({}): {}", i + 1, image.layers.size(), brief(image.layers[i].path),
                error.message);
  };
  // All are opened first, so that a missing one is reported before a long read.
  std::vector<SharedSource> layers;
  std::set<std::pair<uint64_t, uint64_t>> distinct;
  uint64_t packed = 0;
  for (const Blob& blob : image.layers) {
    const auto layer = open_layer(layout, blob);
    if (!layer) return in_layer(layers.size(), layer.error());
    if (distinct.insert(layout.stat(blob.path).value_or(FileInfo()).id).second)
      packed += (*layer)->size();
    layers.push_back(*layer);
  }
  auto tree = std::make_unique<ArchiveTree>(survey_forecast(), packed);
  Progress progress(label, packed);
  for (size_t i = 0; i < layers.size(); ++i)
    if (const auto added = tree->add_layer(layers[i], can_seek, progress); !added)
      return in_layer(i, added.error());
  return tree;
}

}  // namespace gpuwhy
