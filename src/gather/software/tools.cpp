#include "gather/software/tools.h"

#include "base/path.h"

namespace gpuwhy {
namespace {

bool has_program(const Survey& survey, const char* variable, const Strings& names) {
  // It may hold a launcher and options, so it is taken at its word.
  if (!survey.any_variable(variable).empty()) return true;
  Strings folders = words(survey.any_variable("PATH"), ":");
  // The environment may not be active now, and will be when it is used.
  append(folders, Strings{survey.build.python.prefix + "/bin", "/usr/bin"});
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return !survey.tree.glob(folder, name).empty(); });
  });
}

bool is_in_toolkit(const Survey& survey, const std::string& file) {
  Strings homes = survey.tree.glob("/usr/local", "cuda*");
  append(homes, Strings{survey.variable("CUDA_HOME"), survey.variable("CUDA_PATH"), "/usr",
                        "/opt/cuda", survey.build.python.prefix});
  append(homes, survey.tree.glob(survey.build.python.prefix, "targets/*"));
  return std::ranges::any_of(homes, [&](const std::string& home) {
    return !home.empty() && survey.tree.exists(path_join(home, file));
  });
}

bool has_python_headers(const Survey& survey) {
  const PythonEnvironment& python = survey.build.python;
  const auto program = survey.tree.real_path(python.executable);
  if (!program) return true;
  // A venv that was made with --copies names its installation in pyvenv.cfg alone.
  const std::string home =
      lookup(parse_pairs(survey.tree.text(python.prefix + "/pyvenv.cfg"), '='), "home");
  const std::string pattern = strf("../include/python{}*/Python.h", python.version.value);
  return !survey.tree.glob(parent_of(*program), pattern).empty() ||
         (!home.empty() && !survey.tree.glob(home, pattern).empty());
}

bool has_tool(const Survey& survey, Tool tool) {
  switch (tool) {
    case Tool::c_compiler: return has_program(survey, "CC", {"gcc", "clang", "*-conda-*-gcc"});
    case Tool::cxx_compiler: return has_program(survey, "CXX", {"c++", "g++", "*-conda-*-g++"});
    case Tool::python_headers: return has_python_headers(survey);
    case Tool::nvcc:
      return has_program(survey, "CUDACXX", {"nvcc"}) || is_in_toolkit(survey, "bin/nvcc");
    case Tool::cuda_headers:
      return !survey.site.glob("nvidia/*/include/cuda_runtime.h").empty() ||
             is_in_toolkit(survey, "include/cuda_runtime.h");
  }
  return true;
}

}  // namespace

std::vector<Tool> missing_tools(const Survey& survey, std::vector<Tool> tools) {
  if (survey.loader.uninstalled || survey.build.python.prefix.empty()) return {};
  std::erase_if(tools, [&](Tool tool) { return has_tool(survey, tool); });
  return tools;
}

}  // namespace gpuwhy
