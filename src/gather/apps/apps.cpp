#include "gather/apps/apps.h"

#include "base/path.h"
#include "gather/apps/readers.h"
#include "gather/software/upkeep.h"

namespace gpuwhy {
namespace {

/// /snap/bin holds only links to the program that starts snaps.
std::string behind_snap(const Tree& tree, const std::string& path) {
  const std::string inner = strf("/snap/{0}/current/bin/{0}", base_name(path));
  return base_name(tree.real_path(path).value_or("")) == "snap" && tree.is_file(inner) ? inner
                                                                                       : path;
}

/// The one that stands for an install: its archive unpacked, its build folder, or Ollama's
/// libraries.
std::string program_in(const Tree& tree, const std::string& folder) {
  Strings paths{folder + "/ollama", folder + "/ollama.exe"};
  if (folder.ends_with("/lib/ollama"))
    append(paths, Strings{parent_of(parent_of(folder)) + "/bin/ollama",
                          parent_of(parent_of(folder)) + "/ollama.exe"});
  if (tree.glob(folder, "bin/*").size() == 1) paths.push_back(folder + "/bin/ollama");
  for (const std::string& path : paths)
    if (is_ollama(tree, path)) return path;
  // A folder of many people's programs is none of theirs.
  if (one_of(folder, {"/bin", "/usr/bin", "/usr/local/bin"})) return {};
  for (const char* place : {"/", "/build/bin/", "/build/bin/Release/"})
    for (const char* name : {"llama-server", "llama-cli", "whisper-cli", "llama-server.exe",
                             "llama-cli.exe", "whisper-cli.exe"})
      if (std::string path = folder + place + name; ggml_program_kind(tree, path)) return path;
  return {};
}

bool is_portable_comfyui(const Tree& tree, const std::string& folder) {
  return tree.is_folder(folder + "/python_embeded") && is_comfyui(tree, folder + "/ComfyUI");
}

Build read_with(SurveyOptions options, const std::string& program,
                const std::function<void(Survey&)>& read) {
  Build build{.kind = program.empty() ? TargetKind::application : TargetKind::program,
              .os = os_of_file(options.tree, program)};
  // conda knows its version, and can put another build in its place.
  if (const std::string prefix =
          parent_of(parent_of(options.tree.real_path(program).value_or("/")));
      !program.empty() && options.tree.is_folder(prefix + "/conda-meta"))
    if (auto environment = find_environment(options.tree, prefix, options.variables)) {
      options.variables = read_upkeep(options.tree, *environment, options.variables, false);
      build.python = environment->python;
    }
  Survey survey(options, build, program, options.cpu);
  read(survey);
  survey.finish();
  return build;
}

std::optional<Build> read_program(const SurveyOptions& options, const std::string& program) {
  if (is_ollama(options.tree, program))
    return read_with(options, program, [&](Survey& survey) { read_ollama(survey, program); });
  if (const auto kind = ggml_program_kind(options.tree, program))
    return read_with(options, program,
                     [&](Survey& survey) { read_ggml_program(survey, program, *kind); });
  const std::string name = to_string(Framework::koboldcpp);
  if (!lower(base_name(program)).starts_with(name) || is_library_name(base_name(program)) ||
      (!with_elf(options.tree, program, read_dynamic) &&
       os_of_file(options.tree, program) != Os::windows))
    return std::nullopt;
  Package package{.name = name, .framework = Framework::koboldcpp, .path = program};
  package.backend.set_unknown(
      "it unpacks its back ends when it starts, so name its process, as pid:NUMBER");
  return Build{.kind = TargetKind::program, .packages = {package}};
}

}  // namespace

bool holds_application(const Tree& tree, const std::string& folder) {
  return is_comfyui(tree, folder) || is_portable_comfyui(tree, folder) ||
         is_koboldcpp(tree, folder) || is_lm_studio(tree, folder) ||
         !program_in(tree, folder).empty();
}

std::optional<Build> read_application(const SurveyOptions& options, const std::string& path) {
  const Tree& tree = options.tree;
  if (!tree.is_folder(path)) {
    if (base_name(path) == "main.py" && is_comfyui(tree, parent_of(path)))
      return read_comfyui(options, parent_of(path));
    return read_program(options, behind_snap(tree, path));
  }
  if (is_comfyui(tree, path)) return read_comfyui(options, path);
  if (is_portable_comfyui(tree, path)) return read_comfyui(options, path + "/ComfyUI");
  if (is_koboldcpp(tree, path))
    return read_with(options, "", [&](Survey& survey) { read_koboldcpp(survey, path); });
  if (is_lm_studio(tree, path))
    return read_with(options, "", [&](Survey& survey) { read_lm_studio(survey, path); });
  const std::string program = program_in(tree, path);
  return program.empty() ? std::nullopt : read_program(options, program);
}

}  // namespace gpuwhy
