#include "catalog/known_images.h"
#include "catalog/releases.h"
#include "judge/advice/project_fixes.h"
#include "model/project.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

/// Adds items under one of a service's keys. Where no line can be added, the words have them.
void add_to_service(const ComposeService& service, const std::string& key, ServiceKey::Shape shape,
                    const Strings& items, Fix& fix) {
  const auto existing = service.keys.find(key);
  const bool is_new = existing == service.keys.end();
  const ServiceKey& parent = is_new ? service.own : existing->second;
  if (parent.shape != (is_new ? ServiceKey::Shape::map : shape))
    return fix.add({strf("Add this to its {}: {}", key, join(items, " "))});
  const auto image = service.keys.find("image");
  const bool follows_image = is_new && image != service.keys.end() &&
                             image->second.line.number > parent.line.number &&
                             image->second.line.text.starts_with(parent.indent + "image: ");
  Edit edit{parent.line.file, (follows_image ? image->second : parent).line.number + 1};
  if (is_new) edit.add.push_back(strf("{}{}:", parent.indent, key));
  for (const std::string& item : items)
    edit.add.push_back(parent.indent + (is_new ? "  " : "") + item);
  fix.edits.push_back(std::move(edit));
}

void pass_gpu_to(const ComposeService& service, Vendor vendor, Fix& fix) {
  if (service.has_gpu(vendor)) return;
  fix.add({"Give the service the GPU."});
  if (vendor != Vendor::nvidia) {
    Strings items;
    for (const std::string& path : service.missing_devices(vendor)) items.push_back("- " + path);
    return add_to_service(service, "devices", ServiceKey::Shape::list, items, fix);
  }
  fix.add({strf("The machine needs {}.", info_of(vendor).container.needs)});
  if (service.keys.contains("deploy")) {
    fix.add({"This form needs Compose 2.30."});
    return add_to_service(service, "gpus", ServiceKey::Shape::list,
                          {"- driver: nvidia", "  count: all"}, fix);
  }
  add_to_service(service, "deploy", ServiceKey::Shape::map,
                 {"resources:", "  reservations:",
                  "    devices: [{driver: nvidia, count: all, capabilities: [gpu]}]"},
                 fix);
}

constexpr const char* kRecreate = "Then run 'docker compose up -d'.";

}  // namespace

std::optional<Fix> fix_in_service(const Remedy& remedy, const Build& build) {
  if (!build.project || !build.project->service) return std::nullopt;
  const ComposeService& service = *build.project->service;
  Fix fix{remedy.text};
  if (const auto* pass = remedy.as<change::PassGpu>()) {
    pass_gpu_to(service, pass->vendor.value_or(Vendor::nvidia), fix);
  } else if (const auto* set = remedy.as<change::SetVariables>()) {
    const auto own = service.keys.find("environment");
    const bool as_list = own != service.keys.end() && own->second.shape == ServiceKey::Shape::list;
    Strings items;
    for (const auto& [name, value] : set->values)
      if (build.image_sets(name))
        fix.add({strf("Change the service's {} to {}.", name, value)});
      else
        items.push_back(as_list ? strf("- {}={}", name, value) : strf("{}: \"{}\"", name, value));
    if (!items.empty())
      add_to_service(service, "environment",
                     as_list ? ServiceKey::Shape::list : ServiceKey::Shape::map, items, fix);
  } else if (const auto* unset = remedy.as<change::UnsetVariables>()) {
    fix.add({strf("Remove {} from the service's environment.", prose_list(unset->names))});
  } else {
    return std::nullopt;
  }
  fix.add({kRecreate});
  fix.place = Place::compose;
  return fix;
}

std::optional<Fix> other_image(const Catalog& catalog, const Build& build, const Package& package,
                               const Host& host) {
  if (!build.project || build.project->image.empty()) return std::nullopt;
  const Project& project = *build.project;
  const bool is_pinned_later = std::ranges::any_of(project.entries, [&](const Listed& listed) {
    return listed.wanted.name == package.name && !listed.is_dropped() &&
           listed.line.place() != project.image_line.place() &&
           (!listed.wanted.pinned().empty() || project.entries[0].is_dropped());
  });
  Strings conditions;
  const auto own = package_of_image(catalog, project.image, nullptr, conditions);
  const Gpu* gpu = main_gpu(host);
  if (!own || own->name != package.name || is_pinned_later || !gpu) return std::nullopt;
  if (is_windows(host) && gpu->vendor != Vendor::nvidia)
    return Fix{
        "Docker Desktop gives containers only NVIDIA's GPUs. Install the program on Windows "
        "itself."};
  Backend backend = backend_of(gpu->vendor);
  std::string image = image_for(catalog, project.image, project.image_written, backend);
  for (const Backend other : {Backend::openvino, Backend::vulkan}) {
    if (!image.empty() || gpu->vendor != Vendor::intel) break;
    image = image_for(catalog, project.image, project.image_written, other);
    if (!image.empty()) backend = other;
  }
  const FileLine& line = project.image_line;
  Fix fix{strf("Use an image for {}{}.", title(backend),
               package.backend.is(backend) ? " that suits this GPU and its driver" : ""),
          {},
          project.service ? Place::compose : Place::docker};
  if (!image.empty() && contains(line.text, project.image_written))
    fix.edits.push_back({line.file,
                         line.number,
                         {line.text},
                         {replace_all(line.text, project.image_written, image)}});
  else if (!image.empty())
    fix.add({strf("That is {}.", image)});
  if (!profile_named(package.name).is_native && image.empty() &&
      !package_of(catalog, package.name).empty())
    fix.add({strf("'gpuwhy plan {}' names such a build.", package.name)});
  if (!project.service) return fix;
  if (gpu->vendor != Vendor::nvidia && project.service->has_nvidia)
    fix.add({"Remove its request for NVIDIA's GPUs, with which it cannot start here."});
  if (gpu->vendor == Vendor::nvidia && has(project.service->devices, "/dev/kfd"))
    fix.add({"Remove /dev/kfd from its devices, as it cannot start without one."});
  pass_gpu_to(*project.service, gpu->vendor, fix);
  std::ranges::sort(fix.edits);
  fix.add({kRecreate});
  return fix;
}

}  // namespace gpuwhy
