// Ollama, after its discover/ and ml/ packages. A release does not say which version it is, so each
// rule is applied where the program holds the message that goes with it.
#include "base/path.h"
#include "base/version.h"
#include "gather/apps/readers.h"

namespace gpuwhy {
namespace {

constexpr const char* kOpensFolders = "OLLAMA_LIBRARY_PATH";
constexpr const char* kChoosesFolder = "skipping available library at user";
constexpr const char* kVulkanIsOff = "experimental Vulkan support disabled";
constexpr const char* kDropsIntegrated = "OLLAMA_IGPU_ENABLE";
constexpr const char* kWantsExactSm = "not in compiled architectures";
constexpr const char* kWantsDriver = "NVIDIA driver too old";
constexpr const char* kContextByMemory = "vram-based default context";

struct Plugin {
  std::string path;
  Backend backend;
};

/// Nothing if it is unset. Ollama takes a value that it cannot read as true.
std::optional<bool> truth_of(const Survey& survey, std::string_view name) {
  const std::string value = lower(trim(survey.variable(name), " \"'"));
  if (value.empty()) return std::nullopt;
  return !one_of(value, {"0", "f", "false"});
}

std::string library_folder(const Tree& tree, const std::string& program) {
  std::string folder = parent_of(tree.real_path(program).value_or(program));
  for (const char* place : {"/../lib/ollama", "/lib/ollama", "/build/lib/ollama"})
    if (tree.is_folder(folder + place)) return tree.tidy(folder + place);
  return folder;
}

/// The newest CUDA comes first.
std::vector<Plugin> plugins_in(const Survey& survey, const std::string& root) {
  std::vector<Plugin> plugins;
  for (const auto& [name, backend] : kGgmlBackends) {
    const std::string file = survey.format.library(strf("ggml-{}", name));
    Strings paths = survey.tree.glob(root, file);
    append(paths, survey.tree.glob(root, "*/" + file));
    std::ranges::reverse(paths);
    for (const std::string& path : paths)
      if (!base_name(parent_of(path)).starts_with("mlx")) plugins.push_back({path, backend});
  }
  return plugins;
}

std::optional<Switch> switch_against(const Survey& survey, const Plugin& plugin,
                                     const Strings& signs) {
  const std::string wanted(trim(survey.variable("OLLAMA_LLM_LIBRARY"), " \"'"));
  if (has(signs, kChoosesFolder) && !wanted.empty() && !wanted.starts_with("mlx") &&
      wanted != base_name(parent_of(plugin.path)))
    return Switch{"OLLAMA_LLM_LIBRARY=" + wanted, "OLLAMA_LLM_LIBRARY"};
  if (plugin.backend != Backend::vulkan) return std::nullopt;
  const auto vulkan = truth_of(survey, "OLLAMA_VULKAN");
  if (vulkan.value_or(!has(signs, kVulkanIsOff))) return std::nullopt;
  return Switch{vulkan ? "OLLAMA_VULKAN=" + survey.variable("OLLAMA_VULKAN") : "", "OLLAMA_VULKAN",
                "1"};
}

Demands demands_of(Survey& survey, const Plugin& plugin, const Strings& signs, bool in_own_folder) {
  const std::string folder = base_name(parent_of(plugin.path));
  Demands demands;
  if (in_own_folder) demands.off = switch_against(survey, plugin, signs);
  if (const auto admitted = truth_of(survey, kDropsIntegrated);
      has(signs, kDropsIntegrated) && !admitted.value_or(plugin.backend == Backend::cuda)) {
    demands.off_for_integrated =
        Switch{admitted ? strf("{}={}", kDropsIntegrated, survey.variable(kDropsIntegrated)) : "",
               kDropsIntegrated, "1"};
    if (!admitted && plugin.backend == Backend::rocm) demands.integrated_allowed = {"gfx1151"};
  }
  if (plugin.backend != Backend::cuda) return demands;
  demands.exact_sm = has(signs, kWantsExactSm);
  if (folder.starts_with("cuda_jetpack")) demands.jetson = folder.ends_with('5') ? "R35" : "R36";
  if (folder == "cuda_v12" && has(signs, kWantsDriver)) {
    const Version cuda(survey.library(plugin.path).cuda_version);
    if (cuda >= Version("12.4")) demands.oldest_driver = 550;
    if (cuda >= Version("12.8")) demands.oldest_driver_before_volta = 570;
  }
  return demands;
}

Serving serving_of(const Survey& survey, const Strings& signs) {
  Serving serving{.context = parse_int(survey.variable("OLLAMA_CONTEXT_LENGTH")).value_or(0),
                  .sequences = parse_int(survey.variable("OLLAMA_NUM_PARALLEL")).value_or(1),
                  .context_by_memory = has(signs, kContextByMemory),
                  .stores = ollama_stores(survey.all_variables())};
  if (const std::string type = lower(survey.variable("OLLAMA_KV_CACHE_TYPE"));
      one_of(type, {"q8_0", "q4_0"}) && truth_of(survey, "OLLAMA_FLASH_ATTENTION") == true)
    serving.key_type = serving.value_type = type;
  return serving;
}

}  // namespace

bool is_ollama(const Tree& tree, const std::string& program) {
  return base_name(program).starts_with("ollama") &&
         !texts_in(tree, program, {"OLLAMA_HOST"}).empty();
}

Strings ollama_stores(const StringMap& variables) {
  Strings stores = words(lookup(variables, "OLLAMA_MODELS"), "\n");
  for (const char* home : {"HOME", "USERPROFILE"})
    if (variables.contains(home))
      stores.push_back(from_windows(lookup(variables, home)) + "/.ollama/models");
  append(stores, Strings{"/usr/share/ollama/.ollama/models", "/var/lib/ollama",
                         "/var/snap/ollama/common/models"});
  return stores;
}

void read_ollama(Survey& survey, const std::string& program) {
  const Strings signs = texts_in(survey.tree, program,
                                 {kOpensFolders, kChoosesFolder, kVulkanIsOff, kDropsIntegrated,
                                  kWantsExactSm, kWantsDriver, kContextByMemory});
  const std::string root = library_folder(survey.tree, program);
  Package package = program_package(survey, program, Framework::ollama);
  package.name = to_string(Framework::ollama);
  package.also_for_cpu = true;
  survey.build.serving = serving_of(survey, signs);
  Importer importer(survey, package, program);
  if (const auto listed = survey.tree.list(root); !listed)
    survey.note_unread({root, listed.error()});
  for (const std::string& folder : survey.tree.glob(root, "*"))
    if (const auto listed = survey.tree.list(folder);
        !listed && listed.error().denied() && survey.tree.is_folder(folder))
      survey.note_unread({folder, listed.error()});

  for (const Plugin& plugin : plugins_in(survey, root)) {
    const std::string folder = parent_of(plugin.path);
    const Variant variant{.backend = {FactState::known, plugin.backend, plugin.path},
                          .name = folder == root ? title(plugin.backend) : base_name(folder),
                          .demands = demands_of(survey, plugin, signs, folder != root)};
    // Each is tried by a new process, with its own folder on the search path.
    importer.add_variant(variant, [&] {
      with_search_path(survey, {root, folder}, [&] {
        importer.process() = Process(survey.loader);
        importer.process().start(program);
        open_ggml_backend(survey, importer, plugin.path, plugin.backend);
      });
    });
  }
  if (package.variants.empty() && !has(signs, kOpensFolders))
    package.backend.set_unknown(
        "this release keeps its back ends in a way that gpuwhy does not read");
  else if (package.variants.empty() && survey.tree.list(root))
    package.backend.set(Backend::cpu, root + ", which has no back end for a GPU");
  importer.finish();
}

}  // namespace gpuwhy
