// Whether the build has code that the GPU can run.
#include "base/path.h"
#include "judge/hip_runtime.h"
#include "judge/rules/code_gap.h"
#include "judge/rules/project_faults.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

using Kind = Coverage::Kind;

constexpr const char* kTryIt = "Run 'gpuwhy verify', or your own workload.";

std::string portable_code(const Case& c) {
  return std::string(info_of(c.backend.value).portable_code);
}

Remedy build_including(const Arch& arch) {
  return replace_build(strf("Install a build that includes {}.", to_string(arch)));
}

/// cuDNN is released apart from what uses it, and an older one of the same major version will do.
std::optional<Remedy> older_cudnn(const Case& c, const Library& library, const Arch& arch) {
  const std::string limit = c.catalog.cudnn_limit_for(arch);
  if (limit.empty() || !base_name(library.path).starts_with("libcudnn")) return std::nullopt;
  const std::string text = strf("Install a cuDNN before {}, which dropped this GPU.", limit);
  const auto load = std::ranges::find(c.loads, library.path, &Load::winner);
  if (load == c.loads.end() || !c.catalog.is_vendor_wheel((*load)->owner)) return steps(text);
  const std::string& wheel = (*load)->owner;
  // A package that pins it, or that is for CUDA 13, has to be replaced itself.
  if (requirement_on(c.package, wheel) || !wheel.ends_with("-cu12")) return std::nullopt;
  return Remedy{text, change::Install{{strf("{}<{}", wheel, limit)}}};
}

Finding no_code(const Case& c, const Arch& arch, const CodeGap& gap) {
  std::string who = describe(c.package);
  if (gap.library->role != Role::primary)
    who =
        strf("{}, which {} computes with,", base_name(gap.library->path), c.package.installed_as());
  return {.message = strf("{} has no code that {} can run", who, to_string(arch)),
          .evidence = {c.gpu_evidence(), gap.built_for},
          .remedy = older_cudnn(c, *gap.library, arch).value_or(build_including(arch))};
}

/// A variable has turned off the one kind of code that would serve.
std::optional<Finding> turned_off(const Case& c, const Arch& arch) {
  if (!c.on(Vendor::nvidia)) return std::nullopt;
  const auto blame = [&](const char* name, const std::string& message, const char* advice) {
    return Finding{
        .message = message,
        .evidence = {baseline_evidence(c.package, arch.vendor), c.variable_evidence(name)},
        .remedy = unset_variable(advice, name)};
  };
  const Kind kind = c.coverage().kind;
  if (kind == Kind::none && coverage_of(c.package, arch).served())
    return blame("CUDA_FORCE_PTX_JIT",
                 strf("{} has no PTX for {}, and its machine code is turned off",
                      describe(c.package), to_string(arch)),
                 "Allow machine code.");
  if (kind == Kind::jit && lookup(c.host.variables, "CUDA_DISABLE_PTX_JIT") == "1")
    return blame("CUDA_DISABLE_PTX_JIT",
                 strf("{} has only PTX for {}, and compiling PTX is turned off",
                      describe(c.package), to_string(arch)),
                 "Allow it.");
  return std::nullopt;
}

Answer by_compiler(const Case& c, const KernelCompiler& compiler, const Arch& arch) {
  if (!c.on(Vendor::nvidia) || arch.sm >= compiler.oldest_sm) return refuted();
  return holds({.message = strf("{} cannot compile for {}, so {} will fail", compiler.title,
                                to_string(arch), compiler.feature),
                .evidence = {c.gpu_evidence()},
                .remedy = steps(strf("Run the model without {}.", compiler.feature))});
}

