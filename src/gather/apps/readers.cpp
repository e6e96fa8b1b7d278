// The steps that applications' readers have in common.
#include "gather/apps/readers.h"

#include "base/path.h"
#include "model/remedy.h"

namespace gpuwhy {

std::optional<GivenOption> find_option(const Strings& arguments,
                                       std::initializer_list<std::string_view> names) {
  std::optional<GivenOption> found;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string flag(before(arguments[i], "="));
    if (one_of(replace_all(flag, "_", "-"), names))
      found = {flag, contains(arguments[i], "=") ? std::string(after(arguments[i], "="))
                     : i + 1 < arguments.size()  ? arguments[i + 1]
                                                 : ""};
  }
  return found;
}

std::optional<std::string> option_value(const Strings& arguments,
                                        std::initializer_list<std::string_view> names) {
  const auto found = find_option(arguments, names);
  return found ? std::optional(found->value) : std::nullopt;
}

Package program_package(Survey& survey, const std::string& program, Framework framework) {
  Package package = survey.new_package(std::string(before(base_name(program), ".exe")), framework,
                                       program, nullptr);
  if (const Distribution* installed = survey.build.distribution_of(package))
    package.version = installed->version;
  return package;
}

void with_search_path(Survey& survey, const Strings& folders, const std::function<void()>& replay) {
  const StringMap usual = survey.loader.variables;
  Strings& path = survey.loader.windows.path;
  const Strings usual_path = path;
  path.insert(path.begin(), folders.begin(), folders.end());
  change_variables(change::ExtendSearchPath{folders}, survey.loader.variables);
  replay();
  survey.loader.variables = usual;
  path = usual_path;
}

void read_conda_programs(Survey& survey) {
  if (survey.build.kind != TargetKind::conda) return;
  const std::string folder = survey.build.python.prefix + "/bin/";
  if (is_ollama(survey.tree, folder + "ollama")) read_ollama(survey, folder + "ollama");
  if (const auto kind = ggml_program_kind(survey.tree, folder + "whisper-cli"))
    read_ggml_program(survey, folder + "whisper-cli", *kind);
}

}  // namespace gpuwhy
