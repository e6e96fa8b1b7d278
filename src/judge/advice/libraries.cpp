// Where missing CUDA, ROCm and system libraries come from.
#include "base/escape.h"
#include "base/path.h"
#include "base/version.h"
#include "judge/advice/proposal.h"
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
    add_once(from.folders, row->wheel_folder(cuda_major, catalog.system));
  }
  return from;
}

/// Whether an installed wheel has lost one of the libraries, and an installer would take it for
/// whole.
bool has_lost(const Build& build, const std::string& wheel, const Strings& sonames) {
  return std::ranges::any_of(build.loads, [&](const Load& load) {
    return load.status == LoadStatus::missing && load.owner == wheel && has(sonames, load.soname) &&
           std::ranges::none_of(load.alternatives, &Alternative::suitable);
  });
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

Fix supply_cuda(const Catalog& catalog, const Strings& sonames, const Package& package,
                const Setting& setting) {
  const Build& build = *setting.build;
  const int major = cuda_major_of(package, sonames);
  Suppliers from = suppliers_of(catalog, sonames, major);
  const Suppliers absent = suppliers_of(catalog, not_on_disk(build, sonames), major);
  const std::string text =
      strf("Install {}{}.", prose_list(absent.products.empty() ? from.products : absent.products),
           major > 0 ? strf(" for CUDA {}", major) : "");
  Changes changes = changes_in(&build, std::nullopt);
  if (build.python.search_path.empty() || !changes.new_venv.empty() || major < 11 ||
      from.folders.empty())
    return {text};
  if (build.installer_of(package) == Installer::conda) {
    changes.conda_install = from.conda;
    ask_conda_for_cuda(major, build, *setting.host, changes);
    return fix_from(text, changes);
  }
  for (const std::string& wheel : absent.wheels)
    if (has_lost(build, wheel, sonames)) changes.remove.push_back(wheel);
  const std::string own = own_requirement(catalog, build, package, major);
  changes.steps.push_back({.index = own.empty() ? "" : index_of_installed(catalog, build, package),
                           .requirements = own.empty() ? absent.requirements : Strings{own},
                           .as_recorded = !own.empty() && !contains(own, "[")});
  Fix fix = fix_from(own.empty() ? text
                                 : strf("{} Asking for {} again brings what it lacks.", text,
                                        package.installed_as()),
                     changes);
  if (!own.empty() && profile_of(package.framework).cuda_wheels.finds_them) return fix;
  if (!own.empty())
    add_once(from.folders, catalog.system == Os::windows ? "nvidia/cudnn/bin" : "nvidia/cudnn/lib");
  fix.add(write_down(extend_search_path("Add its folder to LD_LIBRARY_PATH.",
                                        in_site_packages(build.python, from.folders)),
                     setting));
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
  fix.place = Place::system;
  if (host.system.is_like("arch")) fix.commands.push_back(shell_line(on_arch));
  return fix;
}

}  // namespace

Fix supply_libraries(const Catalog& catalog, const Strings& sonames, const Package& package,
                     const Setting& setting) {
  Strings system;
  std::optional<Backend> backend;
  for (const std::string& soname : sonames) {
    if (const VendorLibrary* row = catalog.vendor_library(soname))
      backend = row->backend;
    else
      system.push_back(soname);
  }
  Fix fix;
  if (backend == Backend::cuda) fix = supply_cuda(catalog, sonames, package, setting);
  if (backend == Backend::rocm && catalog.system == Os::windows)
    fix = {
        "Install AMD's HIP SDK, or its ROCm wheels for Windows, in the version that the package "
        "names.",
        {},
        Place::system};
  else if (backend == Backend::rocm)
    fix = supply_rocm(catalog, sonames, package, *setting.host);
  if (backend == Backend::xpu)
    fix = {
        "Install Intel's oneAPI runtime in the version that has it, and load its setvars.sh. For a "
        "wheel, install it again with its requirements, which bring that.",
        {},
        Place::system};
  if (!system.empty())
    fix.text += strf("{} whatever provides {}{}.", fix.text.empty() ? "Install" : " Also install",
                     prose_list(system),
                     catalog.system == Os::windows
                         ? ""
                         : "; your distribution's package manager can search by file name");
  return fix;
}

}  // namespace gpuwhy
