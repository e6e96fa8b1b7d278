#include "catalog/project_libraries.h"

#include "base/version.h"

namespace gpuwhy {

std::optional<std::pair<int, std::string>> vendor_pin(const Catalog& catalog, const Needs& needs,
                                                      const std::string& stem) {
  const VendorLibrary* row = catalog.vendor_library(stem + ".so");
  for (const int major : {13, 12, 11})
    if (row && needs.contains(row->wheel_name(major)))
      return std::pair(major, version_of(needs, row->wheel_name(major)));
  return std::nullopt;
}

void settle_libraries(const Catalog& catalog, const Needs& needs, const Release& release,
                      Package& package, Build& build) {
  const CudaWheels& wheels = profile_of(package.framework).cuda_wheels;
  if (!package.backend.is(Backend::cuda) || wheels.declared || !package.parent.empty()) return;
  const std::string& image = build.project->image;
  const int major = Version(release.runtime).part(0);
  const Strings extras = words(strf(fmt::runtime(wheels.extras), major), "[],");
  const Strings& asked = needs.at(package.installed_as()).wanted.extras;
  const bool by_extras =
      !extras.empty() && Version(release.version) >= Version(wheels.since) &&
      std::ranges::all_of(extras, [&](const std::string& extra) { return has(asked, extra); });
  const Package* torch = build.package(to_string(Framework::torch));
  const int torchs =
      torch && torch->backend.is(Backend::cuda) ? Version(torch->runtime_version.value).part(0) : 0;
  const VendorLibrary* cublas = catalog.vendor_library("libcublas.so");
  const bool by_wheels = by_extras || torchs == major ||
                         (cublas && needs.contains(cublas->wheel_name(major)) &&
                          (!wheels.any_cudnn || vendor_pin(catalog, needs, "libcudnn")));
  const bool by_image = Version(after(image, "cuda:")).part(0) == major &&
                        !contains(image, "-base") &&
                        (!wheels.any_cudnn || contains(image, "cudnn"));
  if (!by_wheels && !by_image) package.unsupplied = torchs ? Strings() : release.install;
  if (by_wheels && !by_image && !wheels.finds_them)
    add_once(build.conditions, "once NVIDIA's wheels are on its search path");
  const std::string cudnn = strf("nvidia-cudnn-cu{}", major);
  if (by_extras && wheels.any_cudnn && !torchs && !needs.contains(cudnn))
    build.distributions.push_back({.name = cudnn, .source = package.path});
  // An unpinned one is the newest that its limits allow.
  for (Distribution& distribution : build.distributions)
    if (distribution.name == cudnn && distribution.version.empty() && !torchs &&
        !catalog.cudnn_limits.empty() &&
        (!needs.contains(cudnn) ||
         satisfies(catalog.cudnn_limits.back().dropped_by, needs.at(cudnn).wanted.limits)
             .value_or(false)))
      distribution.version = catalog.cudnn_limits.back().dropped_by + " or later";
}

}  // namespace gpuwhy
