// Whether this user, in this container or job, can open the GPU.
#include "judge/advice/launchers.h"
#include "judge/rules/project_faults.h"
#include "judge/rules/rules.h"
#include "judge/rules/unit_limits.h"

namespace gpuwhy {
namespace {

using Nodes = std::vector<const DeviceNode*>;

/// A GPU whose own node is not known needs one of them to be usable.
Strings nvidia_nodes(const Case& c) {
  if (c.gpu->minor) return {nvidia_node(*c.gpu->minor)};
  Strings paths;
  for (const DeviceNode& node : c.host.nodes) {
    if (!matches("/dev/nvidia[0-9]*", node.path)) continue;
    if (node.access == Access::ok) return {};
    paths.push_back(node.path);
  }
  return paths;
}

/// If a mask hid the GPUs that were given, those that were not given are beside the point.
bool is_masked(const Case& c) { return !c.visible.hidden_by.empty(); }

/// ROCm passes over a render node that is withheld, but gives up altogether on one that it is
/// denied, whichever GPU that belongs to.
Strings render_nodes(const Case& c) {
  Strings paths;
  for (const Gpu& gpu : c.host.gpus)
    for (const Device& device : gpu.devices)
      if (const std::string path = render_node(device.render_minor.value_or(-1));
          (&gpu == c.gpu && !c.device && !is_masked(c)) || c.host.access(path) == Access::denied)
        paths.push_back(path);
  return paths;
}

/// The nodes without which this GPU cannot be used, as far as they were looked at.
Nodes nodes_of(const Case& c) {
  Strings paths{std::string(info_of(c.gpu->vendor).control_node)};
  if (c.host.system.wsl.is(true)) {
    paths = {"/dev/dxg"};
  } else if (c.on_vulkan() && c.gpu->vendor == Vendor::nvidia &&
             !c.gpu->kernel_driver.is("nouveau")) {
    append(paths, nvidia_nodes(c));
  } else if (c.on_vulkan() || paths[0].empty()) {
    paths = {
        render_node((c.gpu->devices.empty() ? c.gpu->render_minor : c.gpu->devices[0].render_minor)
                        .value_or(-1))};
  } else if (c.on(Vendor::nvidia)) {
    if (!is_masked(c)) append(paths, nvidia_nodes(c));
    if (c.host.access("/dev/nvidia-uvm") != Access::missing) paths.emplace_back("/dev/nvidia-uvm");
  } else {
    append(paths, render_nodes(c));
  }
  Nodes nodes;
  for (const std::string& path : paths)
    if (const DeviceNode* node = c.host.node(path)) nodes.push_back(node);
  return nodes;
}

const DeviceNode* first_with(const Nodes& nodes, Access access) {
  const auto found = std::ranges::find(nodes, access, &DeviceNode::access);
  return found == nodes.end() ? nullptr : *found;
}

bool are_known(const Nodes& nodes) { return !nodes.empty() && !first_with(nodes, Access::unknown); }

/// A device cgroup keeps even the GPU's entry in the topology from being read.
std::optional<Evidence> hidden_compute_node(const Case& c) {
  if (!c.on(Vendor::amd) || !c.gpu->devices.empty() || c.host.amd.hidden_nodes == 0 || is_masked(c))
    return std::nullopt;
  return Evidence{"the kernel hides the GPU from this process", c.host.amd.cpu_nodes.source};
}

Remedy pass_gpu_in(const Case& c) {
  if (c.host.system.jetson.known())
    return linux_steps("Start the container with --runtime nvidia.");
  const Fact<std::string>& container = c.host.system.container;
  const bool by_prose = !container.known() && c.paste;
  change::PassGpu pass{container_launcher(by_prose ? c.paste->container_named : container.value)};
  if (!c.gpu_supposed || !c.backend_supposed())
    pass.vendor = c.on_vulkan() ? c.gpu->vendor : vendor_of(c.backend.value);
  return for_linux({"", pass});
}

Finding withheld(const Case& c, Evidence evidence) {
  const Fact<std::string>& container = c.host.system.container;
  Finding finding{.message = "the container was started without the GPU",
                  .evidence = {std::move(evidence)},
                  .remedy = pass_gpu_in(c)};
  if (container.known())
    finding.evidence.push_back({"this is a container (" + container.value + ")", container.source});
  return finding;
}

std::optional<Evidence> withheld_node(const Case& c, const Nodes& nodes) {
  if (c.host.system.jetson.known() || !are_known(nodes) || first_with(nodes, Access::denied))
    return std::nullopt;
  if (const DeviceNode* node = first_with(nodes, Access::blocked))
    return Evidence{node->path + " is blocked for this container", node->path};
  if (const DeviceNode* node = first_with(nodes, Access::missing))
    return Evidence{node->path + " does not exist", "/dev"};
  return hidden_compute_node(c);
}

Finding without_libcuda(const Case& c) {
  Finding finding = withheld(c, {"libcuda.so.1 is missing", c.libcuda().source});
  const std::string granted = lookup(c.host.variables, "NVIDIA_DRIVER_CAPABILITIES");
  if (c.host.nvidia.libnvml.known() && !contains(granted, "compute") && !contains(granted, "all"))
    finding.remedy =
        linux_steps("Start the container with -e NVIDIA_DRIVER_CAPABILITIES=compute,utility.");
  return finding;
}

Answer container_by_symptom(const Case& c) {
  const Fact<std::string>& container = c.host.system.container;
  const Fact<bool>& amdgpu = c.host.amd.module.loaded;
  // Outside a container, a loaded amdgpu comes with its node.
  if (!container.absent() && c.host.access("/dev/kfd") == Access::missing && amdgpu.is(true))
    return holds(withheld(c, {"the kernel module is loaded", amdgpu.source}));
  // What a text shows to work may have been run outside the container.
  const bool works = c.is_reachable() && (!container.known() || !is_account(c.host));
  return container.absent() || works ? refuted() : possibly({.remedy = pass_gpu_in(c)});
}

Answer container_no_gpu(const Case& c) {
  if (auto finding = service_without_gpu(c)) return holds(std::move(*finding));
  Findings found;
  if (c.serves_gpu() && !c.host.described && c.host.system.container.known()) {
    if (auto node = withheld_node(c, nodes_of(c))) found.push_back(withheld(c, std::move(*node)));
    if (c.on(Vendor::nvidia) && c.libcuda().absent()) found.push_back(without_libcuda(c));
  }
  return holds_if_any(std::move(found), c.symptom && c.gpu ? container_by_symptom(c) : refuted());
}

Remedy join_groups(std::string text, Strings groups) {
  return for_linux({std::move(text), change::JoinGroups{std::move(groups)}});
}

Finding denied(const Case& c, const Nodes& nodes) {
  const std::string user = c.build.launch ? c.build.launch->user : "";
  Finding finding{.message =
                      strf("{} has no permission to use the {} GPU",
                           user.empty() ? "this user" : "user " + user, title(c.gpu->vendor))};
  Strings groups;
  bool log_in_again = !c.host.system.container.known();
  for (const DeviceNode* node : nodes) {
    if (node->access != Access::denied) continue;
    finding.evidence.push_back(
        {strf("{} has group {} and mode {}", node->path, node->group, node->mode), node->path});
    if (node->group != "root" && matches("0?[67]?", node->mode)) add_once(groups, node->group);
    log_in_again = log_in_again && node->joined_later;
  }
  if (groups.empty())
    finding.remedy = linux_steps(
        "Have an administrator give those files a group that you are in, with a udev rule or, for "
        "NVIDIA, the module's NVreg_DeviceFileGID option.");
  else if (log_in_again && !user.empty())
    finding.remedy = {strf("User {} is in group {} by now, but it was started before that.", user,
                           prose_list(groups)),
                      change::Restart{}};
  else if (log_in_again)
    finding.remedy = linux_steps(
        strf("You are in group {}, but this login is from before that. Log out and in again.",
             prose_list(groups)));
  else
    finding.remedy = join_groups("Join the group, then log out and in again.", groups);
  return finding;
}

Finding blocked(Evidence evidence) {
  return {.message = "this job or service was not given the GPU",
          .evidence = {std::move(evidence)},
          .remedy =
              linux_steps("Ask the scheduler for a GPU. With Slurm, add --gres=gpu:1 to the job.")};
}

Remedy make_nodes(const Case& c) {
  if (c.host.system.wsl.is(true))
    return linux_steps(
        "In Windows, run 'wsl --update' and 'wsl --shutdown', and see that the distribution runs "
        "under WSL 2 with GPU support on.");
  if (c.on(Vendor::nvidia))
    return linux_steps(
        "Install nvidia-modprobe, or have root make the device files after each boot.",
        {{"sudo", "nvidia-smi"}});
  return linux_steps("Have udev make the device files again. In a sandbox, pass them in.",
                     {{"sudo", "udevadm", "trigger"}});
}

/// A node that is blocked or missing outside a container.
std::optional<Finding> kept_from_user(const Case& c, const Nodes& nodes) {
  if (const DeviceNode* node = first_with(nodes, Access::blocked))
    return blocked({node->path + " is blocked", node->path});
  if (const DeviceNode* node = first_with(nodes, Access::missing)) {
    // NVIDIA's nodes are made by whatever first uses the GPU.
    if (c.gpu->vendor == Vendor::nvidia && !c.host.system.wsl.is(true) &&
        !c.host.nvidia.can_create_nodes.is(false))
      return std::nullopt;
    return Finding{.message = node->path + " does not exist, and this user cannot make it",
                   .evidence = {{node->path + " does not exist", "/dev"}},
                   .remedy = make_nodes(c)};
  }
  if (auto hidden = hidden_compute_node(c)) return blocked(std::move(*hidden));
  return std::nullopt;
}

Answer nodes_unknown(const Case& c) {
  if (c.build.launch && !c.build.launch->groups_known)
    return lacking(
        strf("the groups of user {} are not in this machine's files", c.build.launch->user), {},
        "Start it, and name its process: gpuwhy check pid:NUMBER.");
  if (!c.symptom) return not_captured(c, "/dev", "whether this user may use the GPU is unknown");
  const Strings groups = words(info_of(c.gpu->vendor).usual_groups, ",");
  if (groups.empty()) return unknown();
  return possibly({.remedy = join_groups(
                       "Join the groups that usually own the GPU's device files, then log out and "
                       "in again. A container needs --group-add for them.",
                       groups)});
}

Answer device_permission(const Case& c) {
  if (!c.serves_gpu()) return without_own_gpu(c);
  // Windows lets every user open a GPU that has started.
  if (is_windows(c.host) && !c.host.described)
    return c.device || is_masked(c) ? refuted() : inapplicable();
  if (auto finding = kept_out_by_unit(c)) return holds(std::move(*finding));
  // A Jetson's nodes differ with each release of its system software, and are not read.
  if (c.host.described || (c.host.system.jetson.known() && c.device)) return assumed();
  const Nodes nodes = nodes_of(c);
  // A message shows one node, and not who owns it.
  const bool told_of_fault = c.symptom && is_account(c.host) && !c.is_reachable();
  if (!are_known(nodes) || told_of_fault) return nodes_unknown(c);
  if (first_with(nodes, Access::denied)) return holds(denied(c, nodes));
  if (!c.host.system.container.known())
    if (auto finding = kept_from_user(c, nodes)) return holds(std::move(*finding));
  if (c.device || is_masked(c)) return refuted();
  // The rules on drivers and containers normally say why, and then this is not shown.
  return lacking(describe(*c.gpu) + " is not among the devices that a process would see",
                 {c.gpu_evidence()}, "Run 'gpuwhy host' to see its driver and device files.");
}

}  // namespace

Rules device_access_rules() {
  return {
      {{Code::container_no_gpu, Severity::error,
        "The container was started without the GPU's device nodes or, for NVIDIA, without the "
        "driver's libraries.",
        "Start it with `--gpus all` (NVIDIA), `--device /dev/kfd --device /dev/dri` (AMD) or "
        "`--device /dev/dri` (Intel)."},
       container_no_gpu},
      {{Code::device_permission, Severity::error,
        "This user cannot open the GPU's device nodes: because of their group and mode, or because "
        "a scheduler gave the job no GPU.",
        "Join the nodes' group, usually `render` or `video`, and log in again."},
       device_permission,
       Duty::required},
  };
}

}  // namespace gpuwhy
