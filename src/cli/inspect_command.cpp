#include "catalog/typed_gpus.h"
#include "cli/share.h"
#include "gather/paste/torch_config.h"
#include "judge/gate.h"
#include "judge/inspect.h"
#include "report/builds.h"
#include "run/show_config.h"

namespace gpuwhy {
namespace {

Result<std::vector<Arch>> required_archs(const Context& context) {
  std::vector<Arch> archs;
  for (const std::string& list : context.arguments.required) {
    if (words(list, ",; ").empty()) return fail("--require is empty; was a variable unset?");
    for (const std::string& item : words(list, ",;")) {
      // Spaces divide architectures, but not the words of a GPU's name.
      const bool is_name = !parse_arch(before(trim(item), " "));
      for (const std::string& word : is_name ? Strings{item} : words(item)) {
        const auto arch = parse_arch(word);
        const auto gpu = arch ? GpuName{"", *arch} : find_typed_gpu(context.catalog, word);
        if (!gpu) return fail("--require: {}", gpu.error().message);
        add_once(archs, gpu->arch);
      }
    }
  }
  return archs;
}

/// What the files showed is kept.
Result<void> add_live_settings(const Context& context, Build& build) {
  const auto torch = std::ranges::find(build.packages, "torch", &Package::name);
  if (torch == build.packages.end() || build.os == Os::windows || build.python.executable.empty() ||
      build.machine_id != machine_id(context.tree))
    return fail("{}: --run needs a Python environment on this machine that has torch",
                build.target);
  const auto text = show_torch_config(build.python.executable);
  if (!text)
    build.notes.push_back("torch could not be started, so only its files were read: " +
                          text.error().message);
  for (Build& shown : read_torch_configs(text.value_or("")))
    torch->settings.merge(shown.packages[0].settings);
  return {};
}

}  // namespace

Result<Reply> inspect_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  GPUWHY_TRY(required, required_archs(context));
  GPUWHY_TRY(targets, read_targets(context.survey(Detail::full), arguments.operands));
  std::vector<Build>& builds = targets.builds;
  GPUWHY_CHECK(apply_model_options(context, builds));
  // What stands for its software is only for judging.
  for (Build& build : builds)
    if (build.kind == TargetKind::model) build.packages.clear();
  for (Build& build : builds)
    if (arguments.run) GPUWHY_CHECK(add_live_settings(context, build));

  Inspection inspection{gpus_served(context.catalog, builds), required};
  apply_gate(builds, {required, !arguments.no_ptx, arguments.every_library, arguments.ignore},
             inspection);
  const Exit status = status_of(inspection.verdict());
  if (context.json()) return Reply{write_manifest(builds, inspection, context.stamp()), status};
  if (wants_sheet(context))
    return Reply{write_sheet(context,
                             sheet::of_inspection(builds, inspection, matrix_gpus(context),
                                                  arguments.verbose),
                             builds),
                 status};
  Page page = context.page();
  show_inspection(page, builds, inspection);
  return Reply{page.take(), status};
}

}  // namespace gpuwhy
