// The packages that a row of data/software.tsv describes.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/backends.h"
#include "gather/software/frameworks/frameworks.h"
#include "gather/software/preloader.h"
#include "gather/software/tools.h"

namespace gpuwhy {
namespace {

std::string imported_library(const Survey& survey, const Installed& installed,
                             const SoftwareRow& row) {
  for (const std::string& pattern : row.imports)
    if (const Strings found = survey.site.listed(installed.folder, pattern); !found.empty())
      return survey.tree.tidy(found[0]);
  return {};
}

/// NVIDIA's wheels come first, then the loader's own search, then the toolkits.
Strings places_of(Survey& survey, const Strings& names) {
  Strings places;
  for (const std::string& name : names)
    for (const auto& copy : survey.site.libraries_named(name)) places.push_back(copy.first);
  append(places, names);
  Strings folders = survey.other_library_folders();
  for (const std::string& folder : survey.other_library_folders())
    for (const char* nvvm : {"/../nvvm/lib64", "/../../../nvvm/lib64"})
      folders.push_back(folder + nvvm);
  for (const std::string& folder : folders)
    for (const std::string& name : names) places.push_back(path_join(folder, name));
  return places;
}

void open_by_name(Survey& survey, const SoftwareRow& row, const std::string& caller,
                  Importer& importer) {
  const LoadOptions options{.need = Need::gpu, .caller = caller, .lazy = true};
  for (const std::string& choices : row.opens) {
    const Strings names = words(choices, "|");
    const Strings places = row.searches ? places_of(survey, names)
                                        : Strings{names[0], "/usr/local/cuda/lib64/" + names[0]};
    const auto found = std::ranges::find_if(places, [&](const std::string& place) {
      return importer.rehearse(place, {.lazy = true, .caller = caller}).succeeded();
    });
    importer.load(found == places.end() ? names[0] : *found, options);
  }
  if (!row.opens.empty()) importer.load_cudnn_parts();
}

/// One that compiles at run time is for the CUDA version of the compiler that it finds.
void note_compiler(const Process& process, Variant& cuda) {
  for (const char* pattern : {"libnvrtc.so.*", "libcudart.so.*"})
    if (const Mapped* library = process.find(pattern))
      cuda.runtime_version.fill(Version(library_version(library->path)).head(1), library->path);
}

/// A build with other files than its row expects, such as conda's, keeps them outside the module.
void add_code(const Survey& survey, const Installed& installed, const std::string& library,
              size_t mapped_before, Importer& importer) {
  Strings paths{library};
  const std::vector<Mapped>& mapped = importer.process().mapped();
  for (size_t i = mapped_before; i < mapped.size(); ++i) {
    const std::string path = survey.tree.tidy(mapped[i].path);
    const Installed* owner = survey.site.owner_of(path);
    if (!owner || owner == &installed) paths.push_back(path);
  }
  if (!importer.ok())
    for (const RecordEntry& file : installed.files) paths.push_back(file.path);
  for (const std::string& path : paths)
    if (path == library || (!survey.catalog.vendor_library(path) && survey.has_gpu_code(path)))
      importer.add_own_library(path);
}

void read_listed(Survey& survey, const Installed& installed, const SoftwareRow& row,
                 const std::string& library) {
  const std::string& name = installed.distribution.name;
  Package package =
      survey.new_package(name, Framework::generic,
                         library.empty() ? installed.folder : parent_of(library), &installed);
  package.also_for_cpu = true;
  if (library.empty()) package.parent = "torch";
  Importer importer(survey, package);
  const size_t mapped_before = importer.process().mapped().size();
  if (!library.empty()) {
    if (row.searches) Preloader(survey, installed, importer).prepare(library);
    importer.import_or_load(library);
    add_code(survey, installed, library, mapped_before, importer);
  }
  const bool has_code = std::ranges::any_of(
      package.libraries, [&](const Library& own) { return survey.has_gpu_code(own.path); });
  const bool has_route =
      !row.route.empty() && !strings_in(survey.tree, library, row.route_sign).empty();
  if (has_code || row.compiles) open_by_name(survey, row, library, importer);
  if (row.compiles) {
    Variant cuda{{FactState::known, Backend::cuda, name + ", which compiles for CUDA as it runs"}};
    note_compiler(importer.process(), cuda);
    importer.add_variant(cuda, [&] { importer.load_driver(library); });
    if (has_route) importer.add_variant({{.source = unjudged_route(row.route)}}, [] {});
  } else if (has_route && !has_code) {
    package.backend.set_unknown(
        strf("it has no CUDA code; {}", to_string(unjudged_route(row.route))));
  } else if (!has_code && importer.ok()) {
    package.backend.set(Backend::cpu, library + ", which has no GPU code and loads none");
  }
  if (row.precompiled.empty() || !survey.site.find(row.precompiled))
    package.missing_tools = missing_tools(survey, row.tools);
  importer.finish();
}

}  // namespace

void read_listed_packages(Survey& survey) {
  for (const Installed& installed : survey.site.installed()) {
    const Distribution& distribution = installed.distribution;
    const SoftwareRow* row = survey.catalog.software_row(distribution.name, distribution.version);
    if (!row || installed.info.empty() || survey.build.package(distribution.name)) continue;
    if (row->incidental && survey.site.find(row->precompiled)) continue;
    // With other files than the row expects, it is read as any other distribution is.
    const std::string library = imported_library(survey, installed, *row);
    if (!library.empty() || row->imports.empty()) read_listed(survey, installed, *row, library);
  }
}

}  // namespace gpuwhy
