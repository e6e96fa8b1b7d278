#include "judge/advise_libraries.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/version.h"
#include "judge/launchers.h"
#include "judge/plan/changes.h"

namespace gpuwhy {
namespace {

/// The requirement through which a framework brings the right versions of all its CUDA wheels.
std::string own_requirement(const Catalog& catalog, const Build& build, const Package& package,
                            int cuda_major) {
  const Distribution* installed = build.distribution(package.installed_as());
  const CudaWheels& wheels = profile_of(package.framework).cuda_wheels;
  if (!installed || installed->installer == Installer::conda) return {};
  const bool by_extras =
      !wheels.extras.empty() && Version(installed->version) >= Version(wheels.since);
  const bool declared =
      wheels.declared && std::ranges::any_of(package.requirements, [&](const auto& line) {
        return catalog.is_vendor_wheel(line);
      });
  if (!by_extras && !declared) return {};
  return strf("{}{}=={}", installed->name, strf(fmt::runtime(wheels.extras), cuda_major),
              installed->version);
}

int cuda_major_of(const Package& package, const Strings& sonames) {
  for (const std::string& soname : sonames)
    if (one_of(library_stem(soname), {"libcudart", "libcublas", "libcublasLt"}))
      return Version(library_version(soname)).part(0);
  return Version(package.runtime_version.value).part(0);
}

/// Where some CUDA libraries come from.
struct Suppliers {
  Strings products;
  Strings wheels;
  Strings requirements;
  Strings conda;
  Strings folders;  // under site-packages
};

Suppliers suppliers_of(const Catalog& catalog, const Strings& sonames, int cuda_major) {
  Suppliers from;
  for (const std::string& soname : sonames) {
    const VendorLibrary* row = catalog.vendor_library(soname);
    if (!row || row->backend != Backend::cuda) continue;
    const std::string version = library_version(soname);
    add_once(from.products,
             row->versions.empty() && version != "0" ? row->name + " " + version : row->name);
    if (row->wheel.empty()) continue;
    const int own_major = Version(version).part(0);
    const std::string pin = own_major > 1 ? strf("=={}.*", own_major) : "";
    add_once(from.wheels, row->wheel_name(cuda_major));
    add_once(from.requirements, row->wheel_name(cuda_major) + pin);
    add_once(from.conda, row->conda + pin);
    add_once(from.folders, row->wheel_folder(cuda_major));
  }
  return from;
}

Strings in_site_packages(const PythonEnvironment& python, Strings folders) {
  const auto own = std::ranges::find_if(python.search_path, [&](const std::string& folder) {
    return is_under(folder, python.prefix);
  });
  const std::string& site = own == python.search_path.end() ? python.search_path[0] : *own;
  for (std::string& folder : folders) folder = path_join(site, folder);
  return folders;
}

Strings not_on_disk(const Build& build, Strings sonames) {
  std::erase_if(sonames, [&](const std::string& soname) {
    return std::ranges::any_of(build.loads, [&](const Load& load) {
      return load.soname == soname &&
             std::ranges::any_of(load.alternatives, &Alternative::suitable);
    });
  });
  return sonames;
}

Fix supply_cuda(const Catalog& catalog, const Strings& sonames, const Build& build,
                const Package& package) {
  const int major = cuda_major_of(package, sonames);
  Suppliers from = suppliers_of(catalog, sonames, major);
  const std::string text = strf("Install {} for CUDA {}.", prose_list(from.products), major);
  Changes changes = changes_in(&build, std::nullopt);
  if (build.python.search_path.empty() || !changes.new_venv.empty() || major < 11 ||
      from.folders.empty())
    return {text};
  if (build.installer_of(package) == Installer::conda) {
    changes.conda_install = from.conda;
    changes.conda_install.push_back(strf("cuda-version={}.*", major));
    return fix_from(text, changes);
  }
  // The installer would take a wheel that has lost its files for complete.
  for (const std::string& wheel : suppliers_of(catalog, not_on_disk(build, sonames), major).wheels)
    if (build.distribution(wheel)) changes.remove.push_back(wheel);
  const std::string own = own_requirement(catalog, build, package, major);
  changes.steps.push_back({"", own.empty() ? from.requirements : Strings{own}});
  Fix fix = fix_from(text, changes);
  if (!own.empty() && profile_of(package.framework).cuda_wheels.finds_them) return fix;
  if (!own.empty()) add_once(from.folders, "nvidia/cudnn/lib");
  append(fix.commands,
         write_down(extend_search_path("", in_site_packages(build.python, from.folders))).commands);
  return fix;
}

Fix supply_rocm(const Catalog& catalog, const Strings& sonames, const Package& package,
                const Host& host) {
  std::string version =
      package.runtime_version.known() ? " " + Version(package.runtime_version.value).head(1) : "";
  Strings parts;
  Strings on_arch{"sudo", "pacman", "-S", "rocm-hip-sdk"};
  for (const std::string& soname : sonames) {
    const VendorLibrary* row = catalog.vendor_library(soname);
    if (row && row->backend == Backend::rocm && row->name != title(row->backend))
      add_once(parts, row->name);
    if (soname.starts_with("libMIOpen")) add_once(on_arch, "miopen-hip");
    if (soname.starts_with("libmigraphx")) add_once(on_arch, "migraphx");
    if (library_stem(soname) == "libamdhip64" && !library_version(soname).empty())
      version = " " + library_version(soname);
  }
  Fix fix{
      strf("Install ROCm{}{}, from AMD (https://rocm.docs.amd.com) or your distribution. This "
           "package does not bring it.",
           version, parts.empty() ? "" : ", with " + prose_list(parts))};
  if (host.system.is_like("arch")) fix.commands.push_back(shell_line(on_arch));
  return fix;
}

}  // namespace

Fix fix_from(std::string text, const Changes& changes) {
  Fix fix{std::move(text)};
  for (const Strings& command : commands_for(changes)) fix.commands.push_back(shell_line(command));
  return fix;
}

Fix supply_libraries(const Catalog& catalog, const Strings& sonames, const Build& build,
                     const Package& package, const Host& host) {
  Strings system;
  std::optional<Backend> backend;
  for (const std::string& soname : sonames) {
    if (const VendorLibrary* row = catalog.vendor_library(soname))
      backend = row->backend;
    else
      system.push_back(soname);
  }
  Fix fix;
  if (backend == Backend::cuda) fix = supply_cuda(catalog, sonames, build, package);
  if (backend == Backend::rocm) fix = supply_rocm(catalog, sonames, package, host);
  if (!system.empty())
    fix.text += strf(
        "{} whatever provides {}; your distribution's package manager can search by file name.",
        fix.text.empty() ? "Install" : " Also install", prose_list(system));
  return fix;
}

}  // namespace gpuwhy
