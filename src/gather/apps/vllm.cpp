// vLLM, which looks for GPUs by itself in platforms/__init__.py, so that a working torch is not
// enough.
#include "gather/apps/readers.h"

namespace gpuwhy {

void note_vllm_demands(Survey& survey) {
  const std::string name = to_string(Framework::vllm);
  const auto package = std::ranges::find(survey.build.packages, name, &Package::name);
  if (package == survey.build.packages.end()) return;
  const std::string source =
      survey.tree.text(survey.site.module_folder(name) + "/platforms/__init__.py");
  Demands& demands = package->demands;
  demands.needs_nvml = contains(source, "pynvml");
  if (package->backend.is(Backend::rocm) && contains(source, "import amdsmi") &&
      survey.site.module_folder("amdsmi").empty() && !survey.loader.uninstalled)
    demands.missing_module = "amdsmi";
  if (const char* variable = "VLLM_TARGET_DEVICE";
      contains(source, variable) && survey.variable(variable) == "cpu")
    demands.off = Switch{strf("{}=cpu", variable), variable};
  Serving& serving = survey.build.serving;
  if (const auto length =
          parse_int(option_value(survey.arguments, {"--max-model-len"}).value_or("")))
    serving.context = *length;
  if (option_value(survey.arguments, {"--kv-cache-dtype"}).value_or("").starts_with("fp8"))
    serving.key_type = serving.value_type = "fp8";
}

}  // namespace gpuwhy
