// vLLM, which looks for GPUs by itself in platforms/__init__.py, so that a working torch is not
// enough.
#include "gather/apps/readers.h"

namespace gpuwhy {

namespace {

void read_vllm_options(const Strings& arguments, Serving& serving) {
  const auto value = [&](std::initializer_list<std::string_view> names) {
    return option_value(arguments, names).value_or("");
  };
  const std::string length = value({"--max-model-len"});
  constexpr int kMostThousands = 1 << 14;
  const int unit = length.ends_with('k') ? 1000 : length.ends_with('K') ? 1024 : 1;
  const auto count = parse_int(trim(length, "kK"));
  if (count && (unit == 1 || *count < kMostThousands)) serving.context = *count * unit;
  if (value({"--kv-cache-dtype"}).starts_with("fp8")) serving.key_type = serving.value_type = "fp8";
  serving.gpus = parse_int(value({"--tensor-parallel-size", "-tp"})).value_or(0);
  if (const std::string share = value({"--gpu-memory-utilization"}); !share.empty())
    serving.percent =
        share.starts_with('1')
            ? 100
            : parse_int((std::string(after(share, ".")) + "00").substr(0, 2)).value_or(0);
  serving.unsized_by = find_option(arguments, {"--quantization", "-q", "--cpu-offload-gb",
                                               "--pipeline-parallel-size", "-pp"})
                           .value_or(GivenOption())
                           .flag;
  if (!length.empty() && serving.context == 0) serving.unsized_by = "--max-model-len";
}

}  // namespace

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
  read_vllm_options(survey.arguments, survey.build.serving);
}

}  // namespace gpuwhy
