#include "gather/archive/container.h"

#include "base/path.h"
#include "base/version.h"
#include "gather/archive/container_software.h"
#include "gather/archive/sif.h"
#include "gather/host/accounts.h"
#include "gather/loader/driver_library.h"

namespace gpuwhy {
namespace {

/// NVIDIA's container toolkit looks only in `compat`, and gives up if it finds more than one. The
/// images of NGC keep theirs a folder below, and enable it themselves as they start.
void read_compat_library(const Tree& root, Image& image) {
  Strings copies = root.glob("/usr/local/cuda/compat", "libcuda.so.*.*");
  if (copies.empty()) copies = root.glob("/usr/local/cuda/compat/lib.real", "libcuda.so.*.*");
  if (copies.size() != 1) return;
  ObjectCache objects(root);
  image.compat = classify_driver_library(objects, copies[0]);
  const auto note = with_elf(root, copies[0], [](const Elf& elf) -> Result<std::string> {
    const Section* section = elf.section(".note.cuda.fwd_compatibility");
    return section ? elf.contents(*section) : std::string();
  });
  image.compat_branches =
      words(before(after(lower(note.value_or("")), "\"driver\""), "]"), ":[, \t\r\n");
}

Image read_image_facts(const Tree& root, const StringMap& variables) {
  Image image;
  const bool waived =
      one_of(lower(lookup(variables, "NVIDIA_DISABLE_REQUIRE")), {"1", "t", "true"});
  for (const auto& [name, value] : variables) {
    if (is_device_variable(name)) image.variables[name] = value;
    if (name.starts_with("NVIDIA_REQUIRE_") && !name.starts_with("NVIDIA_REQUIRE_JETPACK") &&
        !waived && !trim(value).empty())
      image.requirements[name] = value;
  }
  // The legacy hook makes a requirement of its own for an image that has only CUDA_VERSION.
  if (const Version cuda(lookup(variables, "CUDA_VERSION"));
      !cuda.empty() && !waived && !variables.contains("NVIDIA_REQUIRE_CUDA"))
    image.requirements["CUDA_VERSION"] = "cuda>=" + cuda.head(2);
  read_compat_library(root, image);
  return image;
}

}  // namespace

bool is_system_root(const Tree& tree, const std::string& folder) {
  const auto has_path = [&](const char* name) { return tree.exists(path_join(folder, name)); };
  // A staged install has usr and etc too, but none of these.
  return has_path("usr") && !has_path("conda-meta") && !has_path("pyvenv.cfg") &&
         std::ranges::any_of(std::array{"etc/os-release", "etc/ld.so.cache", "etc/passwd", "bin/sh",
                                        ".singularity.d"},
                             has_path);
}

std::vector<Build> read_container(const SurveyOptions& outside, const Tree& root,
                                  const ImageConfig& config, const std::string& target) {
  SurveyOptions options{root,
                        outside.catalog,
                        config.variables,
                        normalize_within(config.working_folder),
                        outside.detail,
                        config.cpu.empty() ? outside.cpu : config.cpu};
  const bool for_apptainer = root.is_folder("/.singularity.d/env");
  if (for_apptainer) options.variables = apptainer_variables(root);
  // These are what container engines supply where the image does not.
  options.variables.try_emplace("PATH",
                                "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  options.variables.try_emplace(
      "HOME", find_user(root, before(config.user, ":")).value_or(Account{.home = "/root"}).home);
  options.variables["PWD"] = options.working_folder;

  Image image = read_image_facts(root, options.variables);
  // It neither tests NVIDIA's requirements nor enables the image's own driver library.
  if (for_apptainer) image = {.variables = image.variables, .for_apptainer = true};
  std::vector<Build> builds = find_software(options, config.command);
  for (Build& build : builds) {
    build.target = build.target.empty() ? target : strf("{} at {}", target, build.target);
    build.kind = TargetKind::image;
    build.image = image;
  }
  return builds;
}

}  // namespace gpuwhy
