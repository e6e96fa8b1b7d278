// KoboldCpp and LM Studio, which are known only by where they keep their back ends. How they set up
// the search for libraries is not, so one that seems to be missing is only suspected.
#include "base/path.h"
#include "formats/flat_json.h"
#include "gather/apps/readers.h"

namespace gpuwhy {
namespace {

void add_backend(Survey& survey, Importer& importer, const std::string& path, Backend backend,
                 std::string name, const Strings& folders) {
  importer.add_variant(
      {.backend = {FactState::known, backend, path}, .name = std::move(name)}, [&] {
        with_search_path(survey, folders,
                         [&] { open_ggml_backend(survey, importer, path, backend, true); });
      });
}

/// The one that its settings choose for GGUF models, or else all.
Strings lm_studio_runtimes(const Tree& tree, const std::string& folder) {
  const StringMap chosen =
      read_flat_json(tree.text(folder + "/.internal/backend-preferences-v1.json"))
          .value_or(StringMap());
  for (const auto& [key, value] : chosen) {
    const std::string item(before(key, "/"));
    const std::string path =
        strf("{}/extensions/backends/{}-{}", folder, lookup(chosen, item + "/name"),
             lookup(chosen, item + "/version"));
    if (value == "gguf" && tree.is_folder(path)) return {path};
  }
  Strings all = tree.glob(folder, "extensions/backends/llama.cpp-*");
  std::ranges::reverse(all);
  return all;
}

}  // namespace

bool is_koboldcpp(const Tree& tree, const std::string& folder) {
  return !tree.glob(folder, "koboldcpp_*.so").empty();
}

void read_koboldcpp(Survey& survey, const std::string& folder) {
  constexpr std::tuple<const char*, Backend, const char*> kLibraries[] = {
      {"cublas", Backend::cuda, "--usecu"},
      {"hipblas", Backend::rocm, "--usecu"},
      {"vulkan", Backend::vulkan, "--usevulkan"}};
  const auto has_flag = [&](std::string_view start) {
    return std::ranges::any_of(
        survey.arguments, [&](const std::string& argument) { return argument.starts_with(start); });
  };
  Package package =
      survey.new_package(to_string(Framework::koboldcpp), Framework::koboldcpp, folder, nullptr);
  package.also_for_cpu = true;
  if (has_flag("--usecpu")) package.demands.off = Switch{"--usecpu"};
  if (option_value(survey.arguments, {"--gpulayers"}) == "0")
    package.demands.off = Switch{"--gpulayers 0"};
  survey.build.serving.context =
      parse_int(option_value(survey.arguments, {"--contextsize"}).value_or("")).value_or(0);
  Importer importer(survey, package);
  const bool chooses = has_flag("--usecu") || has_flag("--usevulkan");
  for (const auto& [name, backend, flag] : kLibraries)
    if (const std::string path = strf("{}/koboldcpp_{}.so", folder, name);
        survey.tree.exists(path) && (!chooses || has_flag(flag)))
      add_backend(survey, importer, path, backend, title(backend), {folder});
  if (package.variants.empty())
    package.backend.set(Backend::cpu,
                        folder + ", which has no back end for a GPU that it would use");
  importer.finish();
}

bool is_lm_studio(const Tree& tree, const std::string& folder) {
  return !tree.glob(folder, "extensions/backends/llama.cpp-*").empty();
}

void read_lm_studio(Survey& survey, const std::string& folder) {
  Package package =
      survey.new_package(to_string(Framework::lm_studio), Framework::lm_studio, folder, nullptr);
  package.also_for_cpu = true;
  Importer importer(survey, package);
  const Strings runtimes = lm_studio_runtimes(survey.tree, folder);
  for (const auto& [name, backend] : kGgmlBackends)
    for (const std::string& runtime : runtimes) {
      Strings folders = survey.tree.glob(folder, "extensions/backends/vendor/*");
      folders.insert(folders.begin(), runtime);
      if (const std::string path = strf("{}/libggml-{}.so", runtime, name);
          survey.tree.exists(path))
        add_backend(survey, importer, path, backend, base_name(runtime), folders);
    }
  const auto is_for_gpus = [](const std::string& runtime) {
    return std::ranges::any_of(words(base_name(runtime), "-"), [](const std::string& part) {
      return one_of(part, {"nvidia", "amd", "vulkan"});
    });
  };
  if (package.variants.empty() && std::ranges::any_of(runtimes, is_for_gpus))
    package.backend.set_unknown("its runtime is laid out in a way that gpuwhy does not read");
  else if (package.variants.empty())
    package.backend.set(Backend::cpu, runtimes[0] + ", the runtime that it uses");
  importer.finish();
}

}  // namespace gpuwhy
