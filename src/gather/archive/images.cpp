#include "gather/archive/images.h"

#include "base/system.h"
#include "gather/archive/container.h"
#include "gather/archive/forecast.h"
#include "gather/archive/image_layout.h"

namespace gpuwhy {
namespace {

using Builds = std::vector<Build>;

bool is_bundle(const Tree& tree, const std::string& path) {
  return tree.is_file(path + "/config.json") && tree.is_folder(path + "/rootfs");
}

Result<Builds> read_layout(const SurveyOptions& options, const Tree& layout, bool can_seek,
                           const std::string& target, const std::string& tag) {
  GPUWHY_TRY(images, list_images(layout, tag, options.cpu));
  Builds all;
  for (size_t i = 0; i < images.size(); ++i) {
    const auto& [manifest, chosen_by] = images[i];
    std::string name = target;
    if (images.size() > 1) name += manifest.name.empty() ? strf("#{}", i + 1) : ":" + manifest.name;
    GPUWHY_TRY(config, read_config(layout, manifest.config.path));
    GPUWHY_TRY(root, apply_layers(layout, manifest, can_seek, name));
    Builds builds = read_container(options, *root, config, name);
    GPUWHY_CHECK(root->fault());
    for (Build& build : builds)
      if (!chosen_by.empty())
        build.chosen_by += (build.chosen_by.empty() ? "" : ", in ") + chosen_by;
    append(all, builds);
  }
  return all;
}

}  // namespace

bool is_image_folder(const Tree& tree, const std::string& path) {
  return is_image_layout(tree, path) || is_bundle(tree, path) ||
         is_system_root(*open_folder_tree(path), "/");
}

bool may_be_image_archive(const ByteSource& file) {
  constexpr size_t kHeader = 512;
  return compression_of(file).value_or(Compression::gzip) != Compression::none ||
         is_tar_header(file.read(0, kHeader, "header").value_or(""));
}

Result<Builds> read_image_folder(const SurveyOptions& options, const std::string& path,
                                 const std::string& target, const std::string& tag) {
  const auto folder = open_folder_tree(path);
  if (is_image_layout(*folder, "/")) return read_layout(options, *folder, true, target, tag);
  if (!tag.empty()) return fail("it is no OCI layout, so it has no tags");
  // Its links and the case of its names would not be as on Linux.
  if (kOnWindows) return not_on_windows("reading an unpacked image", "name its archive");
  if (!is_bundle(*folder, "")) return read_container(options, *folder, {}, target);
  GPUWHY_TRY(config, read_config(*folder, "/config.json"));
  GPUWHY_TRY(root, folder->real_path("/rootfs"));
  return read_container(options, *open_folder_tree(path + root), config, target);
}

Result<Builds> read_image_archive(const SurveyOptions& options, const SharedSource& file,
                                  const std::string& target, const std::string& tag) {
  GPUWHY_TRY(method, compression_of(*file));
  const auto read_as = [&](ArchiveTree& tree, bool layer) {
    Progress progress(target, file->size());
    return layer ? tree.add_layer(file, true, progress) : tree.add_archive(file, progress);
  };
  {
    ArchiveTree outer({}, file->size());
    GPUWHY_CHECK(read_as(outer, false));
    if (is_image_layout(outer, "/"))
      return read_layout(options, outer, method == Compression::none, target, tag);
    if (!is_system_root(outer, "/"))
      return fail("an archive, but not of an image; unpack it, and name the folder");
  }
  // What `docker export` writes is one layer with no configuration.
  ArchiveTree root(survey_forecast(), file->size());
  GPUWHY_CHECK(read_as(root, true));
  Builds builds = read_container(options, root, {}, target);
  GPUWHY_CHECK(root.fault());
  return builds;
}

}  // namespace gpuwhy
