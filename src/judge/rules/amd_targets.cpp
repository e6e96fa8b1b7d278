// Where a ROCm build lacks code for the GPU, and something short of another build mends it.
#include "base/path.h"
#include "judge/hip_runtime.h"
#include "judge/rules/code_gap.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

/// Every library that the package computes with has to have code for it as well.
bool has_all_code(const Case& c, const Arch& arch) {
  return coverage_of(c.package, arch).kind != Coverage::Kind::none &&
         !gap_in_compute_libraries(c, arch);
}

/// The best that the package has code for, or else the last. On Windows no GPU can pass for
/// another.
std::optional<Arch> sibling_of(const Case& c, const Arch& arch) {
  const AmdTarget* target = c.catalog.amd_target(arch);
  if (!target || target->stand_ins.empty() || is_windows(c.host)) return std::nullopt;
  for (const Arch& sibling : target->stand_ins)
    if (coverage_of(c.package, sibling).served() && has_all_code(c, sibling)) return sibling;
  return target->stand_ins.back();
}

std::vector<const KernelFiles*> needed_kernel_files(const Package& package) {
  std::vector<const KernelFiles*> needed;
  for (const Library& library : package.libraries)
    for (const KernelFiles& files : library.kernel_files)
      if (files.are_needed()) needed.push_back(&files);
  return needed;
}

/// A visible card that the package can use, if need be as its sibling.
const VisibleDevice* usable_card(const Case& c) {
  for (const VisibleDevice& other : c.visible.devices) {
    if (c.host.gpus[other.gpu].integrated.is(true)) continue;
    if (!other.arch && c.symptom) return &other;
    if (!other.arch) continue;
    const Arch arch = other.arch.value_or(Arch());
    const auto sibling = sibling_of(c, arch);
    if (has_all_code(c, arch) || (sibling && has_all_code(c, *sibling))) return &other;
  }
  return nullptr;
}

