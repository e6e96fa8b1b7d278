#include "gather/target_reader.h"

#include "base/path.h"
#include "base/system.h"
#include "formats/gpu_code.h"
#include "formats/zip.h"
#include "gather/apps/apps.h"
#include "gather/archive/download.h"
#include "gather/archive/images.h"
#include "gather/archive/sif.h"
#include "gather/document.h"
#include "gather/host/probe.h"
#include "gather/launch/launch.h"
#include "gather/models/model_target.h"
#include "gather/models/models.h"
#include "gather/paste/paste.h"
#include "gather/project/project.h"
#include "gather/software/read_build.h"
#include "model/documents.h"

namespace gpuwhy {
namespace {

Result<Software> as_software(Result<std::vector<Build>> builds) {
  if (!builds) return Failure(builds.error());
  return Software{std::move(*builds)};
}

/// skopeo's spellings of a local image, TRANSPORT:PATH[:TAG].
bool has_transport(std::string_view word) {
  return starts_with_any(word, {"oci:", "oci-archive:", "docker-archive:", "dir:"});
}

bool is_archive(const ByteSource& file) { return is_zip(file) || may_be_image_archive(file); }

Result<Software> read_archive(const SurveyOptions& options, const SharedSource& file,
                              const std::string& target, const std::string& tag = "") {
  if (!is_archive(*file)) return fail("neither a wheel nor an image archive");
  if (!is_zip(*file)) return as_software(read_image_archive(options, file, target, tag));
  GPUWHY_TRY(wheel, open_wheel(target, file));
  return Software{.wheels = {std::move(wheel)}};
}

Result<Software> read_image_at(const SurveyOptions& options, const std::string& path,
                               const std::string& target, const std::string& tag = "") {
  if (options.tree.is_folder(path))
    return as_software(read_image_folder(options, path, target, tag));
  GPUWHY_TRY(file, options.tree.open(path));
  return read_archive(options, std::move(file), target, tag);
}

Result<Software> read_wheel_folder(const SurveyOptions& options, const Strings& paths,
                                   const std::string& word) {
  Software software;
  for (const std::string& path : paths) {
    auto wheel = options.tree.open(path).and_then(
        [&](auto file) { return open_wheel(path_join(word, base_name(path)), std::move(file)); });
    if (!wheel) return fail("{}: {}", base_name(path), wheel.error().message);
    software.wheels.push_back(std::move(*wheel));
  }
  return software;
}

Result<Software> read_text(const SurveyOptions& options, const std::string& word,
                           const Strings& extras = {}) {
  if (word != "-" && matches("[a-z]*:?*", word) &&
      !options.tree.exists(path_join(options.working_folder, word)))
    return fail("there is no such file; an image in a registry is named as docker://{}", word);
  GPUWHY_TRY(text, read_document(word));
  if (is_archive(MemorySource(text.substr(0, 1024))))
    return fail("an archive cannot be read from a pipe; save it to a file");
  if (is_saved_json(text)) return as_software(read_manifest(text));
  if (text.size() <= kLargestProjectFile)
    if (const TextFile file(word, text); is_project_file(file)) {
      ProjectFiles files = own_project_files(options.variables);
      return as_software(read_project(options, files, file, extras));
    }
  if (is_project_file(TextFile(word, "")))
    return fail("it is larger than the limit of {}", byte_size(kLargestProjectFile));
  GPUWHY_TRY(builds, pasted_builds(options.catalog, text));
  const std::string file = word == "-" ? "standard input" : word;
  for (size_t i = 0; i < builds.size(); ++i)
    if (builds[i].target.empty())
      builds[i].target = builds.size() == 1 ? file : strf("{}#{}", base_name(file), i + 1);
  return Software{std::move(builds)};
}

bool has_gpu_software(const Software& software) {
  return std::ranges::any_of(software.builds, [](const Build& build) {
    return !build.packages.empty() || (build.project && !build.project->offered_extras.empty());
  });
}

/// The first of a project's own environment and files that shows GPU software, or else its first
/// file.
Result<Software> read_project_folder(const SurveyOptions& options, const std::string& word,
                                     const Strings& names, const Strings& extras) {
  std::optional<Result<Software>> first;
  for (const std::string& name : names) {
    const std::string own = word == "." ? name : path_join(word, name);
    const bool is_file = options.tree.is_file(path_join(options.working_folder, own));
    Result<Software> software =
        is_file ? read_text(options, own, extras) : read_software(options, own);
    if (!software) return fail("{}: {}", name, software.error().message);
    for (Build& build : software->builds) build.chosen_by = word == "." ? "this folder" : word;
    if (has_gpu_software(*software)) return software;
    if (!first && is_file) first = std::move(software);
  }
  return first.value_or(Software());
}

bool is_of_linux(const Load& load) { return matches_any({"*.so", "*.so.[0-9]*"}, load.soname); }

Result<Software> read_path(const SurveyOptions& options, const std::string& word) {
  if (word == "-") return read_text(options, word);
  const Tree& tree = options.tree;
  const std::string path = tree.tidy(path_join(options.working_folder, word));
  if (const auto [bare, extras] = with_extras(word); bare != word && !tree.exists(path)) {
    const Strings names = project_files_in(tree, path_join(options.working_folder, bare));
    return names.empty() ? read_text(options, bare, extras)
                         : read_project_folder(options, bare, names, extras);
  }
  const bool folder = tree.is_folder(path);
  if (folder && is_image_folder(tree, path)) return read_image_at(options, path, word);
  Build build;
  Software software;
  if (names_launch(options, word)) {
    GPUWHY_TRY(started, read_launch(options, word));
    build = std::move(started);
  } else if (const auto environment = find_environment(tree, path, options.variables)) {
    build = read_own_environment(options, *environment, path);
  } else if (auto application = read_application(options, path)) {
    build = std::move(*application);
  } else if (is_model(tree, path)) {
    GPUWHY_TRY(model, read_model(tree, options.catalog, path));
    build = build_for_model(std::move(model));
  } else if (folder) {
    Strings projects = project_files_in(tree, path);
    for (const char* name : {"venv", ".venv"})
      if (!projects.empty() && tree.is_file(strf("{}/{}/pyvenv.cfg", path, name)))
        projects.insert(projects.begin(), name);
    // What has been built in a source tree says more than its files, and what is installed more
    // than that.
    const auto is_built = [](const Result<Build>& files) {
      return files && !files->packages.empty();
    };
    if (!projects.empty() &&
        (projects[0].ends_with("venv") ||
         (tree.glob(path, "*.whl").empty() && !is_built(read_folder(options, path)))))
      return read_project_folder(options, word, projects, {});
    GPUWHY_TRY(files, read_folder(options, path));
    GPUWHY_TRY(wheels, read_wheel_folder(options, tree.glob(path, "*.whl"), word));
    software = std::move(wheels);
    if (files.packages.empty() && !software.wheels.empty()) return software;
    build = std::move(files);
  } else if (auto file = tree.open(path); file && is_archive(**file)) {
    return read_archive(options, std::move(*file), word);
  } else if (file && is_sif(**file)) {
    return as_software(read_sif(options, **file, path, word));
  } else if (file && (is_binary_of_interest(**file) || is_library_name(base_name(path)))) {
    build = read_binary(options, path);
  } else {
    return read_text(options, word);
  }
  // Its system's libraries would all seem to be missing.
  if (kOnWindows && std::ranges::any_of(build.loads, is_of_linux))
    return not_on_windows(
        "reading installed Linux software",
        "name its wheel, its image, or what 'gpuwhy inspect --json' prints there");
  build.target = word;
  build.machine_id = machine_id(tree);
  build.at_hand = true;
  software.builds.push_back(std::move(build));
  return software;
}

Result<void> refuse_linux_target(const SurveyOptions& options, const std::string& word) {
  if (is_url(word)) return not_on_windows("reading a URL", "download the file, and name that");
  if (is_image_reference(word))
    return not_on_windows("pulling an image", "save it with 'docker save -o FILE', and name that");
  if (names_launch(options, word))
    return not_on_windows("checking a process, service or Jupyter kernel",
                          "name its environment or its program");
  return {};
}

}  // namespace

bool names_software(const SurveyOptions& options, const std::string& word) {
  const std::string path = path_join(options.working_folder, word);
  return contains(word, "/") || one_of(word, {"-", ".", ".."}) || word.ends_with(".whl") ||
         word.ends_with(".tar") || is_image_reference(word) || has_transport(word) ||
         names_launch(options, word) || options.tree.is_file(path) ||
         (word.ends_with(']') && options.tree.exists(with_extras(path).first)) ||
         find_environment(options.tree, path, options.variables) ||
         (options.tree.is_folder(path) && is_image_folder(options.tree, path));
}

std::string label_of(const std::string& word) {
  return is_url(word) ? without_secrets(word) : word;
}

Result<Software> read_software(const SurveyOptions& options, const std::string& word) {
  if (kOnWindows) GPUWHY_CHECK(refuse_linux_target(options, word));
  if (is_url(word)) {
    GPUWHY_TRY(file, download(word));
    return read_archive(options, std::move(file), label_of(word));
  }
  if (is_image_reference(word)) {
    GPUWHY_TRY(folder, TemporaryFolder::make());
    GPUWHY_TRY(path, pull_image(word, options.cpu, *folder));
    GPUWHY_TRY(software, read_image_at(options, path, word));
    for (Build& build : software.builds)
      if (build.image && word.starts_with("docker"))
        build.image->reference = trim(after(word, ":"), "/");
    return std::move(software);
  }
  if (!has_transport(word)) return read_path(options, word);
  const std::string_view place = after(word, ":");
  // The colon of a drive starts no tag.
  const std::string_view path = place.substr(0, place.find(':', root_of(place).size()));
  return read_image_at(options, path_join(options.working_folder, typed_path(path)), word,
                       std::string(after(place.substr(path.size()), ":")));
}

}  // namespace gpuwhy
