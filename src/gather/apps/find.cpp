// Which applications a machine has, by names and places alone.
#include "base/path.h"
#include "gather/apps/apps.h"
#include "gather/apps/readers.h"
#include "gather/launch/start.h"

namespace gpuwhy {
namespace {

struct Whereabouts {
  Framework framework;
  Strings programs;
  Strings folders;  // under the home folder
};

const std::vector<Whereabouts>& whereabouts() {
  static const std::vector<Whereabouts> all{
      {Framework::ollama, {"ollama"}},
      {Framework::llama_cpp, {"llama-server", "llama-cli"}, {"llama.cpp"}},
      {Framework::whisper_cpp, {"whisper-server", "whisper-cli"}, {"whisper.cpp"}},
      {Framework::comfyui, {}, {"comfy/ComfyUI", "ComfyUI"}},
      {Framework::vllm, {"vllm"}},
      {Framework::koboldcpp, {"koboldcpp*"}, {"koboldcpp"}},
      {Framework::lm_studio, {}, {".lmstudio", ".cache/lm-studio"}}};
  return all;
}

bool is_instance(const Tree& tree, const Whereabouts& app, int pid, const Strings& command) {
  const bool is_script = command.size() > 1 && base_name(command[0]).starts_with("python");
  const std::string program = command.empty() ? "" : command[is_script ? 1 : 0];
  if (app.framework == Framework::comfyui)
    return is_script && base_name(program) == "main.py" &&
           is_comfyui(tree, parent_of(path_join(strf("/proc/{}/cwd", pid), program)));
  // Its other commands are clients, or the server's own children.
  if (app.framework == Framework::ollama && !has(command, "serve") && !has(command, "start"))
    return false;
  return matches_any(app.programs, base_name(program));
}

std::string installed_at(const SurveyOptions& options, const Whereabouts& app) {
  const Tree& tree = options.tree;
  std::string unit = lower(to_string(app.framework)) + ".service";
  if (!tree.glob("/etc/systemd/system", "*.wants/" + unit).empty()) return unit;
  for (const std::string& name : app.programs)
    if (const std::string path =
            program_on_path(tree, name, options.variables, options.working_folder);
        !path.empty())
      // vLLM's is a script in its environment.
      return app.framework == Framework::vllm
                 ? parent_of(parent_of(tree.real_path(path).value_or(path)))
                 : path;
  if (const WindowsView windows = options.variables.contains("SYSTEMROOT")
                                      ? view_of_windows(tree, options.variables)
                                      : WindowsView();
      !windows.folder.empty())
    for (const std::string& name : app.programs) {
      Strings folders = windows.path;
      folders.push_back(windows.local(tree, lookup(options.variables, "LOCALAPPDATA")) +
                        "/Programs/" + name);
      for (const std::string& folder : folders)
        if (std::string path = entry_named(tree, folder, name + ".exe"); !path.empty()) return path;
    }
  for (const std::string& folder : options.variables.contains("HOME") ? app.folders : Strings())
    if (std::string path = path_join(lookup(options.variables, "HOME"), folder);
        holds_application(tree, path))
      return path;
  return {};
}

}  // namespace

std::vector<Application> find_applications(const SurveyOptions& options) {
  std::map<Framework, int> running;
  for (const int pid : all_processes(options.tree)) {
    const Strings command = command_of(options.tree, pid);
    for (const Whereabouts& app : whereabouts())
      if (is_instance(options.tree, app, pid, command)) running.emplace(app.framework, pid);
  }
  // Ollama starts llama.cpp's server as a child.
  if (running.contains(Framework::ollama) && running.contains(Framework::llama_cpp) &&
      has(family_of(options.tree, running[Framework::ollama]), running[Framework::llama_cpp]))
    running.erase(Framework::llama_cpp);
  std::vector<Application> found;
  for (const Whereabouts& app : whereabouts()) {
    const bool runs = running.contains(app.framework);
    const std::string target =
        runs ? strf("pid:{}", running[app.framework]) : installed_at(options, app);
    if (!target.empty()) found.push_back({to_string(app.framework), target, runs});
  }
  return found;
}

std::string application_named(const SurveyOptions& options, const std::string& word) {
  const auto plain = [](std::string_view name) {
    return replace_all(normalize_name(name), "-", "");
  };
  const auto is_named = [&](const Whereabouts& app) {
    return plain(to_string(app.framework)) == plain(word);
  };
  if (std::ranges::any_of(whereabouts(), is_named))
    for (const Application& found : find_applications(options))
      if (plain(found.name) == plain(word)) return found.target;
  for (const int pid : starts_with_any(word, {"llama-", "whisper-"}) ? all_processes(options.tree)
                                                                     : std::vector<int>())
    if (const Strings command = command_of(options.tree, pid);
        !command.empty() && base_name(command[0]) == word)
      return strf("pid:{}", pid);
  const std::string path =
      program_on_path(options.tree, word, options.variables, options.working_folder);
  return ggml_program_kind(options.tree, path) ? path : "";
}

}  // namespace gpuwhy
