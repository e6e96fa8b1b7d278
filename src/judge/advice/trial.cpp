#include "judge/advice/trial.h"

namespace gpuwhy {
namespace {

void join_groups_on(Host& host, const Strings& groups) {
  for (DeviceNode& node : host.nodes)
    if (node.access == Access::denied && has(groups, node.group)) node.access = Access::ok;
}

/// The fix comes after whatever the image or the activation sets.
void change_device_variables(const Change& change, Build& build, Host& host) {
  change_variables(change, host.variables);
  if (build.launch) change_variables(change, build.launch->variables);
  Activation& activation = build.python.activation;
  for (const std::string& name : variables_of(change)) {
    activation.sets.erase(name);
    std::erase(activation.unsets, name);
    if (build.image) build.image->variables.erase(name);
  }
}

/// It is started again, so what its process had no longer counts.
bool change_launch(const Change& change, Launch& launch) {
  launch.observed.reset();
  for (const std::string& name : variables_of(change)) launch.unreached.erase(name);
  if (const auto* joining = std::get_if<change::JoinGroups>(&change))
    append(launch.groups, joining->groups);
  const auto* allow = std::get_if<change::AllowDevices>(&change);
  if (!allow) return false;
  launch.limits.private_devices = false;
  append(launch.limits.allowed, allow->paths);
  return true;
}

}  // namespace

std::unique_ptr<Trial> try_out(const Catalog& catalog, const Proposal& proposal,
                               const Origin& origin, const CheckOptions& options,
                               const Regather& regather) {
  // It would be worked out from its files again, which have not changed.
  if (origin.build->project && !proposal.installed) return nullptr;
  Build build = proposal.installed ? *proposal.installed : *origin.build;
  Host host = *origin.host;
  StringMap variables = build.variables;
  bool changed = proposal.installed.has_value();
  for (const Change& change : proposal.settings) {
    const auto* joining = std::get_if<change::JoinGroups>(&change);
    const bool of_devices = std::ranges::any_of(variables_of(change), is_device_variable);
    if (joining) join_groups_on(host, joining->groups);
    if (build.launch) changed |= change_launch(change, *build.launch);
    if (of_devices) change_device_variables(change, build, host);
    if (std::ranges::any_of(variables_of(change), is_loader_variable))
      change_variables(change, variables);
    changed |= joining || of_devices;
  }
  // Where libraries are found depends on files, which only gathering can look at.
  if (variables != build.variables && !proposal.installed) {
    if (build.os == Os::windows && variables.contains("LD_LIBRARY_PATH")) return nullptr;
    auto again = build.at_hand && regather ? regather(build, variables) : std::nullopt;
    if (!again) return nullptr;
    again->launch = build.launch;
    again->model = build.model;
    build = std::move(*again);
    changed = true;
  }
  if (!changed) return nullptr;
  auto trial = std::make_unique<Trial>();
  trial->builds.push_back(std::move(build));
  trial->hosts.push_back(std::move(host));
  trial->judgement = judge(catalog, trial->builds, trial->hosts, options);
  return trial;
}

}  // namespace gpuwhy
