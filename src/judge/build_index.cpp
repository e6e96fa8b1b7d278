#include "judge/build_index.h"

namespace gpuwhy {

Loads driver_loads_of(const Build& build) {
  Loads loads;
  for (const Load& load : build.loads)
    if (load.driver) loads.push_back(&load);
  return loads;
}

BuildIndex::BuildIndex(const Build& build) : build_(build), driver_loads_(driver_loads_of(build)) {
  for (const Load& load : build.loads) loads_[load.package].push_back(&load);
  for (const Package& package : build.packages) {
    bringers_.emplace(profile_named(package.name).publishing.brings, &package);
    for (const std::string& line : package.requirements)
      if (const auto requirement = parse_requirement(line))
        requirers_.emplace(requirement->name, &package);
  }
}

Loads BuildIndex::loads_of(const Package& package, size_t variant) const {
  const Package* parent = build_.package(package.parent);
  // Manifests may list a library that the package would pass over.
  const auto is_passed_over = [&](const Load& load) {
    return parent && (is_for_other_release(load.requester, *parent) ||
                      is_for_other_release(load.soname, *parent));
  };
  const auto found = loads_.find(package.name);
  Loads own = found == loads_.end() ? Loads() : found->second;
  std::erase_if(own, [&](const Load* load) {
    return load->variant.value_or(variant) != variant || is_passed_over(*load);
  });
  return own;
}

const Package* BuildIndex::user_of(const Package& package) const {
  const auto first = [](const auto& packages, const std::string& name) {
    const auto found = packages.find(name);
    return found == packages.end() ? nullptr : found->second;
  };
  const Package* bringer = first(bringers_, package.name);
  if (profile_of(package.framework).recognised ||
      !profile_named(package.name).publishing.brings.empty())
    return bringer;
  const Package* requirer = first(requirers_, package.installed_as());
  return bringer && (!requirer || bringer < requirer) ? bringer : requirer;
}

}  // namespace gpuwhy
