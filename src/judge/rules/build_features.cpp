// Builds that run, and lack a feature or have a known fault.
#include "base/version.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

Answer linalg_not_in_build(const Case& c) {
  const bool no_lapack = lookup(c.package.settings, "lapack") == "OFF";
  // CUDA builds have cuSOLVER to fall back on.
  const bool no_magma =
      lookup(c.package.settings, "magma") == "OFF" && c.package.backend.is(Backend::rocm);
  Strings lacks;
  if (no_lapack) lacks.emplace_back("LAPACK");
  if (no_magma) lacks.emplace_back("MAGMA");
  if (lacks.empty()) return refuted_by_files(c);
  return holds(
      {.severity = Severity::warning,
       .message = strf("{} was built without {}, so {}", describe(c.package), join(lacks, " or "),
                       no_lapack ? "torch.linalg fails on CPU tensors"
                                 : "parts of torch.linalg fail on the GPU"),
       .evidence = {{"no " + join(lacks, " or "), "the build settings in " + c.package.path}},
       .remedy = steps("If you need torch.linalg, use PyTorch's own wheels, which have it.")});
}

/// The catalog lists only some faults, so nothing refutes this.
Answer known_bad_release(const Case& c) {
  const auto arch = c.arch();
  if (!c.on_own_vendor() || !arch) return unknown();
  Findings found;
  for (const KnownBad& row : c.catalog.known_bad) {
    if (row.distribution != c.package.installed_as() || row.backend != c.backend.value ||
        !satisfies(c.package.version, row.versions).value_or(false) ||
        !satisfies(c.package.runtime_version.value, row.runtimes).value_or(false) ||
        !matches_any(row.archs, before(to_string(*arch), ":")))
      continue;
    const std::string name(before(row.variable, "="));
    const std::string value(after(row.variable, "="));
    if (!name.empty() && lookup(c.build.variables, name) == value) continue;
    found.push_back(
        {.severity = row.fatal ? Severity::error : Severity::warning,
         .message = strf("{} has a known fault on {}", describe(c.package), to_string(*arch)),
         .evidence = {{row.problem, row.source}, c.gpu_evidence()},
         .remedy = name.empty() ? replace_build("Install another release.")
                                : set_variable("Work around it.", name, value)});
  }
  return holds_if_any(std::move(found), unknown());
}

Remedy install_headers(const System& system, const std::string& gcc) {
  if (system.distribution.known() && !system.is_like("debian"))
    return linux_steps("Install that GCC's C++ headers, usually the libstdc++-devel package.");
  return linux_steps(
      "Install that GCC's C++ headers.",
      {{"sudo", "apt-get", "install", strf("libstdc++-{}-dev", Version(gcc).part(0))}});
}

Answer jit_headers_missing(const Case& c) {
  const Fact<std::string>& gcc = c.build.gcc_without_headers;
  if (!gcc.known() || !c.package.backend.is(Backend::rocm) || !c.profile().uses_miopen)
    return unknown();
  return suspected(
      {.severity = Severity::warning,
       .message = strf("MIOpen may fail to compile its kernels: it takes C++ headers from the "
                       "newest GCC, and GCC {} has none",
                       gcc.value),
       .evidence = {{strf("GCC {0} is installed, and /usr/include/c++/{0} is not", gcc.value),
                     gcc.source}},
       .remedy = install_headers(c.host.system, gcc.value)});
}

struct ToolWords {
  const char* name;
  const char* on_debian;  // empty if its own packages will not do
};

ToolWords words_for(Tool tool) {
  constexpr std::array kWords{ToolWords{"a C compiler", "gcc"}, ToolWords{"a C++ compiler", "g++"},
                              ToolWords{"Python's headers", "python{}-dev"},
                              ToolWords{"a CUDA toolkit with nvcc", ""},
                              ToolWords{"CUDA's headers", ""}};
  return kWords.at(static_cast<size_t>(tool));
}

Answer jit_toolchain_missing(const Case& c) {
  if (c.package.missing_tools.empty() || !c.on_own_vendor()) return refuted_by_files(c);
  Strings names;
  Strings packages;
  for (const Tool tool : c.package.missing_tools) {
    const auto [name, on_debian] = words_for(tool);
    names.emplace_back(name);
    if (*on_debian) packages.push_back(strf(fmt::runtime(on_debian), c.build.python.version.value));
  }
  Finding finding{.message = strf("{} compiles its kernels as it runs, and lacks {}",
                                  describe(c.package), prose_list(names)),
                  .evidence = {{"none is on PATH or in the usual places", c.build.target}},
                  .remedy = linux_steps(strf("Install {}.", prose_list(names)))};
  if (const auto& compiler = c.profile().compiler)
    finding.message += strf(", so {} will fail", compiler->feature);
  if (!packages.empty() && c.same_machine() && c.host.system.is_like("debian")) {
    packages.insert(packages.begin(), {"sudo", "apt-get", "install"});
    finding.remedy.commands = {packages};
  }
  return holds(std::move(finding));
}

}  // namespace

Rules build_feature_rules() {
  return {
      {{Code::known_bad_release, Severity::error,
        "This release has a reported fault on this GPU. The catalog lists it, with the report.",
        "Use another release, or the workaround that gpuwhy gives."},
       known_bad_release},
      {{Code::linalg_not_in_build, Severity::warning,
        "torch was built without LAPACK or, for ROCm, without MAGMA. Cholesky, QR, eigenvalues and "
        "the like fail; everything else works.",
        "Use a build that has them, such as PyTorch's own wheels."},
       linalg_not_in_build},
      {{Code::jit_headers_missing, Severity::warning,
        "ROCm compiles some kernels at run time, with the C++ headers of the newest GCC that it "
        "finds. That GCC was installed without them.",
        "Install the libstdc++ development package of that GCC's version."},
       jit_headers_missing},
      {{Code::jit_toolchain_missing, Severity::error,
        "The package compiles kernels as it runs, and a compiler or headers that it needs for that "
        "are not installed. It is a note where the package only came with another, as Triton does.",
        "Install what the finding names."},
       jit_toolchain_missing},
  };
}

}  // namespace gpuwhy
