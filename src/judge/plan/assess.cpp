#include "judge/plan/assess.h"

#include "base/version.h"
#include "catalog/releases.h"
#include "judge/assumptions.h"
#include "judge/engine.h"
#include "judge/hip_runtime.h"

namespace gpuwhy {
namespace {

/// The indexes that the AMD cards have among all the GPUs that ROCm would list.
std::string card_indexes(Host host) {
  host.variables.clear();
  host.nodes.clear();
  Strings indexes;
  for (const VisibleDevice& device : visible_devices(host, Vendor::amd).devices)
    if (!host.gpus[device.gpu].integrated.is(true))
      indexes.push_back(std::to_string(device.ordinal));
  return join(indexes, ",");
}

void check_python(const Release& release, const std::string& python, Assessment& result) {
  if (python.empty() || release.serves_python(python)) return;
  const Version version(python);
  const bool too_old = version < Version(release.python_min);
  const std::string range = release.python_max.empty()
                                ? release.python_min + " and later"
                                : release.python_min + " to " + release.python_max;
  const std::string& nearest = too_old ? release.python_min : release.python_max;
  result.obstacles.push_back(
      {Obstacle::Kind::python, strf("has wheels for Python {} only, not {}", range, python),
       "use Python " + nearest, std::abs(Version(nearest).part(1) - version.part(1))});
}

/// Null if it is no obstacle.
std::optional<Obstacle> obstacle_from(const Finding& finding, const Case& c) {
  using Kind = Obstacle::Kind;
  const Arch& arch = c.gpu->arch.value;
  if (finding.code == Code::driver_too_old || finding.code == Code::ptx_too_new) {
    const std::string exact = driver_needed(c.catalog, c.package, arch, c.host);
    // On Windows the first drivers of a branch may not do.
    const std::string needed = is_windows(c.host) ? exact : Version(exact).head(1);
    const auto last = c.catalog.last_driver_branch_for(arch);
    if (last && *last < Version(needed).part(0))
      return Obstacle{Kind::gpu,
                      strf("needs driver {}, which has dropped {}", needed, to_string(arch))};
    return Obstacle{Kind::driver, strf("needs driver {} or later", needed),
                    "upgrade the NVIDIA driver to " + needed, Version(needed).part(0)};
  }
  if (finding.code == Code::driver_not_loaded) {
    const int last = c.catalog.last_driver_branch_for(arch).value_or(0);
    return Obstacle{Kind::driver, strf("needs a driver that still supports {}", to_string(arch)),
                    strf("use NVIDIA driver {} or older", last)};
  }
  if (finding.leaves_unknown)
    return Obstacle{Kind::unlisted, strf("is not known to serve {}",
                                         c.gpu->arch.known() ? to_string(arch) : describe(*c.gpu))};
  if (finding.severity != Severity::error || finding.code == Code::platform_mismatch)
    return std::nullopt;
  if (finding.code == Code::known_bad_release)
    return Obstacle{Kind::gpu, "has a known fault on " + to_string(arch)};
  return Obstacle{Kind::gpu, "has no code for " + to_string(arch)};
}

void check_gpus(const Catalog& catalog, const Machine& machine, Assessment& result) {
  const Build build = build_of(catalog, *result.release, true);
  const Package& package = build.packages[0];
  const Loads loads;
  Host host = machine.host;
  const auto findings_on = [&](size_t index, const auto& use) {
    const Visibility visible =
        visible_to(host, result.release->backend, limits_of(catalog, package));
    const auto device = std::ranges::find(visible.devices, index, &VisibleDevice::gpu);
    const Case subject{catalog,
                       host,
                       build,
                       package,
                       loads,
                       package.backend,
                       visible,
                       &host.gpus[index],
                       device == visible.devices.end() ? nullptr : &*device};
    for (const Finding& finding : apply_rules(subject).findings) use(finding, subject);
  };
  // Only on AMD's can a GPU's place matter, as an override may be for one alone.
  const auto is_repeat = [&](size_t index) {
    const Gpu& gpu = host.gpus[index];
    return index > 0 && gpu.vendor != Vendor::amd &&
           describe(host.gpus[index - 1]) == describe(gpu);
  };
  const auto assessed = [&] {
    Assessment found = result;
    for (size_t index = 0; index < host.gpus.size(); ++index) {
      if (is_repeat(index)) continue;
      findings_on(index, [&](const Finding& finding, const Case& subject) {
        if (const auto obstacle = obstacle_from(finding, subject))
          add_obstacle(found.obstacles, *obstacle);
        else if (finding.code == Code::ptx_jit)
          found.weakness = "has no machine code for " + to_string(subject.gpu->arch.value);
        else if (finding.code == Code::known_bad_release)
          found.weakness = "has a known fault on " + to_string(subject.gpu->arch.value);
        const auto* set = finding.remedy.as<change::SetVariables>();
        // One that hides the other GPUs serves only part of the machine.
        if (finding.code == Code::hsa_override_needed && set && set->values.size() == 1)
          for (const auto& [name, value] : set->values) found.env[name] = value;
      });
    }
    return found;
  };
  Assessment found = assessed();
  const StringMap env = found.env;
  if (std::exchange(host.variables, env) != env) found = assessed();
  result = std::move(found);
  result.env = env;
}

}  // namespace

void add_obstacle(std::vector<Obstacle>& obstacles, const Obstacle& obstacle) {
  if (std::ranges::find(obstacles, obstacle.kind, &Obstacle::kind) == obstacles.end())
    obstacles.push_back(obstacle);
}

Machine machine_for(const Catalog& catalog, const Host& host, const std::string& cpu,
                    const std::string& python) {
  Machine machine{.host = {.name = host.name,
                           .machine_id = host.machine_id,
                           .scheduler = host.scheduler,
                           .described = true},
                  .cpu = host.system.cpu.known() ? host.system.cpu.value : cpu,
                  .python = python};
  Host& ideal = machine.host;
  ideal.gpus_listed.set(true, host.gpus_listed.source);
  ideal.system.os = host.system.os;
  ideal.system.glibc = host.system.glibc;
  ideal.nvidia.module.version = host.nvidia.module.version;

  const auto rank = [](const Gpu& gpu) {
    return std::tuple(has(served_vendors(), gpu.vendor), !gpu.integrated.is(true),
                      gpu.vendor == Vendor::nvidia, info_of(gpu.vendor).usual);
  };
  const auto best = std::ranges::max_element(host.gpus, {}, rank);
  if (best == host.gpus.end()) return machine;
  if (!has(served_vendors(), best->vendor)) {
    machine.notes.push_back(describe(*best) + " is left out: gpuwhy does not know its vendor.");
    return machine;
  }
  if (!is_judged(*best) && !host.described) {
    if (intel_family(best->arch.value) && !intel_family(best->arch.value)->has_no_runtime())
      machine.notes.push_back(strf("To plan for the integrated {}, add --gpu {}.", describe(*best),
                                   to_string(best->arch.value)));
    return machine;
  }
  machine.backend = backend_of(best->vendor);
  for (const Gpu& gpu : host.gpus) {
    if (rank(gpu) == rank(*best))
      ideal.gpus.push_back({.vendor = gpu.vendor,
                            .name = gpu.name,
                            .arch = gpu.arch,
                            .integrated = gpu.integrated,
                            .devices = {{.index = static_cast<int>(ideal.gpus.size())}}});
    else if (gpu.vendor == Vendor::amd && best->vendor == Vendor::amd &&
             !visible_devices(host, Vendor::amd).order_known && is_windows(host))
      add_once(machine.notes, how_to_select_on_windows(*best));
    else if (gpu.vendor == Vendor::amd && best->vendor == Vendor::amd &&
             !card_indexes(host).empty())
      machine.env[numbering_may_shift(catalog, host) ? "ROCR_VISIBLE_DEVICES"
                                                     : "HIP_VISIBLE_DEVICES"] = card_indexes(host);
    else if (is_card(gpu))
      add_once(machine.notes,
               strf("One environment serves one vendor, so {} is left out; plan for it with --gpu.",
                    describe(gpu)));
  }
  // The integrated GPU keeps its place among the nodes, so that per-GPU overrides name the right
  // one.
  int skipped = 0;
  for (const VisibleDevice& device : visible_devices(host, Vendor::amd).devices) {
    if (rank(host.gpus[device.gpu]) == rank(*best)) break;
    ++skipped;
  }
  ideal.amd.cpu_nodes.set(std::max(host.amd.cpu_nodes.value, 1) + skipped,
                          host.amd.cpu_nodes.source);
  return machine;
}

Assessment assess(const Catalog& catalog, const Release& release, const Machine& machine) {
  Assessment result{.release = &release, .is_guess = is_guess(catalog, release)};
  check_python(release, machine.python, result);
  const Fact<std::string>& glibc = machine.host.system.glibc;
  if (glibc.absent() || (glibc.known() && Version(glibc.value) < Version(release.glibc)))
    result.obstacles.push_back(
        {Obstacle::Kind::glibc,
         strf("needs glibc {}", release.glibc.empty() ? "" : release.glibc + " or later"),
         strf("use a system or container with glibc {}",
              release.glibc.empty() ? "2.28" : release.glibc)});
  if (serves(release.backend, vendor_of(machine.backend))) check_gpus(catalog, machine, result);
  if (const auto shared = machine.shared_obstacles.find(&release);
      shared != machine.shared_obstacles.end())
    for (const Obstacle& obstacle : shared->second) add_obstacle(result.obstacles, obstacle);
  std::ranges::stable_sort(result.obstacles, std::greater(), &Obstacle::kind);
  return result;
}

}  // namespace gpuwhy