/// It has no kernels of its own to read, so it serves what its compiler does.
std::optional<Finding> beyond_its_compiler(const Case& c, const Arch& arch) {
  const SoftwareRow* row = c.row();
  const bool compiles =
      row ? row->compiles
          : c.package.framework == Framework::generic && c.coverage().kind == Kind::no_code;
  if (!compiles || !c.on(Vendor::nvidia)) return std::nullopt;
  const Fact<std::string>& cuda = c.package.runtime_version;
  if (row && arch.sm < row->oldest_sm)
    return Finding{.message = strf("{} needs sm_{} or later, and this GPU is {}",
                                   describe(c.package), row->oldest_sm, to_string(arch)),
                   .evidence = {c.gpu_evidence()},
                   .remedy = steps("Use a newer GPU, or a release that still has this one.")};
  if (!cuda.known() || arch.sm >= c.catalog.oldest_sm_for(cuda.value)) return std::nullopt;
  return Finding{.message = strf("{} compiles with CUDA {}, which has dropped {}",
                                 describe(c.package), cuda.value, to_string(arch)),
                 .evidence = {c.gpu_evidence(), {"that is the CUDA that it finds", cuda.source}},
                 .remedy = steps("Install an older CUDA for it.")};
}

/// It has code that the GPU could run, and does not try.
std::optional<Finding> not_exactly_built_for(const Case& c, const Arch& arch) {
  if (!c.package.demands.exact_sm || !c.on(Vendor::nvidia) || !has_judgeable_code(c))
    return std::nullopt;
  for (const Library& library : c.package.libraries)
    for (const CodeEntry& entry : total_code(library))
      if (library.role == Role::primary && entry.code.arch.sm == arch.sm) return std::nullopt;
  return Finding{
      .message = strf("{} takes only the GPUs that it was compiled for, and {} is not one",
                      describe(c.package), to_string(arch)),
      .evidence = {c.gpu_evidence(), baseline_evidence(c.package, arch.vendor)},
      .remedy = build_including(arch)};
}

/// A text never lists all the extensions and libraries that have code of their own.
Answer by_symptom(const Case& c, const Arch& arch) {
  Finding draft{.message = strf("the build has no code that {} can run", to_string(arch)),
                .remedy = build_including(arch)};
  if (c.detail("arch").empty()) draft.evidence = {c.gpu_evidence()};
  if (c.device && !c.device->override_variable.empty())
    draft.evidence.push_back(c.variable_evidence(c.device->override_variable));
  if (c.coverage().kind == Kind::native) {
    draft.message = strf("{} has code for {}, so an extension or library that it uses has none",
                         describe(c.package), to_string(arch));
    draft.remedy =
        steps(strf("Find the package in the traceback's last frames. Install a build "
                   "that includes {}, or compile one.",
                   to_string(arch)));
  }
  return possibly(std::move(draft));
}

Answer not_listed(const Case& c) {
  if (c.build.project && !c.package.libraries.empty())
    return lacking(strf("gpuwhy does not know whether {} serves this GPU", describe(c.package)),
                   {{c.package.libraries[0].damage, c.package.path}}, how_to_settle(c));
  if (c.build.kind == TargetKind::release)
    return lacking(strf("gpuwhy does not know which GPUs {} is built for", describe(c.package)),
                   {c.backend_evidence()}, "Install it, and run gpuwhy on that.");
  return lacking(strf("the text does not say which GPUs {} is built for", describe(c.package)),
                 {c.backend_evidence()}, "Run gpuwhy where it is installed.");
}

/// No library is known to lack code. That is enough only if the code could be told.
Answer without_gap(const Case& c, const Arch& arch) {
  const Coverage& coverage = c.coverage();
  if (coverage.kind == Kind::unsure)
    return lacking(strf("whether {} takes this code depends on its {}", to_string(arch),
                        c.on(Vendor::amd) ? "ECC mode" : "JetPack version"),
                   {baseline_evidence(c.package, arch.vendor)}, kTryIt);
  if (coverage.kind == Kind::only_stubs)
    return lacking(
        base_name(coverage.library->path) + " keeps its kernels where gpuwhy cannot read them",
        {{"its fat binaries hold no kernels", coverage.library->path}}, kTryIt);
  if (coverage.kind == Kind::no_code && c.profile().has_own_kernels)
    return lacking("no GPU code was found in " + describe(c.package), {c.backend_evidence()},
                   kTryIt);
  if (c.has_files()) return refuted();
  return coverage.kind == Kind::no_code && c.package.parent.empty() ? not_listed(c) : assumed();
}

