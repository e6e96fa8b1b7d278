#include "gather/launch/launch.h"

#include "base/path.h"
#include "gather/apps/apps.h"
#include "gather/apps/readers.h"
#include "gather/launch/running.h"
#include "gather/models/models.h"
#include "gather/software/read_build.h"

namespace gpuwhy {
namespace {

std::string kernel_file_at(const SurveyOptions& options, const std::string& word) {
  std::string path = options.tree.tidy(path_join(options.working_folder, word));
  if (base_name(path) == "kernel.json") return path;
  return contains(path, "/kernels/") && options.tree.is_file(path + "/kernel.json")
             ? path + "/kernel.json"
             : "";
}

Build read_program(const SurveyOptions& options, const std::string& program) {
  const Tree& tree = options.tree;
  const auto script = std::ranges::find_if(
      options.arguments, [](const std::string& word) { return word.ends_with(".py"); });
  if (const auto environment = find_environment(tree, program, options.variables)) {
    const std::string folder =
        script == options.arguments.end()
            ? ""
            : parent_of(tree.tidy(path_join(options.working_folder, *script)));
    if (!folder.empty() && is_comfyui(tree, folder))
      return read_comfyui(options, folder, environment);
    if (!folder.empty() && is_koboldcpp(tree, folder))
      return read_application(options, folder).value_or(Build());
    return read_own_environment(options, *environment, program);
  }
  if (auto application = read_application(options, program)) return std::move(*application);
  // Any other program may only start the one that matters, so it is never called CPU-only.
  Build build = read_binary(options, program);
  const auto is_for_gpus = [](const Package& package) {
    return package.backend.known() && !package.backend.is(Backend::cpu);
  };
  return std::ranges::any_of(build.packages, is_for_gpus) ? build : Build();
}

/// One that its own arguments name. Those may be an address with a password in it, so they are not
/// quoted.
void take_own_model(const SurveyOptions& options, Launch& launch, Build& build) {
  auto model = read_model(options.tree, options.catalog,
                          path_join(options.working_folder, build.serving.model));
  if (!model) {
    const std::string problem = "the model that it is given was not read: " + model.error().message;
    if (launch.pid == 0 && model.error().not_found())
      launch.obstacle = problem;
    else
      build.notes.push_back(problem);
    return;
  }
  model->asked_for = false;
  build.model = std::make_shared<Model>(std::move(*model));
}

Result<Build> read_followed(const SurveyOptions& options, Result<Start> start, TargetKind kind) {
  if (!start) return Failure(start.error());
  follow_command(options.tree, *start);
  Build build = read_started(options, options.tree, *start);
  build.kind = kind;
  return build;
}

}  // namespace

Build read_started(const SurveyOptions& own, const Tree& tree, const Start& start) {
  SurveyOptions options{tree, own.catalog, start.variables, start.folder, own.detail};
  options.loader_variables = own.loader_variables;
  Build build;
  if (!start.command.empty()) {
    options.arguments.assign(start.command.begin() + 1, start.command.end());
    build = read_program(options, start.command[0]);
    build.chosen_by = start.command[0];
  }
  // Nothing activates it, so a fix cannot be kept there.
  build.python.activation = {};
  Launch by_arguments = build.launch.value_or(Launch());
  Launch& launch = build.launch.emplace(start.launch);
  launch.variables = std::move(by_arguments.variables);
  for (const auto& [name, where] : by_arguments.files_of) launch.files_of[name] = where;
  for (const auto& [name, value] : start.variables)
    if (is_device_variable(name)) launch.variables.emplace(name, value);
  for (const auto& entry : own.variables)
    if (bears_on_launch(entry.first) && !start.variables.contains(entry.first) &&
        launch.variables_unread.empty())
      launch.unreached.emplace(entry.first, "your shell");
  append(build.notes, start.notes);
  if (!build.serving.model.empty()) take_own_model(options, launch, build);
  return build;
}

bool names_launch(const SurveyOptions& options, const std::string& word) {
  return starts_with_any(word, {"pid:", "kernel:"}) || word.ends_with(".service") ||
         !kernel_file_at(options, word).empty();
}

Result<Build> read_launch(const SurveyOptions& options, const std::string& word) {
  const Tree& tree = options.tree;
  if (word.starts_with("pid:")) {
    const auto pid = parse_int(after(word, ":"));
    if (!pid) return fail("a process is named by its number, as in pid:1234");
    return read_running(options, *pid);
  }
  if (word.ends_with(".service")) {
    const std::string path = tree.tidy(path_join(options.working_folder, word));
    auto unit = read_unit(tree, options.variables, contains(word, "/") ? path : word);
    if (!unit && tree.is_file(path)) unit = read_unit(tree, options.variables, path);
    GPUWHY_TRY(build, read_followed(options, std::move(unit), TargetKind::service));
    build.serving.is_running = std::ranges::any_of(
        all_processes(tree), [&](int pid) { return unit_of(tree, pid) == base_name(word); });
    return std::move(build);
  }
  const std::string file = word.starts_with("kernel:")
                               ? find_kernel(tree, options.variables, std::string(after(word, ":")))
                               : kernel_file_at(options, word);
  if (file.empty())
    return fail("there is no such Jupyter kernel; 'jupyter kernelspec list' names them");
  return read_followed(
      options,
      read_kernel(tree, {.variables = options.variables, .folder = options.working_folder}, file),
      TargetKind::kernel);
}

}  // namespace gpuwhy
