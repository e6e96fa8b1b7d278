#include "judge/configure/choose.h"

#include <set>

#include "base/path.h"
#include "base/version.h"
#include "judge/rules/rule.h"

namespace gpuwhy {
namespace {

std::string host_compiler_problem(const ConfigureInputs& inputs, const Toolkit& toolkit) {
  const Part* nvcc = toolkit.part("nvcc");
  if (!nvcc || !inputs.host_compiler) return {};
  int newest = nvcc->traits.empty() ? 0 : Version(after(nvcc->traits[0], "<=")).part(0);
  for (const CudaToolkit& row : inputs.catalog.cuda_toolkits)
    if (newest == 0 && Version(row.cuda).shares(Version(toolkit.version.value), 2))
      newest = row.newest_gcc;
  const Part& gcc = *inputs.host_compiler;
  if (newest == 0 || Version(gcc.version).part(0) <= newest) return {};
  return strf("CUDA {} takes GCC up to {}, and {} is GCC {}; set CUDAHOSTCXX to an older one",
              toolkit.version.value, newest, gcc.path, gcc.version);
}

void find_problems(const ConfigureInputs& inputs, const Needs& needs, Candidate& candidate) {
  const Toolkit& toolkit = *candidate.toolkit;
  if (!toolkit.version.known())
    candidate.missing.emplace_back("its version cannot be read");
  else if (Version(toolkit.version.value) < Version(needs.oldest))
    candidate.missing.push_back(
        strf("it is version {}, and {} or later is needed", toolkit.version.value, needs.oldest));
  Strings absent = needs.parts;
  std::erase_if(absent, [&](const std::string& name) { return toolkit.part(name) != nullptr; });
  if (!absent.empty()) candidate.missing.push_back("it lacks " + prose_list(absent));
  if (needs.other_problems) append(candidate.missing, needs.other_problems(toolkit));
  if (candidate.targets.targets.empty())
    candidate.missing.emplace_back(
        "there is no such GPU here to take the architecture from; give --arch or --gpu");
  for (const Target& target : candidate.targets.targets)
    candidate.mismatches.push_back(cannot_compile(inputs.catalog, toolkit, target.arch));
  candidate.mismatches.push_back(host_compiler_problem(inputs, toolkit));
  std::erase(candidate.mismatches, "");
}

Candidate on_cpu(const std::string& why, Configuration& out) {
  out.backend = Backend::cpu;
  out.why_cpu = why;
  out.decisions.push_back({"backend: CPU", why});
  return {};
}

}  // namespace

Result<Candidate> examine(const ConfigureInputs& inputs, const Needs& needs) {
  GPUWHY_TRY(targets, choose_targets(inputs, vendor_of(needs.backend), needs.arch_variables,
                                     needs.default_archs));
  Candidate best{needs.backend,
                 nullptr,
                 "",
                 targets,
                 {strf("no {} toolkit was found ({})", title(needs.backend),
                       needs.backend == Backend::cuda ? "no nvcc" : "no HIP compiler")}};
  best.to_install =
      strf("Install {}{}, with {}.", title(needs.backend),
           needs.oldest.empty() ? "" : " " + needs.oldest + " or later", prose_list(needs.parts));
  Strings settings = needs.turns_on;
  if (!targets.targets.empty())
    settings.push_back("the architectures " + for_cmake(targets.targets));
  if (!settings.empty())
    best.to_install += strf(" The settings would then have {}.", prose_list(settings));
  Strings passed_over;
  for (const Toolkit& toolkit : inputs.toolkits) {
    if (toolkit.backend != needs.backend) continue;
    Candidate candidate{needs.backend, &toolkit, toolkit.found_by, targets};
    find_problems(inputs, needs, candidate);
    if (!best.toolkit || candidate.usable()) best = candidate;
    if (candidate.usable() || toolkit.named) break;
    passed_over.push_back(
        strf("{} ({})", toolkit.path,
             (candidate.missing.empty() ? candidate.mismatches : candidate.missing)[0]));
  }
  const auto count = std::ranges::count(inputs.toolkits, needs.backend, &Toolkit::backend);
  if (best.usable() && count > 1)
    best.why_this_one += passed_over.empty() ? strf(", the first of {} that were found", count)
                                             : ", after passing over " + prose_list(passed_over);
  return best;
}

Result<std::optional<Wish>> wish_from_flags(const ConfigureInputs& inputs) {
  GPUWHY_TRY(targets, parse_targets(inputs, inputs.archs, "--arch"));
  std::set<Vendor> vendors;
  for (const Target& target : targets) vendors.insert(target.arch.vendor);
  if (inputs.gpus_named && targets.empty())
    for (const Arch& arch : inputs.gpus) vendors.insert(arch.vendor);
  const std::string source = targets.empty() ? "the machines that were named" : "--arch";

  if (const auto backend = parse_enum<Backend>(inputs.backend)) {
    if (backend != Backend::cpu && !vendors.empty() && !vendors.contains(vendor_of(*backend)))
      return fail("--backend is {}, and none of the architectures from {} is {}'s", inputs.backend,
                  source, title(vendor_of(*backend)));
    return Wish{.backend = backend, .source = "--backend"};
  }
  if (vendors.size() == 1) return Wish{.backend = backend_of(*vendors.begin()), .source = source};
  if (vendors.size() > 1) return Wish{.any_gpu = true, .source = source};
  return inputs.backend == "auto" ? std::optional(Wish()) : std::nullopt;
}

Result<Wish> wish_from_switches(const ConfigureInputs& inputs, const StringMap& switches,
                                const char* cuda, const char* rocm, Configuration& out) {
  GPUWHY_TRY(flagged, wish_from_flags(inputs));
  if (flagged) return *flagged;
  Wish wish;
  for (const auto& [name, backend] : {std::pair(cuda, Backend::cuda), {rocm, Backend::rocm}}) {
    GPUWHY_TRY(value, read_switch(switches, name));
    if (value == false) wish.refused[backend] = name;
    if (value != true) continue;
    if (wish.backend) return both_backends(cuda, rocm, out);
    wish.backend = backend;
    wish.source = name;
  }
  return wish;
}

Wish both_backends(const std::string& cuda, const std::string& rocm, Configuration& out) {
  out.findings.push_back(
      {.code = Code::backends_conflict,
       .message =
           strf("{} asks for CUDA and {} for ROCm, and a build can have only one", cuda, rocm),
       .remedy = steps("Unset one of them, or choose with --backend.")});
  return {.backend = Backend::cpu};
}

Finding cannot_build(const std::string& feature, const Candidate& candidate,
                     const std::string& asked_by) {
  Finding finding{.code = candidate.missing.empty() ? Code::build_toolchain_mismatch
                                                    : Code::build_prerequisite_missing,
                  .severity = asked_by.empty() ? Severity::note : Severity::error,
                  .message = asked_by.empty() ? feature + " is turned off"
                                              : strf("{} was asked for by {}, and cannot be built",
                                                     feature, asked_by)};
  for (const Strings* problems : {&candidate.missing, &candidate.mismatches})
    for (const std::string& problem : *problems)
      finding.evidence.push_back({problem, candidate.toolkit
                                               ? candidate.toolkit->path
                                               : "the variables, PATH and the usual places"});
  if (!candidate.to_install.empty())
    finding.remedy = steps(candidate.to_install);
  else if (!asked_by.empty())
    finding.remedy = steps(
        strf("Install what is missing, with its development files, or point {} at another toolkit.",
             candidate.backend == Backend::cuda ? "CUDA_HOME" : "ROCM_PATH"));
  return finding;
}

void note_choice(const Candidate& chosen, Configuration& out) {
  const Toolkit& toolkit = *chosen.toolkit;
  out.decisions.push_back(
      {strf("toolkit: {} {} in {}", title(toolkit.backend), toolkit.version.value, toolkit.path),
       chosen.why_this_one});
  out.decisions.push_back(
      {"architectures: " + for_cmake(chosen.targets.targets), chosen.targets.source});
}

Result<Candidate> choose_backend(const ConfigureInputs& inputs, const Wish& wish, const Needs& cuda,
                                 const Needs& rocm, Configuration& out) {
  if (wish.backend == Backend::cpu) return on_cpu(wish.source, out);
  // With both toolkits ROCm is taken, unless the GPUs that are here say otherwise.
  const auto has_gpu = [&](Vendor vendor) {
    return std::ranges::find(inputs.gpus, vendor, &Arch::vendor) != inputs.gpus.end();
  };
  const std::array order =
      has_gpu(Vendor::nvidia) ? std::array{&cuda, &rocm} : std::array{&rocm, &cuda};
  std::vector<Candidate> failed;
  for (const Needs* needs : order) {
    if (wish.backend ? wish.backend != needs->backend : wish.refused.contains(needs->backend))
      continue;
    GPUWHY_TRY(candidate, examine(inputs, *needs));
    if (!candidate.usable()) {
      failed.push_back(candidate);
      continue;
    }
    for (const Candidate& other : failed)
      if (other.toolkit) out.findings.push_back(cannot_build(title(other.backend), other, ""));
    out.backend = candidate.backend;
    out.decisions.push_back(
        {"backend: " + title(candidate.backend), wish.source.empty() ? "detection" : wish.source});
    note_choice(candidate, out);
    append(out.findings, inputs.audience.left_behind(inputs.catalog, *candidate.toolkit));
    return candidate;
  }
  for (const Candidate& candidate : failed) {
    // Architectures that were spelt out and cannot be compiled are a request that cannot be met.
    const bool refuses_targets = candidate.targets.asked_for && candidate.missing.empty();
    std::string asked_by = refuses_targets ? candidate.targets.source : "";
    if (wish.backend || wish.any_gpu) asked_by = wish.source;
    if (candidate.toolkit || !asked_by.empty() || has_gpu(vendor_of(candidate.backend)))
      out.findings.push_back(cannot_build(title(candidate.backend), candidate, asked_by));
  }
  if (out.failed()) return Candidate();
  Strings reasons;
  for (const auto& [backend, variable] : wish.refused)
    reasons.push_back(strf("{} turns {} off", variable, title(backend)));
  if (!failed.empty()) reasons.emplace_back("no usable toolkit was found");
  return on_cpu(prose_list(reasons), out);
}

std::string own_host_compiler(const ConfigureInputs& inputs) {
  const std::optional<Part>& compiler = inputs.host_compiler;
  if (!compiler) return {};
  const bool systems =
      has(compiler->traits, "PATH") && (one_of(parent_of(compiler->path), {"/usr/bin", "/bin"}) ||
                                        contains(compiler->path, "ccache"));
  return systems ? "" : compiler->path;
}

void add_cmake_language(const ConfigureInputs& inputs, const Candidate& chosen,
                        Configuration& out) {
  if (chosen.backend == Backend::cpu) return;
  const Toolkit& toolkit = *chosen.toolkit;
  if (chosen.backend == Backend::cuda) {
    out.cmake["CMAKE_CUDA_COMPILER"] = toolkit.part("nvcc")->path;
    out.cmake["CUDAToolkit_ROOT"] = toolkit.path;
    out.cmake["CMAKE_CUDA_ARCHITECTURES"] = for_cmake(chosen.targets.targets);
    if (contains(for_cmake(chosen.targets.targets), "f"))
      out.findings.push_back(
          {.code = Code::build_toolchain_mismatch,
           .severity = Severity::warning,
           .message =
               "CMake before 3.31.8, and 4.0.0 and 4.0.1, reject an architecture that ends in f",
           .remedy = steps("Use a later CMake, or name the architecture without the f.")});
    if (const std::string host = own_host_compiler(inputs); !host.empty())
      out.cmake["CMAKE_CUDA_HOST_COMPILER"] = host;
  } else {
    out.cmake["CMAKE_HIP_COMPILER"] = toolkit.part("HIP compiler")->path;
    out.cmake["CMAKE_HIP_COMPILER_ROCM_ROOT"] = toolkit.path;
    out.cmake["CMAKE_HIP_ARCHITECTURES"] = for_cmake(chosen.targets.targets);
    out.env["ROCM_PATH"] = toolkit.path;
  }
}

}  // namespace gpuwhy
