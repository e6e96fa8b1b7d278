#include "gather/loader/vulkan.h"

#include "base/path.h"
#include "formats/flat_json.h"
#include "gather/loader/binary_formats.h"
#include "model/arch.h"

namespace gpuwhy {
namespace {

Strings usual_icd_folders(const Tree& tree, const Mapped* loader, const StringMap& variables) {
  const std::string home = lookup(variables, "HOME");
  Strings bases;
  const auto add = [&](const char* name, const std::string& otherwise) {
    const std::string value = lookup(variables, name);
    append(bases, words(value.empty() ? otherwise : value, ":"));
  };
  add("XDG_CONFIG_HOME", home.empty() ? "" : home + "/.config");
  add("XDG_CONFIG_DIRS", "/etc/xdg");
  // conda's loader has a folder of its environment compiled in, which differs between its builds.
  if (const std::string prefix = loader ? parent_of(parent_of(tree.tidy(loader->path))) : "";
      loader && tree.is_folder(prefix + "/conda-meta"))
    for (const std::string& text : strings_in(tree, loader->path, base_name(prefix) + "/"))
      if (text.starts_with('/') && one_of(base_name(text), {"etc", "share"})) bases.push_back(text);
  bases.emplace_back("/etc");
  add("XDG_DATA_HOME", home.empty() ? "" : home + "/.local/share");
  add("XDG_DATA_DIRS", "/usr/local/share:/usr/share");
  for (std::string& base : bases) base = path_join(base, "vulkan/icd.d");
  return bases;
}

Strings icd_manifests(const Tree& tree, const Mapped* loader, const StringMap& variables) {
  Strings places =
      words(lookup(variables,
                   variables.contains("VK_DRIVER_FILES") ? "VK_DRIVER_FILES" : "VK_ICD_FILENAMES"),
            ":");
  // Even an empty value takes the place of the search.
  if (!variables.contains("VK_DRIVER_FILES") && !variables.contains("VK_ICD_FILENAMES")) {
    places = words(lookup(variables, "VK_ADD_DRIVER_FILES"), ":");
    append(places, usual_icd_folders(tree, loader, variables));
  }
  Strings manifests;
  for (const std::string& typed : places) {
    const std::string place = path_join(lookup(variables, "PWD"), typed);
    for (const std::string& path :
         place.ends_with(".json") ? Strings{place} : tree.glob(place, "*.json"))
      if (tree.is_file(path)) add_once(manifests, path);
  }
  return manifests;
}

bool is_selected(const std::string& manifest, const StringMap& variables) {
  const auto is_in = [&](const char* name) {
    return std::ranges::any_of(
        words(lower(lookup(variables, name)), ","), [&](const std::string& pattern) {
          return pattern == "~all~" || matches(pattern, lower(base_name(manifest)));
        });
  };
  return lookup(variables, "VK_LOADER_DRIVERS_SELECT").empty() ? !is_in("VK_LOADER_DRIVERS_DISABLE")
                                                               : is_in("VK_LOADER_DRIVERS_SELECT");
}

void try_driver(const Tree& tree, Process process, const Mapped* loader, VulkanDriver& driver) {
  const Attempt attempt =
      process.dlopen(driver.library, {.lazy = true, .caller = loader ? loader->path : ""});
  if (const Load* failure = attempt.first_failure()) {
    driver.problem =
        failure->status == LoadStatus::missing
            ? base_name(failure->soname) + " is not installed"
            : strf("{} cannot be loaded",
                   base_name(failure->soname.empty() ? failure->requester : failure->soname));
  } else if (base_name(driver.library) == "libvulkan_radeon.so") {
    for (const std::string& text : strings_in(tree, attempt.winner_for(driver.library), "gfx1"))
      if (parse_arch(text)) add_once(driver.processors, text);
  }
}

}  // namespace

VulkanDrivers find_vulkan_drivers(const Tree& tree, const Process& process,
                                  const StringMap& variables) {
  constexpr size_t kMostDrivers = 64;
  const Mapped* loader = process.find("libvulkan.so*");
  VulkanDrivers drivers;
  for (const std::string& manifest : icd_manifests(tree, loader, variables)) {
    const StringMap json = read_flat_json(tree.text(manifest)).value_or(StringMap());
    VulkanDriver driver{manifest, lookup(json, "ICD/library_path"),
                        lookup(json, "ICD/api_version")};
    if (driver.library.empty() || lookup(json, "ICD/library_arch") == "32" ||
        !is_selected(manifest, variables) || drivers.size() == kMostDrivers)
      continue;
    if (contains(driver.library, "/"))
      driver.library = tree.tidy(path_join(parent_of(manifest), driver.library));
    try_driver(tree, process, loader, driver);
    drivers.push_back(std::move(driver));
  }
  return drivers;
}

VulkanDrivers system_vulkan_drivers(const Tree& tree, const StringMap& variables,
                                    const std::string& cpu) {
  if (icd_manifests(tree, nullptr, variables).empty()) return {};
  ObjectCache objects(tree);
  LoaderContext context{objects,   {tree, cpu.empty() ? own_cpu() : cpu, ""},
                        variables, "/",
                        false,     &binary_format_of(Os::linux)};
  return find_vulkan_drivers(tree, Process(context), variables);
}

}  // namespace gpuwhy
