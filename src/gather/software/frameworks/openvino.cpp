// OpenVINO. Each kind of device has a plug-in, which the core opens from beside itself.
#include "base/path.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/intel_backends.h"

namespace gpuwhy {

void read_openvino(Survey& survey) {
  const std::string folder = survey.site.module_folder("openvino");
  const Installed* installed = survey.site.find("openvino");
  // Its add-ons leave a folder of that name behind.
  if (folder.empty() || (!installed && survey.tree.glob(folder, "_pyopenvino.*").empty())) return;
  Package package = survey.new_package("openvino", Framework::openvino, folder, installed);
  package.also_for_cpu = true;
  Importer importer(survey, package);
  if (survey.on_windows()) importer.process().dll_folders().added.push_back(folder + "/libs");
  importer.import(folder, "_pyopenvino");
  importer.import_finished();
  const Mapped* core = importer.process().find(survey.format.library("openvino") + "*");
  const std::string libraries = core ? survey.tree.tidy(parent_of(core->path)) : folder + "/libs";
  if (open_openvino_plugin(survey, importer, libraries))
    package.backend.set(Backend::openvino, "its plug-in for GPUs, in " + libraries);
  else if (core)
    package.backend.set(Backend::cpu, libraries + ", which has no plug-in for GPUs");
  else
    package.backend.set_unknown("its own libraries were not found");
  importer.finish();
}

}  // namespace gpuwhy
