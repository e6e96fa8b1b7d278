// CTranslate2, and faster-whisper, which runs on it and not on torch.
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

std::string core_library(const Survey& survey, const Process& process, const std::string& folder) {
  if (const Mapped* mapped = process.find("libctranslate2*")) return mapped->path;
  const Strings bundled = survey.tree.glob(folder + ".libs", "libctranslate2*");
  return bundled.empty() ? "" : bundled[0];
}

/// Older releases import their model converters, and with them torch, whenever torch is there.
bool imports_torch(const Survey& survey, const std::string& folder) {
  return contains(survey.text(folder + "/__init__.py"), "\nfrom ctranslate2 import converters");
}

void read_faster_whisper(Survey& survey) {
  const std::string folder = survey.site.module_folder("faster_whisper");
  if (folder.empty()) return;
  Package package = survey.new_package("faster-whisper", Framework::faster_whisper, folder,
                                       survey.site.find("faster-whisper"));
  package.parent = "ctranslate2";
  Importer(survey, package).finish();
}

}  // namespace

void read_ctranslate2(Survey& survey) {
  const std::string folder = survey.site.module_folder("ctranslate2");
  if (folder.empty()) return;
  Package package = survey.new_package("ctranslate2", Framework::ctranslate2, folder,
                                       survey.site.find("ctranslate2"));
  package.also_for_cpu = true;
  Importer importer(survey, package);
  const auto torch = survey.imported.find("torch");
  if (torch != survey.imported.end() && imports_torch(survey, folder))
    importer.process() = torch->second;
  else
    importer.allow_torch_first();
  if (survey.on_windows()) {
    replay_ctranslate2_dlls(survey, package, importer);
    importer.finish();
    return read_faster_whisper(survey);
  }
  importer.import(folder, "_ext");
  importer.import_finished();

  const std::string core = core_library(survey, importer.process(), folder);
  add_library(survey, package, core, Role::primary);
  bool names_cublas = false;
  for (const std::string& name : strings_in(survey.tree, core, "libcublas.so.")) {
    if (!name.starts_with("lib") || !is_library_name(name)) continue;
    names_cublas = true;
    importer.load_driver(core);
    importer.load(name, {.need = Need::gpu, .caller = core, .lazy = true});
  }
  if (importer.ok() && !names_cublas && !importer.process().find("libcublas*") &&
      survey.has_gpu_code(core) && !survey.library(core).cuda_version.empty())
    package.unfamiliar = "it does not name the cuBLAS that it opens";
  // torch may have loaded a cuDNN that CTranslate2 has no use for.
  const Mapped* mapped = importer.process().find("libctranslate2*");
  if (mapped && std::ranges::any_of(mapped->object->dynamic->needed,
                                    [](const auto& name) { return name.starts_with("libcudnn"); }))
    importer.load_cudnn_parts();
  importer.finish();
  read_faster_whisper(survey);
}

}  // namespace gpuwhy
