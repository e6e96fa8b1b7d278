#include "judge/as_started.h"

#include "judge/container_runtime.h"

namespace gpuwhy {
namespace {

Access access_for(const Launch& launch, const DeviceNode& node) {
  if (node.access == Access::missing || node.mode.empty()) return node.access;
  const bool by_group = matches("0?[67]?", node.mode);
  if (launch.uid == "0" || matches("0??[67]", node.mode) || has(node.users, launch.uid) ||
      (by_group && has(launch.groups, node.group)))
    return Access::ok;
  return by_group && !launch.groups_known ? Access::unknown : Access::denied;
}

Host as_launched(const Launch& launch, Host host) {
  if (launch.kernel_file.empty()) host.variables.clear();
  for (const auto& [name, value] : launch.variables) host.variables[name] = value;
  if (launch.container.known()) {
    host.system.container = launch.container;
    if (!launch.container_has_libcuda && !host.described)
      host.nvidia.libcuda.set_absent("the container's root");
  }
  for (DeviceNode& node : host.nodes) {
    if (launch.uid.empty()) break;
    node.access = launch.container.known() && !has(launch.container_devices, node.path)
                      ? Access::missing
                      : access_for(launch, node);
    node.joined_later = has(launch.later_groups, node.group);
    if (launch.observed && has(launch.observed->devices, node.path)) node.access = Access::ok;
  }
  return host;
}

std::string origin_of(const Launch& launch, const std::string& variable) {
  if (launch.files_of.contains(variable)) return lookup(launch.files_of, variable);
  if (!launch.kernel_file.empty()) return "the kernel's variables";
  return launch.unit.empty() ? strf("the variables of process {}", launch.pid)
                             : "the variables of " + launch.unit;
}

}  // namespace

std::optional<Host> with_system_of(Os os, const Host& host) {
  const bool is_wsl = host.system.wsl.is(true) && !is_windows(host);
  if (os != Os::windows || (!is_wsl && !(is_account(host) && !host.system.os.known())))
    return std::nullopt;
  Host windows = host;
  if (is_wsl) {
    // The two have one GPU and one driver.
    windows = {
        .name = host.name, .described = true, .gpus_listed = host.gpus_listed, .gpus = host.gpus};
    windows.nvidia.module.version = host.nvidia.module.version;
    for (Gpu& gpu : windows.gpus) gpu.kernel_driver = {};
  }
  windows.system.os.set(os, "the software's own files", FactState::assumed);
  return windows;
}

std::optional<Host> as_started(const Build& build, const Host& host) {
  if (build.image) return as_seen_from(*build.image, host);
  if (build.launch) return as_launched(*build.launch, host);
  const Activation& activation = build.python.activation;
  const bool has_run_here =
      !activation.assumed && !host.machine_id.empty() && host.machine_id == build.machine_id;
  if (has_run_here || (activation.sets.empty() && activation.unsets.empty())) return std::nullopt;
  Host activated = host;
  for (const auto& [name, value] : activation.sets) activated.variables[name] = value;
  for (const std::string& name : activation.unsets) activated.variables.erase(name);
  return activated;
}

std::vector<Code> overruled_by_launch(const Case& c) {
  using enum Code;
  if (!c.build.launch) return {};
  const Launch& launch = *c.build.launch;
  if (!launch.variables_unread.empty())
    return {hsa_override_needed, igpu_selected,   gpu_disabled_by_setting,
            library_not_on_path, library_missing, runtime_version_mismatch};
  // Looking at a GPU takes a little of its memory too.
  constexpr uint64_t kAtWork = uint64_t{256} << 20;
  std::vector<Code> codes;
  if (!c.same_machine() || !launch.observed || launch.observed->gpu_bytes.value_or(0) < kAtWork)
    return codes;
  for (size_t i = 0; i < kCodeCount; ++i)
    if (const auto stage = stage_of(static_cast<Code>(i));
        stage == Stage::driver || stage == Stage::device ||
        (stage == Stage::load && c.build.packages.size() == 1))
      codes.push_back(static_cast<Code>(i));
  return codes;
}

Finding worded_for(const Build& build, Finding finding) {
  for (Evidence& evidence : finding.evidence) {
    if (!evidence.source.is(Source::Kind::variable)) continue;
    if (build.image_sets(evidence.source.detail))
      evidence.source = "the image's variables";
    else if (build.launch)
      evidence.source = origin_of(*build.launch, evidence.source.detail);
    else if (build.python.activation.sets.contains(evidence.source.detail))
      evidence.source = "the scripts that activate the environment";
  }
  return finding;
}

}  // namespace gpuwhy
