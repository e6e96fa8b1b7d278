// The programs of llama.cpp and whisper.cpp, after ggml-backend-reg.cpp and common/arg.cpp.
#include "base/path.h"
#include "gather/apps/readers.h"
#include "gather/loader/vulkan.h"

namespace gpuwhy {
namespace {

/// One of llama.cpp's, which a flag gives or else a variable.
struct Setting {
  std::string value;
  Switch origin;
};

Setting setting_of(const Survey& survey, std::initializer_list<std::string_view> flags,
                   const char* variable) {
  if (const auto option = find_option(survey.arguments, flags))
    return {option->value, {option->flag + " " + option->value}};
  const std::string value = survey.any_variable(variable);
  return {value, {strf("{}={}", variable, value), variable}};
}

void read_llama_settings(Survey& survey, Package& package) {
  const Setting layers =
      setting_of(survey, {"-ngl", "--gpu-layers", "--n-gpu-layers"}, "LLAMA_ARG_N_GPU_LAYERS");
  const Setting device = setting_of(survey, {"--device", "-dev"}, "LLAMA_ARG_DEVICE");
  Serving& serving = survey.build.serving;
  serving.gpu_layers = layers.value == "all" ? INT32_MAX : parse_int(layers.value);
  if (serving.gpu_layers == 0) package.demands.off = layers.origin;
  if (device.value == "none") package.demands.off = device.origin;
  for (Variant& variant : package.variants)
    if (!device.value.empty() && !contains(device.value, variant.name))
      variant.demands.off = device.origin;
  serving.gpus = setting_of(survey, {"-sm", "--split-mode"}, "LLAMA_ARG_SPLIT_MODE").value == "none"
                     ? 1
                     : static_cast<int>(words(device.value, ",").size());
  const auto context =
      parse_int(setting_of(survey, {"-c", "--ctx-size"}, "LLAMA_ARG_CTX_SIZE").value);
  serving.context = context == 0 ? -1 : context.value_or(0);
  const auto cache_type = [](const Setting& type) {
    return has(cache_types(), type.value) ? type.value : "f16";
  };
  serving.key_type =
      cache_type(setting_of(survey, {"-ctk", "--cache-type-k"}, "LLAMA_ARG_CACHE_TYPE_K"));
  serving.value_type =
      cache_type(setting_of(survey, {"-ctv", "--cache-type-v"}, "LLAMA_ARG_CACHE_TYPE_V"));
  serving.experts_on_cpu = find_option(survey.arguments, {"--cpu-moe", "-cmoe"}) ||
                           one_of(survey.any_variable("LLAMA_ARG_CPU_MOE"), {"1", "true", "on"});
  serving.unsized_by =
      find_option(survey.arguments, {"--n-cpu-moe", "-ncmoe", "-ot", "--override-tensor", "-nkvo",
                                     "--no-kv-offload", "--rpc"})
          .value_or(GivenOption())
          .flag;
  if (const char* variable = "LLAMA_ARG_N_CPU_MOE"; !survey.any_variable(variable).empty())
    serving.unsized_by = variable;
  serving.model = setting_of(survey, {"-m", "--model"}, "LLAMA_ARG_MODEL").value;
}

Strings plugin_folders(const Survey& survey, const Process& process, const std::string& program) {
  Strings folders;
  // A distribution compiles its own folder in.
  if (const Mapped* ggml = process.find("libggml.so*"))
    for (const std::string& text : strings_in(survey.tree, ggml->path, "/"))
      if (text.size() > 1 && text.starts_with('/') && survey.tree.is_folder(text))
        folders.push_back(text);
  folders.push_back(parent_of(survey.tree.real_path(program).value_or(program)));
  folders.push_back(survey.loader.working_folder);
  return folders;
}

}  // namespace

std::optional<Framework> ggml_program_kind(const Tree& tree, const std::string& program) {
  const std::string name = base_name(program);
  if (!starts_with_any(name, {"llama-", "whisper-"})) return std::nullopt;
  const Strings imports = imports_of(tree, binary_format_of(os_of_file(tree, program)), program);
  const auto is_own = [](const std::string& soname) {
    return starts_with_any(soname,
                           {"libggml", "libllama", "libwhisper", "ggml", "llama", "whisper"});
  };
  if (std::ranges::none_of(imports, is_own) && texts_in(tree, program, {"GGML_ASSERT"}).empty())
    return std::nullopt;
  return name.starts_with("llama") ? Framework::llama_cpp : Framework::whisper_cpp;
}

void read_ggml_program(Survey& survey, const std::string& program, Framework framework) {
  Package package = program_package(survey, program, framework);

  for (const char* flag : {"-ng", "--no-gpu"})
    if (framework == Framework::whisper_cpp && has(survey.arguments, flag))
      package.demands.off = Switch{flag};
  Importer importer(survey, package, program);
  package.also_for_cpu = true;
  load_ggml_backends(survey, importer, plugin_folders(survey, importer.process(), program));
  if (package.variants.empty()) {
    // A static build, or one from before ggml was split by back end.
    importer.add_own_library(program);
    for (const char* name : {"ggml", "llama", "whisper"})
      if (const Mapped* own = importer.process().find(survey.format.library(name) + "*"))
        importer.add_own_library(own->path);
    if (importer.process().find("libcublas.so*") || !survey.library(program).cuda_version.empty()) {
      importer.load_driver(program);
    } else if ((importer.process().find("libvulkan.so*") ||
                has(imports_of(survey.tree, survey.format, program), "vulkan-1.dll")) &&
               !survey.has_gpu_code(program)) {
      importer.add_variant(
          {.backend = {FactState::known, Backend::vulkan, program}, .name = title(Backend::vulkan)},
          [&] {
            if (!survey.on_windows())
              survey.build.vulkan =
                  find_vulkan_drivers(survey.tree, importer.process(), survey.all_variables());
          });
    }
  }
  if (framework == Framework::llama_cpp) read_llama_settings(survey, package);
  importer.finish();
}

}  // namespace gpuwhy
