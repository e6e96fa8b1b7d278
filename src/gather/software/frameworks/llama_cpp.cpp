// llama.cpp, as conda installs it, and llama-cpp-python, which bundles it or uses conda's.
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/ggml.h"

namespace gpuwhy {
namespace {

void read_llama(Survey& survey, Package package, const std::string& folder) {
  Importer importer(survey, package);
  if (survey.on_windows()) importer.process().dll_folders().on_path.push_back(folder);
  importer.load(path_join(folder, survey.format.library("llama")),
                {.global = true, .search = DllSearch::standard});
  // Before ggml was split by backend, the kernels were in these two.
  for (const char* name : {"llama", "ggml"})
    add_library(survey, package, path_join(folder, survey.format.library(name)), Role::primary);
  load_ggml_backends(survey, importer, {folder, parent_of(folder) + "/bin"});
  importer.finish();
}

}  // namespace

void read_llama_cpp(Survey& survey) {
  const std::string shared = survey.build.python.prefix + "/lib";
  if (const std::string module = survey.site.module_folder("llama_cpp"); !module.empty()) {
    std::string folder = survey.variable("LLAMA_CPP_LIB_PATH");
    for (const std::string& candidate : {module + "/lib", module, shared})
      if (folder.empty() &&
          survey.tree.exists(path_join(candidate, survey.format.library("llama"))))
        folder = candidate;
    read_llama(survey,
               survey.new_package("llama-cpp-python", Framework::llama_cpp, module,
                                  survey.site.find("llama-cpp-python")),
               folder.empty() ? module + "/lib" : folder);
  } else if (const Installed* installed = survey.site.find("llama-cpp");
             installed && survey.tree.exists(shared + "/libllama.so")) {
    read_llama(survey, survey.new_package("llama-cpp", Framework::llama_cpp, shared, installed),
               shared);
  }
}

}  // namespace gpuwhy
