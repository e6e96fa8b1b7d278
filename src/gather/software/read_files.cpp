// Libraries and programs that are named on their own.
#include "base/parallel.h"
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/ggml.h"
#include "gather/software/read_build.h"

namespace gpuwhy {
namespace {

bool is_program(const Dynamic& dynamic) {
  return dynamic.is_program || (!dynamic.interpreter.empty() && dynamic.soname.empty());
}

/// The environment whose site-packages holds `path`: a module there is loaded by its Python.
std::optional<Environment> enclosing_environment(const SurveyOptions& options,
                                                 const std::string& path) {
  for (std::string folder = parent_of(path); folder != parent_of(folder);
       folder = parent_of(folder))
    if (one_of(base_name(folder), {"site-packages", "dist-packages"}))
      return find_environment(options.tree, folder, options.variables);
  return std::nullopt;
}

void add_file(Survey& survey, const std::string& path, const std::string& name,
              bool is_the_program) {
  if (matches("libonnxruntime.so*", base_name(path))) return read_onnxruntime_library(survey, path);
  Package package = survey.new_package(name, Framework::file, path, nullptr);
  add_library(survey, package, path, Role::primary);
  Importer importer(survey, package);
  // A torch extension counts on torch being imported first.
  if (const auto torch = survey.imported.find("torch"); torch != survey.imported.end())
    importer.process() = torch->second;
  if (base_name(path).starts_with("libonnxruntime_providers_"))
    importer.try_load(parent_of(path) + "/libonnxruntime_providers_shared.so", {.global = true});
  const Object* object = survey.objects.get(path).value_or(nullptr);
  const bool shared = object && object->dynamic && object->dynamic->identity.type == ET_DYN &&
                      !is_program(*object->dynamic);
  // How a lone DLL is opened is not known, so it gets the widest search.
  if (shared) importer.load(path, {.search = DllSearch::altered});

  // Its own libraries do its work as much as it does.
  const std::vector<Mapped> mapped = importer.process().mapped();
  const bool has_own_code = !survey.library(path).groups.empty();
  const auto own = std::ranges::find(mapped, object, &Mapped::object);
  for (auto i = static_cast<size_t>(own - mapped.begin()); i < mapped.size() && !has_own_code; ++i)
    if (!survey.catalog.vendor_library(mapped[i].path) && survey.has_gpu_code(mapped[i].path))
      add_library(survey, package, mapped[i].path, Role::primary);
  // A wrapper, such as hipRAND, has no kernels but those of the library that it wraps.
  if (!has_own_code && survey.catalog.vendor_library(path))
    for (const Load& load : survey.build.loads)
      if (load.package == name && load.depth == 1 && survey.catalog.vendor_library(load.winner) &&
          survey.has_gpu_code(load.winner))
        add_library(survey, package, load.winner, Role::compute);
  if (importer.process().find("libggml.so*"))
    load_ggml_backends(survey, importer, {parent_of(path)});
  const bool cuda =
      !survey.library(path).cuda_version.empty() || importer.process().find("libcudart.so*");
  if (cuda && (shared || is_the_program)) importer.load_driver(path);
  // Which of the vendor's kernels a lone library calls on is not known, so only its own are judged.
  importer.finish(is_the_program);
}

std::string cpu_of(const Tree& tree, const std::string& path) {
  ObjectCache objects(tree, os_of_file(tree, path));
  const auto identity =
      objects.get(path).and_then([](const Object* object) { return object->identity; });
  return identity && one_of(identity->cpu(), {"x86_64", "aarch64", "ppc64le"}) ? identity->cpu()
                                                                               : own_cpu();
}

}  // namespace

Build read_binary(const SurveyOptions& options, const std::string& path) {
  const Os os = os_of_file(options.tree, path);
  ObjectCache objects(options.tree, os);
  const auto dynamic =
      objects.get(path).and_then([](const Object* object) { return object->dynamic; });
  const bool program = dynamic && is_program(*dynamic);
  Build build{.kind = program ? TargetKind::program : TargetKind::library, .os = os};
  std::string starter = program ? path : "";
  if (const auto environment = program ? std::nullopt : enclosing_environment(options, path)) {
    build.python = environment->python;
    if (with_elf(options.tree, build.python.executable, read_dynamic))
      starter = build.python.executable;
  }
  Survey survey(options, build, starter, cpu_of(options.tree, path));

  if (dynamic && os == Os::linux && std::ranges::any_of(dynamic->needed, is_torch_library) &&
      !contains(path, "/torch/lib/")) {
    import_torch(survey);
    build.loads.clear();
  }
  add_file(survey, path, base_name(path), program);

  survey.finish();
  return build;
}

Result<Build> read_folder(const SurveyOptions& options, const std::string& path) {
  constexpr int kDepth = 32;
  GPUWHY_CHECK(options.tree.list(path));
  UnreadList unread;
  Strings files = options.tree.walk(path, kDepth, unread);
  const bool has_so = std::ranges::any_of(files, [](const std::string& file) {
    return is_library_name(base_name(file)) && !is_dll_name(file);
  });
  const Os os = !has_so && std::ranges::any_of(files, is_dll_name) ? Os::windows : Os::linux;
  std::vector<uint8_t> wanted(files.size());
  parallel_for(files.size(), [&](size_t i) {
    const Outline outline = outline_of(options.tree, binary_format_of(os), files[i]);
    wanted[i] = outline.damaged || !outline.backends.empty();
  });

  // Links give one library several names. The shortest is the one that people know it by.
  std::map<std::pair<uint64_t, uint64_t>, std::string> distinct;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!wanted[i]) continue;
    std::string& name = distinct[options.tree.stat(files[i]).value_or(FileInfo()).id];
    if (name.empty() || files[i].size() < name.size()) name = files[i];
  }
  files.clear();
  for (const auto& entry : distinct) files.push_back(entry.second);
  std::ranges::sort(files);

  Build build{.kind = TargetKind::folder, .os = os};
  Survey survey(options, build, "", files.empty() ? own_cpu() : cpu_of(options.tree, files[0]));
  const auto name_of = [&](const std::string& file) {
    return std::string(trim(file.substr(path.size()), "/"));
  };
  if (!read_libtorch(survey, path))
    for (const std::string& file : files) add_file(survey, file, name_of(file), false);
  for (const Unread& entry : unread) {
    survey.note_unread(entry);
    survey.add_package(
        survey.new_package(name_of(entry.path), Framework::file, entry.path, nullptr));
  }
  survey.finish();
  return build;
}

}  // namespace gpuwhy
