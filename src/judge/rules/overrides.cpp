// HSA_OVERRIDE_GFX_VERSION, which makes one AMD GPU pass for another.
#include "judge/hip_runtime.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

/// A GPU of another kind that the same override is right for.
const VisibleDevice* meant_for(const Case& c) {
  for (const VisibleDevice& other : c.visible.devices) {
    const Fact<Arch>& real = c.host.gpus[other.gpu].arch;
    if (other.override_variable == c.device->override_variable && !other.override_malformed &&
        real.known() && real.value.gfx != c.gpu->arch.value.gfx && other.arch &&
        can_stand_in(real.value, *other.arch) && coverage_of(c.package, *other.arch).served())
      return &other;
  }
  return nullptr;
}

Remedy correct_override(const Case& c) {
  const std::string& name = c.device->override_variable;
  const std::string own = strf("HSA_OVERRIDE_GFX_VERSION_{}", c.device->node);
  const VisibleDevice* other = meant_for(c);
  const bool can_exempt = c.visible.limits.per_gpu_overrides;
  const bool shifts =
      numbering_may_shift(c.catalog, c.host) && !c.host.variables.contains("HIP_VISIBLE_DEVICES");
  if (other && (c.gpu->integrated.is(true) || !can_exempt) &&
      !c.host.variables.contains("ROCR_VISIBLE_DEVICES"))
    return set_variable(
        strf("Use only {}, which the variable is right for.", describe(c.host.gpus[other->gpu])),
        shifts ? "ROCR_VISIBLE_DEVICES" : "HIP_VISIBLE_DEVICES", std::to_string(other->ordinal));

  const Arch& real = c.gpu->arch.value;
  const AmdTarget* target = c.catalog.amd_target(real);
  // The general variable would change the other GPUs too.
  const bool mixed = std::ranges::any_of(c.visible.devices, [&](const VisibleDevice& device) {
    return c.host.gpus[device.gpu].arch.value.gfx != real.gfx;
  });
  // A malformed one has to be replaced or removed itself.
  const bool replaceable = !c.device->override_malformed || name == own ||
                           (name == "HSA_OVERRIDE_GFX_VERSION" && !mixed);
  if (replaceable && target && (can_exempt || !mixed) && !coverage_of(c.package, real).served())
    for (const Arch& sibling : target->stand_ins)
      if (coverage_of(c.package, sibling).served())
        return set_variable(strf("Have it pass for {}, whose code it can run.", to_string(sibling)),
                            mixed ? own : name, override_spelling(sibling));
  if (other && c.gpu->arch.known() && can_exempt)
    return set_variable("Give this GPU a variable of its own, with its real version.", own,
                        override_spelling(real));
  return unset_variable("Unset the variable.", name);
}

Answer unless_short_of_registers(const Case& c, const Arch& real, const Arch& claimed,
                                 Finding finding) {
  if (!c.catalog.lacks_registers_for(real, claimed) || c.symptom) return refuted();
  finding.severity = Severity::warning;
  finding.message =
      strf("{} makes this {} GPU pass for {}, which has more registers, so some kernels may fail",
           c.device->override_variable, real.gfx, claimed.gfx);
  const auto* set = finding.remedy.as<change::SetVariables>();
  const bool has_better = set ? set->values[0].second != override_spelling(claimed)
                              : coverage_of(c.package, real).served();
  if (!has_better)
    finding.remedy = steps(strf("If one does, use a build that includes {}.", real.gfx));
  return holds(std::move(finding));
}

Answer override_wrong(const Case& c) {
  if (!c.on(Vendor::amd) || !c.device) return without_own_gpu(c);
  const std::string& name = c.device->override_variable;
  if (name.empty()) return is_account(c.host) ? unknown() : refuted();
  Finding finding{.evidence = {c.variable_evidence(name), c.gpu_evidence()},
                  .remedy = for_linux(correct_override(c))};
  if (c.device->override_malformed) {
    finding.message = name + " must be three numbers, such as 10.3.0";
    return holds(std::move(finding));
  }
  // An override that parses does not keep the GPU from being found.
  if (c.symptom && c.symptom->allows(Code::container_no_gpu)) return refuted();
  const auto claimed = c.arch();
  if (!claimed || !c.gpu->arch.known()) {
    if (c.symptom) return possibly(std::move(finding));
    return lacking(strf("the GPU's own architecture is unknown, so {} may not suit it", name),
                   finding.evidence, "Unset it, and run this again.");
  }
  const Arch& real = c.gpu->arch.value;
  if (!can_stand_in(real, *claimed)) {
    finding.message = strf("{} makes this {} GPU pass for {}, whose code it cannot run", name,
                           real.gfx, claimed->gfx);
    return holds(std::move(finding));
  }
  if (c.coverage().kind != Coverage::Kind::none ||
      (!finding.remedy.as<change::SetVariables>() && !coverage_of(c.package, real).served()))
    return unless_short_of_registers(c, real, *claimed, std::move(finding));
  finding.message = strf("{} makes this {} GPU pass for {}, which {} has no code for", name,
                         real.gfx, claimed->gfx, c.package.installed_as());
  return holds(std::move(finding));
}

}  // namespace

Rules override_rules() {
  return {
      {{Code::hsa_override_wrong, Severity::error,
        "HSA_OVERRIDE_GFX_VERSION is malformed, names a processor of another family, or names one "
        "that the build lacks. Code for another family hangs or crashes the GPU. It is a "
        "warning where it names a sibling with more registers than the GPU has.",
        "Unset it, or set the value that gpuwhy gives."},
       override_wrong},
  };
}

}  // namespace gpuwhy
