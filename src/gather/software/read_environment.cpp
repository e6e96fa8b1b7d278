#include "gather/apps/readers.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/read_build.h"
#include "gather/software/upkeep.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {

Build read_environment(const SurveyOptions& options, const Environment& environment) {
  if (environment.os == Os::windows) return read_windows_environment(options, environment);
  Build build{.kind = environment.kind, .python = environment.python};
  const std::string& python = build.python.executable;
  const bool startable = with_elf(options.tree, python, read_dynamic).has_value();
  if (!startable && !build.python.prefix.empty() && !build.python.search_path.empty())
    build.notes.push_back(
        strf("{}/bin/python is missing or not a program, so symbols that Python supplies were not "
             "checked",
             build.python.prefix));

  Survey survey(options, build, startable ? python : "", options.cpu);
  // Those that others are imported on top of come first.
  for (const auto read :
       {read_torch, read_torch_companions, read_bitsandbytes, read_onnxruntime, read_ctranslate2,
        read_jax, read_tensorflow, read_cupy, read_llama_cpp, read_openvino, read_conda_programs,
        read_listed_packages, read_other_packages, read_rest_of_wheels})
    read(survey);
  survey.finish();
  note_vllm_demands(survey);
  return build;
}

Build read_own_environment(SurveyOptions options, Environment environment,
                           const std::string& path) {
  options.variables =
      read_upkeep(options.tree, environment, options.variables, options.tree.is_folder(path));
  return read_environment(options, environment);
}

}  // namespace gpuwhy
