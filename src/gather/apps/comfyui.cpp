// ComfyUI, after its main.py, comfy/model_management.py and comfy/quant_ops.py.
#include "base/path.h"
#include "gather/apps/readers.h"
#include "gather/software/read_build.h"

namespace gpuwhy {
namespace {

/// As comfy-cli and its own guides have it.
std::string environment_in(const SurveyOptions& options, const std::string& folder) {
  for (const char* name : {"/.venv", "/venv", "/env", "/../python_embeded"})
    if (std::string path = options.tree.tidy(folder + name);
        find_environment(options.tree, path, options.variables))
      return path;
  return {};
}

/// One that is active, or lies beside it, may not be the one that it runs in, unless it has torch.
std::optional<Build> read_likely_environment(const SurveyOptions& options,
                                             const std::string& folder) {
  const auto active = find_active_environment(options.tree, options.variables, "/dev/null")
                          .value_or(ActiveEnvironment());
  const std::string beside = environment_in(options, parent_of(folder));
  std::vector<ActiveEnvironment> places{active, {beside, beside}};
  if (!options.variables.contains(active.chosen_by)) std::ranges::reverse(places);
  for (const auto& [path, chosen_by] : places) {
    const auto environment =
        path.empty() ? std::nullopt : find_environment(options.tree, path, options.variables);
    Build build = environment ? read_own_environment(options, *environment, path) : Build();
    build.chosen_by = chosen_by;
    if (build.package(profile_of(Framework::comfyui).runs_on)) return build;
  }
  return std::nullopt;
}

Package package_of(const SurveyOptions& options, const std::string& folder, Build& build) {
  Package package{
      .name = to_string(Framework::comfyui), .framework = Framework::comfyui, .path = folder};
  package.version = trim(
      lookup(parse_pairs(options.tree.text(folder + "/comfyui_version.py"), '='), "__version__"),
      "\"'");
  if (has(options.arguments, "--cpu")) package.demands.off = Switch{"--cpu"};
  if (contains(options.tree.text(folder + "/comfy/quant_ops.py"), "cu130"))
    package.demands.fast_from_cuda = 13;
  if (const auto device = option_value(options.arguments, {"--cuda-device"})) {
    Launch& launch = build.launch.emplace();
    for (const char* mask : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) {
      launch.variables[mask] = *device;
      launch.files_of[mask] = "its --cuda-device argument";
    }
  }
  const std::string& runs_on = profile_of(Framework::comfyui).runs_on;
  if (const Package* torch = build.package(runs_on)) {
    package.parent = runs_on;
    package.backend = torch->backend;
    package.runtime_version = torch->runtime_version;
  } else {
    package.demands.missing_module = runs_on;
    package.backend.set_unknown(strf("it runs on {}, which is not there", runs_on));
  }
  return package;
}

}  // namespace

bool is_comfyui(const Tree& tree, const std::string& folder) {
  return tree.is_file(folder + "/main.py") && (tree.is_file(folder + "/comfyui_version.py") ||
                                               tree.is_file(folder + "/comfy/model_management.py"));
}

Build read_comfyui(const SurveyOptions& options, const std::string& folder,
                   const std::optional<Environment>& started_by) {
  const std::string path =
      started_by ? started_by->python.executable : environment_in(options, folder);
  const auto own = started_by || path.empty()
                       ? started_by
                       : find_environment(options.tree, path, options.variables);
  std::optional<Build> build =
      own ? read_own_environment(options, *own, path) : read_likely_environment(options, folder);
  if (!build) return {.kind = TargetKind::application};
  if (own) build->chosen_by = path;
  build->packages.push_back(package_of(options, folder, *build));
  return std::move(*build);
}

}  // namespace gpuwhy
