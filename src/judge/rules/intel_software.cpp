// Whether a build has code for an Intel GPU. Nearly all carry SPIR-V, so this seldom decides.
#include "judge/rules/code_gap.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

bool is_unsupported(const Case& c) {
  const IntelFamily* family = intel_family(c.gpu->arch.value);
  return family && family->is_before(c.profile().oldest_intel);
}

std::optional<Answer> no_code_for_intel(const Case& c) {
  if (!c.on(Vendor::intel) || !c.package.backend.is(c.backend.value)) return std::nullopt;
  if (c.backend.is(Backend::openvino)) return c.has_files() ? refuted() : assumed();
  if (is_unsupported(c))
    return holds(
        {.severity = Severity::warning,
         .message =
             strf("{} does not support GPUs from before Arc, though parts of it may work on them",
                  c.package.name),
         .evidence = {c.gpu_evidence()},
         .remedy = steps("Try your own workload. OpenVINO supports this GPU."),
         .leaves_unknown = true});
  // A DLL's SYCL images are not read, and a tag lists none.
  if (c.has_files() ? c.build.os == Os::windows : c.package.libraries.empty()) return assumed();
  const std::vector<LibraryGroup> groups = baseline(c.package.libraries, Vendor::intel);
  if (!c.arch() && is_fully_read(c.package) && !common_archs(groups, CodeKind::spirv).empty())
    return refuted();
  return std::nullopt;
}

std::optional<Answer> compiled_for_intel(const Case& c) {
  if (!c.on(Vendor::intel) || !c.arch() || !has_judgeable_code(c) ||
      c.coverage().kind != Coverage::Kind::jit)
    return std::nullopt;
  if (is_unsupported(c)) return inapplicable();
  // One that has nothing but SPIR-V is meant to be compiled so.
  if (common_archs(baseline(c.package.libraries, Vendor::intel), CodeKind::native).empty())
    return refuted();
  return holds({.severity = Severity::warning,
                .message = strf("{} has no machine code for {}, so its SPIR-V will be compiled on "
                                "first use, which fails for kernels that need a newer GPU",
                                describe(c.package), to_string(c.gpu->arch.value)),
                .evidence = {c.gpu_evidence(), baseline_evidence(c.package, Vendor::intel)},
                .remedy = steps("Use a build with machine code for this GPU, if there is one.")});
}

}  // namespace

VendorRules intel_software_rules() {
  return {{Vendor::intel, Code::arch_not_in_build, no_code_for_intel},
          {Vendor::intel, Code::ptx_jit, compiled_for_intel}};
}

}  // namespace gpuwhy