Answer arch_not_in_build(const Case& c) {
  if (!c.on_own_vendor()) return without_own_gpu(c);
  const bool is_told = c.symptom && !c.has_files();
  if (!c.package.backend.is(c.backend.value) && !is_told) return inapplicable();
  const auto known = c.arch();
  if (!known)
    return lacking("the GPU's architecture is unknown", {{describe(*c.gpu), c.gpu->arch.source}},
                   "Give it with --gpu, as in --gpu sm_89 or --gpu gfx1100.");
  const Arch& arch = *known;
  if (const auto& compiler = c.profile().compiler) return by_compiler(c, *compiler, arch);
  if (auto finding = beyond_its_compiler(c, arch)) return holds(std::move(*finding));
  if (has_judgeable_code(c))
    if (auto finding = turned_off(c, arch)) return holds(std::move(*finding));
  if (auto finding = dropped_by_pins(c, arch)) return holds(std::move(*finding));
  if (const auto gap = find_code_gap(c)) return holds(no_code(c, arch, *gap));
  if (auto finding = not_exactly_built_for(c, arch)) return holds(std::move(*finding));
  if (c.on(Vendor::amd) && !is_told)
    if (auto finding = refused_by_hip(c, arch)) return holds(std::move(*finding));
  if (is_told) return by_symptom(c, arch);
  if (!is_fully_read(c.package)) return c.has_files() ? unknown() : not_listed(c);
  return without_gap(c, arch);
}

Answer partly_in_build(const Case& c) {
  const auto arch = c.arch();
  if (!arch || !has_judgeable_code(c)) return unknown();
  if (c.coverage().kind != Kind::partial) return refuted_by_files(c);
  return holds(
      {.severity = Severity::warning,
       .message = strf("only part of {} has code for {}", describe(c.package), to_string(*arch)),
       .evidence = {c.gpu_evidence(),
                    {"some of its main kernels have code for it, and some have none",
                     c.coverage().library->path}},
       .remedy = steps(kTryIt),
       .leaves_unknown = true});
}

Answer compiled_on_use(const Case& c) {
  const auto arch = c.arch();
  if (!arch || !has_judgeable_code(c) || c.coverage().kind != Kind::jit) return unknown();
  Finding finding{
      .severity = Severity::warning,
      .message = strf("{} has no machine code for {}, so its {} will be compiled on first use, "
                      "which can take minutes",
                      describe(c.package), to_string(*arch), portable_code(c)),
      .evidence = {c.gpu_evidence(), baseline_evidence(c.package, arch->vendor)},
      .remedy = steps("Use a build with machine code for this GPU, if there is one.")};
  if (c.on(Vendor::nvidia))
    finding.remedy = set_variable(
        "Use a build with machine code for this GPU, or give the driver room to keep what it "
        "compiles.",
        "CUDA_CACHE_MAXSIZE", "4294967296");
  if (c.profile().ships_ptx) finding.severity = Severity::note;
  return holds(std::move(finding));
}

}  // namespace

Rules gpu_code_rules() {
  return {
      {{Code::arch_not_in_build, Severity::error,
        "The build has no code that this GPU can run, because the GPU is too new or too old for "
        "it. NVIDIA machine code runs on later GPUs of the same major version only; AMD code runs "
        "on exactly the processor that it names. The usual sign is \"no kernel image is "
        "available\" or \"invalid device function\".",
        "Install a build that includes the GPU's architecture, or compile one."},
       arch_not_in_build,
       Duty::required},
      {{Code::arch_partly_in_build, Severity::warning,
        "Some of the build's main kernels have code for this GPU and some have none, so whether it "
        "works depends on what you run. The verdict is `unknown`.",
        "Try your workload, or use a build made for the GPU."},
       partly_in_build},
      {{Code::ptx_jit, Severity::warning,
        "The build has no machine code for this GPU, only PTX or SPIR-V, which is compiled on "
        "first use. It runs, but starts slowly and may not use the GPU's newest features.",
        "Use a build with machine code for the GPU, or raise CUDA_CACHE_MAXSIZE so that the result "
        "is kept."},
       compiled_on_use},
  };
}

}  // namespace gpuwhy
