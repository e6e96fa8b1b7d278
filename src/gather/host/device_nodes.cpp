// The device nodes that the GPUs need, and whether this user may open them.
#include <cerrno>

#include "base/system.h"
#include "gather/host/accounts.h"
#include "gather/host/parts.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

Access access_after(const Error& error) {
  if (error.not_found()) return Access::missing;
  if (error.denied()) return Access::denied;
  return error.number == EPERM ? Access::blocked : Access::unknown;
}

DeviceNode read_node(const Tree& tree, const std::string& path) {
  DeviceNode node{path};
  const auto info = tree.stat(path);
  const auto allowed = tree.may_use(path);

  node.access = allowed ? Access::ok : access_after(allowed.error());
  if (!info) return node;
  node.mode = strf("{:04o}", info->mode);
  const auto group = find_group(tree, std::to_string(info->group));
  node.group = group ? group->name : std::to_string(info->group);
  for (const uint32_t user : tree.users_let_in(path)) node.users.push_back(std::to_string(user));
  if (const auto user = find_user(tree, std::to_string(own_user().value_or(0)));
      user && group && node.access == Access::denied && tree.is_live())
    node.joined_later = has(group->members, user->name);
  return node;
}

}  // namespace

void read_device_nodes(const Tree& tree, Host& host) {
  if (!captured(tree, "/dev")) return;
  Strings paths;
  if (host.system.wsl.is(true)) {
    paths = {"/dev/dxg"};
  } else if (!host.system.jetson.known()) {
    for (const VendorInfo& row : all_vendors()) {
      if (!host.has_gpu(row.vendor) || row.control_node.empty()) continue;
      paths.emplace_back(row.control_node);
      if (row.vendor == Vendor::nvidia) paths.emplace_back("/dev/nvidia-uvm");
    }
    // Where the driver does not say which node is whose, at least one has to be there.
    if (host.has_gpu(Vendor::nvidia) &&
        std::ranges::none_of(host.gpus, [](const Gpu& gpu) { return gpu.minor.has_value(); })) {
      const Strings present = tree.glob("/dev", "nvidia[0-9]*");
      append(paths, present.empty() ? Strings{nvidia_node(0)} : present);
    }
    for (const Gpu& gpu : host.gpus) {
      if (gpu.minor) paths.push_back(nvidia_node(*gpu.minor));
      if (gpu.render_minor) add_once(paths, render_node(*gpu.render_minor));
      for (const Device& device : gpu.devices)
        if (device.render_minor) add_once(paths, render_node(*device.render_minor));
    }
  }
  for (const std::string& path : paths) host.nodes.push_back(read_node(tree, path));
}

}  // namespace gpuwhy