Remedy select_card(const Case& c, const VisibleDevice& card) {
  if (is_windows(c.host) && !c.visible.order_known)
    return steps(how_to_select_on_windows(c.host.gpus[card.gpu]));
  const std::string text = "Select " + describe(c.host.gpus[card.gpu]) + ".";
  const bool has_mask = std::ranges::any_of(
      c.host.variables, [](const auto& entry) { return entry.first.ends_with("VISIBLE_DEVICES"); });
  if (!has_mask && numbering_may_shift(c.catalog, c.host))
    return set_variable(text, "ROCR_VISIBLE_DEVICES", std::to_string(card.ordinal));
  // HIP's mask counts within what ROCr's leaves.
  Host unmasked = c.host;
  for (const char* mask : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"})
    unmasked.variables.erase(mask);
  const std::vector<VisibleDevice> left =
      visible_devices(unmasked, Vendor::amd, c.visible.limits).devices;
  const auto index = std::ranges::find(left, card.gpu, &VisibleDevice::gpu) - left.begin();
  return set_variable(text, "HIP_VISIBLE_DEVICES", std::to_string(index));
}

/// A program can use every GPU, so the integrated one need not come first to be the one that fails.
Answer igpu_by_symptom(const Case& c) {
  const VisibleDevice* card = usable_card(c);
  const auto integrated = std::ranges::find_if(c.visible.devices, [&](const VisibleDevice& device) {
    return c.host.gpus[device.gpu].integrated.is(true);
  });
  const bool blamed = !c.detail("arch").empty() || c.paste->failing_arch.known();
  if (!card || integrated == c.visible.devices.end() || (blamed && !c.gpu->integrated.is(true)))
    return refuted();
  const Gpu& fast = c.host.gpus[card->gpu];
  const Gpu& slow = c.host.gpus[integrated->gpu];
  Finding finding{.evidence = {{"there is " + describe(fast), fast.name.source},
                               {"and the integrated " + describe(slow), slow.arch.source}}};
  // One that only the message names has no known place among the GPUs.
  if (slow.name.known() || !slow.pci.empty() || !slow.devices.empty())
    finding.remedy = select_card(c, *card);
  if (c.paste->failing_arch.known())
    finding.evidence.push_back({"that is the one that failed", c.paste->failing_arch.source});
  return blamed ? holds(std::move(finding)) : suspected(std::move(finding));
}

Answer igpu_selected(const Case& c) {
  if (!c.on(Vendor::amd)) return inapplicable();
  if (c.symptom && !c.has_files()) return igpu_by_symptom(c);
  const bool may_be_first = is_windows(c.host) && !c.visible.order_known;
  if (!c.device || (c.device != c.visible.devices.data() && !may_be_first) ||
      !c.gpu->integrated.is(true))
    return refuted();
  const auto gap = find_code_gap(c);
  const VisibleDevice* card = gap ? usable_card(c) : nullptr;
  if (!gap || !card) return refuted();
  if (may_be_first)
    return suspected({.message = strf("work may go to the integrated {}, which {} has no code for",
                                      describe(*c.gpu), c.package.installed_as()),
                      .evidence = {c.gpu_evidence(), gap->built_for},
                      .remedy = select_card(c, *card)});
  const Fact<int>& topology = c.host.amd.cpu_nodes;
  return holds({.message = strf("work would go to the integrated {}, which {} has no code for",
                                describe(*c.gpu), c.package.installed_as()),
                .evidence = {{"it comes first among the GPUs",
                              topology.known() ? topology.source : c.gpu->arch.source},
                             gap->built_for},
                .remedy = select_card(c, *card)});
}

Answer device_package_missing(const Case& c) {
  const auto arch = c.arch();
  if (!c.on(Vendor::amd) || !arch) return unknown();
  const auto gap = find_code_gap(c);
  if (!gap || gap->library->kpack_paths.empty()) return refuted_by_files(c);
  const Library& library = *gap->library;
  const std::string& own = c.profile().device_package;
  const std::string name = library.role == Role::primary && !own.empty()
                               ? strf(fmt::runtime(own), c.package.name, arch->gfx)
                               : "rocm-sdk-device-" + arch->gfx;
  return holds(
      {.message =
           strf("{} keeps its GPU code in a package per GPU, and the one for {} is not installed",
                base_name(library.path), arch->gfx),
       .evidence = {c.gpu_evidence(),
                    {"it looks for " + prose_list(library.kpack_paths), library.path},
                    gap->built_for},
       .remedy = steps(strf("Install {}, at the same version and from the same index as {}.", name,
                            c.package.installed_as()))});
}

Remedy pass_for(const Case& c, const Arch& sibling, const char* reason) {
  const bool all_alike = std::ranges::all_of(
      c.visible.devices, [&](const VisibleDevice& device) { return device.arch == c.arch(); });
  std::string name = "HSA_OVERRIDE_GFX_VERSION";
  // The plain variable would change every GPU in the process.
  if (c.device && !all_alike && !c.visible.limits.per_gpu_overrides)
    return for_linux(
        {strf("Use this GPU alone, and have it pass for {}{}", sibling.gfx, reason),
         change::SetVariables{{{"ROCR_VISIBLE_DEVICES", std::to_string(c.device->ordinal)},
                               {name, override_spelling(sibling)}}}});
  if (c.device && !all_alike) name += strf("_{}", c.device->node);
  return for_linux(set_variable(strf("Have the GPU pass for {}{}", sibling.gfx, reason), name,
                                override_spelling(sibling)));
}

/// A message shows that code is lacking. It may list what rocBLAS has, and seldom what the rest
/// has.
Answer override_by_symptom(const Case& c, const Arch& sibling, Finding finding) {
  if (c.coverage().served() && c.detail("arch").empty()) return refuted();
  const Strings& listed = c.paste->blas_archs;
  if (listed.empty()) return suspected(std::move(finding));
  return has(listed, sibling.gfx) ? holds(std::move(finding)) : refuted();
}

Answer override_needed(const Case& c) {
  const auto arch = c.arch();
  if (!c.on(Vendor::amd) || is_windows(c.host)) return c.gpu ? refuted() : inapplicable();
  // An override that is already set may name the wrong sibling, or not reach the program.
  if (!arch || !c.gpu->arch.known())
    return c.backend_supposed() && c.gpu_supposed ? refuted() : unknown();
  const auto sibling = sibling_of(c, *arch);
  const auto gap = find_code_gap(c);
  const bool is_told = c.symptom && !c.has_files();
  if (!sibling || (!gap && !is_told) || (c.device && !c.device->override_variable.empty()) ||
      !has_all_code(c, *sibling))
    return refuted();
  Finding finding{
      .message =
          strf("{} has no code for {}, but this GPU can run {}its code for {}", describe(c.package),
               arch->gfx, c.catalog.lacks_registers_for(*arch, *sibling) ? "most of " : "",
               sibling->gfx),
      .evidence = {c.gpu_evidence()},
      .remedy = pass_for(c, *sibling, ". This is widely used, though AMD does not support it.")};
  if (!gap) return override_by_symptom(c, *sibling, std::move(finding));
  finding.evidence.push_back(gap->built_for);
  return holds(std::move(finding));
}

Remedy supply_kernel_files(const Case& c, const KernelFiles& files, const Arch& arch) {
  if (c.build.variables.contains("ROCBLAS_TENSILE_LIBPATH"))
    return unset_variable("That folder was chosen by a variable. Let rocBLAS use its own.",
                          "ROCBLAS_TENSILE_LIBPATH");
  if (const auto sibling = sibling_of(c, arch); sibling && files.serve(*sibling))
    return pass_for(c, *sibling, ", whose kernels it can run.");
  return steps(
      strf("Install a rocBLAS that includes {}, or point ROCBLAS_TENSILE_LIBPATH at "
           "kernel files of this rocBLAS version that do.",
           arch.gfx));
}

Answer blas_kernels_missing(const Case& c) {
  const auto arch = c.arch();
  if (!c.on(Vendor::amd) || !arch) return unknown();
  Findings found;
  for (const KernelFiles* files : needed_kernel_files(c.package)) {
    if (files->serve(*arch)) continue;
    const std::string served =
        files->archs.empty() ? "no GPU" : join(arch_names(files->archs), ", ");
    found.push_back(
        {.message = strf("rocBLAS has no kernels for {}, so the first matrix product will abort",
                         arch->gfx),
         .evidence = {c.gpu_evidence(), {"it has kernels for " + served, files->folder}},
         .remedy = supply_kernel_files(c, *files, *arch)});
  }
  return holds_if_any(std::move(found), refuted_by_files(c));
}

}  // namespace

Rules amd_target_rules() {
  return {
      {{Code::igpu_selected, Severity::error,
        "The processor's own graphics come before the graphics card, and the build has no code for "
        "them.",
        "Select the card with HIP_VISIBLE_DEVICES."},
       igpu_selected},
      {{Code::device_package_missing, Severity::error,
        "This ROCm build keeps its GPU code in one package per GPU, and the one for this GPU is "
        "not installed.",
        "Install that package, from the index that the build came from."},
       device_package_missing},
      {{Code::hsa_override_needed, Severity::error,
        "The build has no code for this AMD GPU, but has code for a sibling with the same "
        "instruction set.",
        "Set HSA_OVERRIDE_GFX_VERSION to the sibling's version. It is never offered across "
        "generations."},
       override_needed},
      {{Code::blas_kernels_missing, Severity::error,
        "rocBLAS reads its matrix kernels from files beside it, and has none for this GPU. The "
        "process aborts with \"Cannot read TensileLibrary.dat\".",
        "Install a rocBLAS that includes the GPU, or use the override for a sibling that it does "
        "include."},
       blas_kernels_missing},
  };
}

}  // namespace gpuwhy
