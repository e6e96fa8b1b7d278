#include "judge/explain/scene.h"

#include "base/path.h"
#include "judge/explain/told_load.h"
#include "judge/variants.h"

namespace gpuwhy {
namespace {

bool has_no_gpu(const Host& host) {
  // A text that shows both a Mac and a GPU is from two machines.
  return (is_macos(host) || host.gpus_listed.known()) && std::ranges::none_of(host.gpus, is_judged);
}

/// The symptom's, or else its package's, if that is for a GPU.
std::optional<Backend> gpu_backend_of(const Clues& clues) {
  auto backend = clues.symptom_backend();
  if (const Package* package = clues.package();
      !backend && package && package->backend.known() && package->variants.empty())
    backend = package->backend.value;
  return backend == Backend::cpu ? std::nullopt : backend;
}

/// That of the GPU which the message is about, if it names one.
Fact<Arch> blamed_arch(const Clues& clues) {
  const Symptom& symptom = clues.symptom;
  if (const auto named = parse_arch(symptom.detail("arch"));
      named && symptom.detail("compiling").empty())
    return {FactState::known, *named, symptom.quote.source};
  return clues.paste.failing_arch;
}

/// What other messages in the text show of the machine.
void add_told_facts(const Clues& clues, Host& host) {
  const Source& source = clues.symptom.quote.source;
  if (clues.paste.has_symptom("kfd", "missing") && !host.node("/dev/kfd"))
    host.nodes.push_back({.path = "/dev/kfd", .access = Access::missing});
  // nvidia_uvm comes with the main module.
  if (!clues.symptom.detail("uvm").empty() && clues.paste.has_symptom("no_module", "1"))
    host.nvidia.module.installed.fill(false, source);
}

/// A text that lists no GPU leaves open how many there are, so no mask runs past the last.
void add_many(const Gpu& gpu, Host& host) {
  constexpr size_t kMoreThanAnyMachine = 64;
  host.gpus.insert(host.gpus.end(), kMoreThanAnyMachine, gpu);
}

const Gpu* gpu_reported_as(const Arch& arch, const Host& host) {
  for (const VisibleDevice& device : visible_devices(host, arch.vendor).devices)
    if (device.arch && device.arch->sm == arch.sm && device.arch->gfx == arch.gfx)
      return &host.gpus[device.gpu];
  for (const Gpu& gpu : host.gpus)
    if (gpu.arch.is(arch)) return &gpu;
  return nullptr;
}

Gpu gpu_with(const Catalog& catalog, const Fact<Arch>& arch) {
  Gpu gpu{.vendor = arch.value.vendor, .arch = arch};
  if (const AmdTarget* target = catalog.amd_target(arch.value))
    gpu.integrated.set(target->integrated, "the catalog, by architecture", FactState::implied);
  return gpu;
}

/// Adds the GPUs that only the message or the prose names. False if there is none to name.
bool add_told_gpus(const Clues& clues, Host& host) {
  // One that only a driver's version vouches for says nothing of how many there are.
  std::erase_if(host.gpus, [](const Gpu& gpu) {
    return !gpu.name.known() && !gpu.arch.known() && gpu.pci.empty();
  });
  const Fact<Gpu>& mentioned = clues.paste.mentioned_gpu;
  if (std::ranges::none_of(host.gpus, is_judged) && mentioned.known())
    add_many(mentioned.value, host);
  const bool any = std::ranges::any_of(host.gpus, is_judged);
  if (const Fact<Arch> blamed = blamed_arch(clues);
      blamed.known() && !gpu_reported_as(blamed.value, host)) {
    if (any) host.gpus.push_back(gpu_with(clues.catalog, blamed));
    if (!any) add_many(gpu_with(clues.catalog, blamed), host);
    return true;
  }
  return any;
}

}  // namespace

const Package* Clues::package() const {
  if (!symptom.package.empty()) return build.package(symptom.package);
  if (build.packages.size() == 1) return build.packages.data();
  for (const Package& candidate : build.packages)
    if (profile_named(candidate.name).interface.has_symbol) return &candidate;
  return nullptr;
}

std::optional<Backend> Clues::symptom_backend() const {
  if (symptom.backend) return symptom.backend;
  if (const VendorLibrary* row = catalog.vendor_library(base_name(symptom.detail("library"))))
    return row->backend;
  return std::nullopt;
}

Scene::Scene(const Clues& clues, std::optional<Vendor> vendor)
    : host_(clues.host), build_(&clues.build) {
  if (host_.pasted) add_told_facts(clues, host_);
  const Gpu* gpu = vendor ? choose_gpu(clues, *vendor) : nullptr;
  choose_package(clues);
  choose_backend(clues, vendor);
  visible_ = visible_devices(host_, vendor_of(backend_.value));
  const auto device = std::ranges::find_if(
      visible_.devices, [&](const VisibleDevice& one) { return &host_.gpus[one.gpu] == gpu; });
  subject_ = std::make_unique<Case>(Case{clues.catalog, host_, *build_, package_, loads_, backend_,
                                         visible_, gpu,
                                         device == visible_.devices.end() ? nullptr : &*device,
                                         &clues.paste, &clues.symptom, gpu_supposed_});
}

void Scene::choose_package(const Clues& clues) {
  const Symptom& symptom = clues.symptom;
  const Package* known = clues.package();
  const auto shown = clues.symptom_backend();
  // A package that was only guessed at cannot be the one if it is for another backend.
  if (known && symptom.package.empty() && shown && known->backend.known() &&
      !has(backends_of(*known), *shown))
    known = nullptr;
  if (known) {
    const size_t variant = choose_variant(*known, clues.build.package(known->parent), host_);
    package_ = known->variants.empty() ? *known : as_variant(*known, variant);
    loads_ = loads_of(clues.build, package_, variant);
  } else {
    const Profile& profile = profile_named(symptom.package);
    package_ = {.name = profile.framework == Framework::other ? "the software" : symptom.package,
                .framework = profile.framework};
    told_build_ = {.target = clues.build.target,
                   .kind = TargetKind::paste,
                   .python = {.version = clues.build.python.version},
                   .variables = clues.build.variables,
                   .distributions = clues.build.distributions};
    if (clues.build.kind != TargetKind::paste) build_ = &told_build_;
  }
  if (build_->kind != TargetKind::paste) return;
  told_load_ = load_told_by(clues);
  if (told_load_) loads_ = {&*told_load_};
}

void Scene::choose_backend(const Clues& clues, std::optional<Vendor> vendor) {
  const auto shown = clues.symptom_backend();
  if (shown) package_.backend.fill(*shown, clues.symptom.quote.source);
  backend_ = package_.backend;
  if (shown && !backend_.is(*shown)) backend_.set(*shown, clues.symptom.quote.source);
  if (vendor && (!backend_.known() || backend_.is(Backend::cpu)))
    backend_.set(backend_of(*vendor), "", FactState::assumed);
}

const Gpu* Scene::choose_gpu(const Clues& clues, Vendor vendor) {
  if (host_.pasted && !add_told_gpus(clues, host_)) {
    // A driver's version does show whose GPU it is.
    gpu_supposed_ = !clues.host.has_gpu(Vendor::nvidia);
    add_many({.vendor = gpu_supposed_ ? vendor : Vendor::nvidia}, host_);
  }
  if (const Fact<Arch> blamed = blamed_arch(clues); blamed.known())
    if (const Gpu* gpu = gpu_reported_as(blamed.value, host_)) return gpu;
  const auto best = std::ranges::max_element(host_.gpus, {}, [&](const Gpu& gpu) {
    return std::tuple(is_judged(gpu), gpu.vendor == vendor, !gpu.integrated.is(true));
  });
  return best != host_.gpus.end() && is_judged(*best) ? &*best : nullptr;
}

std::list<Scene> scenes_of(const Clues& clues) {
  std::list<Scene> scenes;
  if (has_no_gpu(clues.host)) {
    scenes.emplace_back(clues, std::nullopt);
    return scenes;
  }
  std::vector<Vendor> vendors;
  for (const Vendor vendor : usual_vendors())
    if (clues.host.has_gpu(vendor)) vendors.push_back(vendor);
  const Fact<Arch> blamed = blamed_arch(clues);
  if (vendors.empty() && blamed.known()) vendors = {blamed.value.vendor};
  if (vendors.empty() && clues.paste.mentioned_gpu.known())
    vendors = {clues.paste.mentioned_gpu.value.vendor};
  if (const auto backend = gpu_backend_of(clues)) vendors = {vendor_of(*backend)};
  for (const Vendor vendor : vendors.empty() ? usual_vendors() : vendors)
    scenes.emplace_back(clues, vendor);
  return scenes;
}

}  // namespace gpuwhy
