#include "gather/software/survey.h"

#include "base/parallel.h"
#include "base/path.h"
#include "base/version.h"
#include "gather/software/libraries.h"
#include "gather/toolkits/toolkits.h"

namespace gpuwhy {
namespace {

LoaderSystem system_for(ObjectCache& objects, const std::string& program, const std::string& cpu) {
  const Object* object = objects.get(program).value_or(nullptr);
  if (!object || !object->dynamic) return {objects.tree(), cpu, ""};
  return {objects.tree(), object->dynamic->identity.cpu(), object->dynamic->interpreter};
}

StringMap loader_variables(StringMap variables) {
  std::erase_if(variables, [](const auto& entry) { return !is_loader_variable(entry.first); });
  return variables;
}

std::optional<Backend> backend_of_code(const Library& library) {
  if (!library.kpack_paths.empty()) return Backend::rocm;
  if (library.groups.empty()) return std::nullopt;
  return backend_of(library.groups[0].entries[0].code.arch.vendor);
}

}  // namespace

Survey::Survey(const SurveyOptions& options, Build& target, const std::string& program,
               const std::string& cpu)
    : tree(options.tree),
      catalog(options.catalog),
      detail(options.detail),
      build(target),
      site(tree, build.python, build.kind != "library", build.notes),
      objects(tree),
      loader{objects, system_for(objects, program, cpu), loader_variables(options.variables),
             options.working_folder, options.uninstalled},
      started(loader),
      all_variables_(options.variables) {
  build.variables = loader.variables;
  build.cpu.set(loader.system.cpu(), program.empty() ? "the ELF header" : program);
  if (!loader.system.cache_damage().empty())
    build.notes.push_back("/etc/ld.so.cache: " + loader.system.cache_damage());
  for (const Installed& installed : site.installed())
    build.distributions.push_back(installed.distribution);
  build.overlaps = site.overlaps();
  if (!program.empty()) start_up = started.start(program);
}

Package Survey::new_package(std::string name, std::string framework, std::string path,
                            const Installed* installed) {
  Package package{
      .name = std::move(name), .framework = std::move(framework), .path = std::move(path)};
  if (!installed) return package;
  claim(installed);
  package.version = installed->distribution.version;
  if (installed->distribution.name != package.name)
    package.distribution = installed->distribution.name;
  for (const std::string& line : site.requirements(*installed))
    if (marker_holds(after(line, ";"), {build.python.version.value, build.cpu.value}))
      package.requirements.emplace_back(trim(before(line, ";")));
  return package;
}

const Strings& Survey::other_library_folders() {
  if (other_folders_) return *other_folders_;
  Strings folders;
  for (const char* pattern : {"nvidia/*/lib", "_rocm_sdk_*/lib", "_rocm_sdk_*/lib/*/lib",
                              "cusparselt/lib", "tensorrt*libs", "torch/lib"})
    append(folders, site.glob(pattern));
  if (!build.python.prefix.empty() && build.python.prefix != "/usr")
    append(folders, tree.glob(build.python.prefix, "lib"));
  for (const Toolkit& toolkit : find_toolkits(tree, all_variables_))
    if (toolkit.path != "/usr") append(folders, library_folders(tree, toolkit));
  return other_folders_.emplace(std::move(folders));
}

const Library& Survey::library(const std::string& path) {
  const auto [slot, added] = libraries_.try_emplace(path);
  if (added) slot->second = read_library(tree, path, loader.variables);
  return slot->second;
}

void Survey::settle_backend(Package& package) const {
  std::map<Backend, std::string> offered;
  for (const Library& library : package.libraries)
    if (const auto backend = backend_of_code(library); backend && library.role == Role::primary)
      offered.emplace(*backend, library.path);
  // One with libraries for both vendors follows the framework beside it.
  const Fact<Backend>& beside = build.packages[0].backend;
  if (offered.size() > 1 && beside.known() && offered.contains(beside.value))
    package.backend.fill(beside.value, offered.at(beside.value));
  else if (offered.size() > 1 && !package.backend.known())
    return package.backend.set_unknown(
        "it has libraries for both vendors, and chooses one when it starts");
  for (const auto& [backend, path] : offered) package.backend.fill(backend, path);
  for (const Load& load : build.loads) {
    if (load.package != package.name || load.need == Need::optional) continue;
    const std::string name = base_name(load.soname);
    const VendorLibrary* row = catalog.vendor_library(name);
    const std::string source = strf("{}, which needs {}", load.requester, name);
    if (row && package.backend.unknown() && package.backend.source.empty())
      package.backend.set(row->backend, source);
    if (load.status == LoadStatus::driver && package.backend.source.empty())
      package.backend.set(Backend::cuda, source);
  }
  if (const Package* parent = build.package(package.parent);
      parent && package.backend.source.empty())
    package.backend = parent->backend;

  for (const Library& library : package.libraries) {
    if (library.role != Role::primary) continue;
    if (!library.cuda_version.empty())
      package.runtime_version.fill(library.cuda_version, library.path);
    if (!library.damage.empty() && !package.backend.known())
      package.backend.set_unknown(library.path + ": " + library.damage);
  }
  for (const Load& load : build.loads)
    if (load.package == package.name &&
        one_of(library_stem(load.soname), {"libcudart", "libamdhip64"}) &&
        !library_version(load.soname).empty())
      package.runtime_version.fill(
          Version(library_version(load.soname)).head(1),
          strf("{}, which needs {}", load.requester, base_name(load.soname)));
  if (package.backend.unknown() && package.backend.source.empty())
    package.backend.set(Backend::cpu,
                        package.path + ", which has no GPU code and needs no GPU library");
}

void Survey::finish() {
  std::vector<std::pair<const std::string, Library>*> unread;
  for (const Package& package : build.packages)
    for (const Library& library : package.libraries)
      if (const auto [slot, added] = libraries_.try_emplace(library.path); added)
        unread.push_back(&*slot);
  parallel_for(unread.size(), [&](size_t i) {
    unread[i]->second = read_library(tree, unread[i]->first, loader.variables);
  });

  for (Package& package : build.packages) {
    for (Library& library : package.libraries) {
      const Role role = library.role;
      library = libraries_.at(library.path);
      library.role = role;
    }
    std::erase_if(package.libraries, [](const Library& library) {
      return library.role != Role::primary && library.groups.empty() &&
             library.kernel_files.empty() && library.kpack_paths.empty() && library.damage.empty();
    });
    settle_backend(package);
  }
}

void add_library(const Survey& survey, Package& package, const std::string& path, Role role) {
  const auto info = survey.tree.stat(path);
  if (!info) return;
  for (Library& known : package.libraries) {
    if (survey.tree.stat(known.path).value_or(FileInfo()).id != info->id) continue;
    known.role = std::min(known.role, role);
    return;
  }
  package.libraries.push_back({.path = path, .role = role});
}

}  // namespace gpuwhy
