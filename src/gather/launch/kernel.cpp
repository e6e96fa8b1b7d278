// A Jupyter kernel, after jupyter_client's kernelspec.
#include <re2/re2.h>
#include "base/path.h"
#include "formats/flat_json.h"
#include "gather/launch/start.h"

namespace gpuwhy {

std::string find_kernel(const Tree& tree, const StringMap& variables, const std::string& name) {
  Strings folders = words(lookup(variables, "JUPYTER_PATH"), ":");
  for (const auto& [variable, below] : {std::pair("VIRTUAL_ENV", "/share/jupyter"),
                                        {"CONDA_PREFIX", "/share/jupyter"},
                                        {"JUPYTER_DATA_DIR", ""},
                                        {"XDG_DATA_HOME", "/jupyter"},
                                        {"HOME", "/.local/share/jupyter"}})
    if (variables.contains(variable)) folders.push_back(lookup(variables, variable) + below);
  append(folders, Strings{"/usr/local/share/jupyter", "/usr/share/jupyter"});
  for (const std::string& folder : folders)
    for (const std::string& path : tree.glob(folder, "kernels/*/kernel.json"))
      if (lower(base_name(parent_of(path))) == lower(name)) return path;
  return {};
}

Result<Start> read_kernel(const Tree& tree, const Start& inherited, const std::string& file) {
  GPUWHY_TRY(
      json, tree.read(file).and_then([](const std::string& text) { return read_flat_json(text); }));
  Start start = inherited;
  start.launch.kernel_file = file;
  start.command = list_in(json, "argv");
  if (start.command.empty()) return fail("it has no argv, so it is no Jupyter kernel");
  for (std::string& word : start.command)
    word = replace_all(word, "{resource_dir}", parent_of(file));
  // Jupyter puts its own Python in the place of a bare name.
  if (const std::string own = strf("{}/bin/python", before(file, "/share/jupyter/"));
      matches("python*", start.command[0]) && tree.is_file(own))
    start.command[0] = own;
  for (const auto& [key, value] : json)
    if (std::string braced = value; key.starts_with("env/")) {
      RE2::GlobalReplace(&braced, R"(\$(\w+))", R"(${\1})");
      start.variables[key.substr(4)] = with_values(braced, inherited.variables);
    }
  return start;
}

}  // namespace gpuwhy
