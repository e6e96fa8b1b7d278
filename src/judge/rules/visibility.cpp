// Whether there is a GPU, and the masks leave it.
#include "base/version.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

Answer no_gpu(const Case& c) {
  if (c.gpu) return c.gpu_supposed ? unknown() : refuted();
  const Fact<bool>& listed = c.host.gpus_listed;
  if (c.symptom && is_macos(c.host))
    return holds({.evidence = {{"this is a Mac", c.host.system.os.source}}});
  if (!listed.known())
    return lacking("the machine's GPUs could not be listed",
                   {{to_string(listed.source), c.host.name}}, "Name the GPU with --gpu.");
  // It is no fault unless a program meant to use one.
  return c.symptom ? holds({.evidence = {{"none is listed", listed.source}}}) : inapplicable();
}

/// Launchers often set several masks alike, and unsetting one lets the next apply.
Strings hiding_masks(const Case& c) {
  Host host = c.host;
  Strings masks;
  for (std::string mask = c.visible.hidden_by; !mask.empty();
       mask = visible_to(host, c.backend.value, c.visible.limits).hidden_by) {
    host.variables.erase(mask);
    masks.push_back(mask);
  }
  return masks;
}

/// The runtimes accept it, and the package's own test of the two lists does not.
std::optional<Finding> longer_than_outer(const Case& c) {
  const std::string inner = "HIP_VISIBLE_DEVICES";
  const std::string outer = "ROCR_VISIBLE_DEVICES";
  const std::string& since = c.profile().compares_masks_from;
  const auto length = [&](const std::string& name) {
    return split(lookup(c.host.variables, name), ',').size();
  };
  if (!c.on(Vendor::amd) || is_windows(c.host) || since.empty() ||
      Version(c.package.version) < Version(since) || !c.host.variables.contains(outer) ||
      length(inner) <= length(outer))
    return std::nullopt;
  return Finding{
      .message =
          strf("{} raises an error where {} lists more GPUs than {}", c.package.name, inner, outer),
      .evidence = {c.variable_evidence(inner), c.variable_evidence(outer)},
      .remedy = unset_variable("Unset the first, which counts within the second.", inner)};
}

Answer masked(const Case& c) {
  const std::string& mask = c.visible.hidden_by;
  if (auto finding = longer_than_outer(c); finding && mask.empty())
    return holds(std::move(*finding));
  // A program can set a mask for itself, so nothing refutes this.
  if (!c.serves_gpu() || mask.empty()) return unknown();
  const Strings masks = hiding_masks(c);
  const char* them = masks.size() > 1 ? "them" : "it";
  Finding finding{
      .message = mask + " hides every GPU",
      .evidence = {c.variable_evidence(mask)},
      .remedy = {strf("Unset {0}, or give {0} the index of a GPU, counting from 0.", them),
                 change::UnsetVariables{masks}}};
  const std::string outer = "ROCR_VISIBLE_DEVICES";
  if (c.on(Vendor::amd) && mask != outer && !is_windows(c.host) && c.host.variables.contains(outer))
    finding.evidence.push_back(
        {strf("it counts within what {}={} leaves", outer, lookup(c.host.variables, outer)),
         {Source::Kind::variable, outer}});
  return holds(std::move(finding));
}

}  // namespace

Rules visibility_rules() {
  return {
      {{Code::no_gpu, Severity::error,
        "Work was meant for a GPU, and the machine has none that the software can use. It is a "
        "note where a "
        "program only reported finding none.",
        "Run it where the GPU is, or on the CPU: `verify` takes `--device cpu`."},
       no_gpu},
      {{Code::visible_devices, Severity::error,
        "CUDA_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES leaves no GPU. An empty "
        "value hides them all, and on AMD the first two count within what the third leaves. On "
        "Intel, it is ZE_AFFINITY_MASK or ONEAPI_DEVICE_SELECTOR.",
        "Unset the variable, or give it an index that exists."},
       masked},
  };
}

}  // namespace gpuwhy
