// torchvision, torchaudio and Triton: released with torch, and imported after it.
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/tools.h"

namespace gpuwhy {
namespace {

/// `modules` are patterns for the libraries that its import loads, in order. Unless they are
/// required, it passes over those that are not there.
void read_companion(Survey& survey, const std::string& name, bool is_required,
                    std::initializer_list<const char*> modules) {
  const std::string folder = survey.site.module_folder(name);
  if (folder.empty()) return;
  Package package =
      survey.new_package(name, Framework::torch_companion, folder, survey.site.find(name));
  package.parent = "torch";
  const std::string version_file = folder + "/version.py";
  const StringMap values = parse_assignments(survey.text(version_file));
  if (values.contains("__version__")) package.version = lookup(values, "__version__");

  // Some releases of torchaudio refuse a torch whose CUDA differs even in its minor version.
  if (contains(survey.text(folder + "/_extension/utils.py"), "ta_version != t_version"))
    package.settings["cuda_must_match"] = "minor";

  Importer importer(survey, package);
  for (const char* name_pattern : modules) {
    const std::string pattern = replace_all(name_pattern, ".so", survey.format.module_suffix);
    for (const std::string& path :
         is_required ? survey.site.listed(folder, pattern) : survey.tree.glob(folder, pattern)) {
      importer.load(path);
      add_library(survey, package, path, Role::primary);
    }
  }
  // torchvision does without its image decoders if they fail to load.
  for (const std::string& path :
       survey.tree.glob(folder, strf("image*{}", survey.format.module_suffix)))
    importer.try_load(path);
  if (package.version.ends_with("+cpu")) package.backend.set(Backend::cpu, version_file);
  importer.finish();
}

void read_triton(Survey& survey) {
  const std::string folder = survey.site.module_folder("triton");
  if (folder.empty() || !survey.build.package("torch") || survey.on_windows()) return;
  Package package = survey.new_package("triton", Framework::triton, folder,
                                       survey.site.owner_of(folder + "/__init__.py"));
  package.parent = "torch";
  Importer importer(survey, package);
  importer.import(folder + "/_C", "libtriton");
  // It compiles a small Python module before its first kernel.
  package.missing_tools = missing_tools(survey, {Tool::c_compiler, Tool::python_headers});
  importer.finish();
}

}  // namespace

void read_torch_companions(Survey& survey) {
  read_companion(survey, "torchvision", true, {"_C.so", "_C.*.so", "_C_stable*.so"});
  read_companion(survey, "torchaudio", false,
                 {"lib/libtorchaudio.so", "lib/libtorchaudio.*.so", "lib/_torchaudio.so",
                  "lib/_torchaudio.*.so"});
  read_triton(survey);
}

}  // namespace gpuwhy
