// Builds and machines made in memory, for testing the rules.
#pragma once

#include "gather/host/probe.h"
#include "judge/advice/advise.h"

namespace gpuwhy::test {

/// Each string is one group, such as "sm_80 sm_90 ptx:sm_90"; "stub" marks it as holding no
/// kernels.
inline Library library_of(const Strings& groups, std::string path = "/lib/libmain.so",
                          Role role = Role::primary) {
  Library library{.path = std::move(path), .role = role};
  for (const std::string& group : groups) {
    std::vector<CodeEntry> entries;
    for (const std::string& word : words(group)) {
      if (word.starts_with("ptx:"))
        entries.push_back({{*parse_arch(word.substr(4)), CodeKind::ptx, "8.7"}, 1});
      else if (word != "stub")
        entries.push_back({{*parse_arch(word)}, 1});
    }
    add_container(library.groups, entries, contains(group, "stub"));
  }
  return library;
}

inline Package package_with(const std::string& name, Backend backend,
                            std::vector<Library> libraries) {
  Package package{.name = name,
                  .version = "2.10.0",
                  .framework = profile_named(name).framework,
                  .libraries = std::move(libraries)};
  package.backend.set(backend, "a test");
  if (backend == Backend::cuda) package.runtime_version.set("12.8", "a test");
  return package;
}

/// An install in which each package's own library loads.
inline Build build_of(std::vector<Package> packages) {
  Build build{.target = "test", .packages = std::move(packages)};
  for (const Package& package : build.packages)
    build.loads.push_back(
        {.package = package.name, .soname = "libmain.so", .status = LoadStatus::loaded});
  return build;
}

inline Build torch_with(const Strings& groups) {
  const Backend backend = groups.empty()               ? Backend::cpu
                          : contains(groups[0], "gfx") ? Backend::rocm
                                                       : Backend::cuda;
  return build_of({package_with("torch", backend, {library_of(groups)})});
}

inline Host machine(const char* gpus, const char* driver = nullptr, StringMap variables = {}) {
  static std::map<std::string, Host> known;  // finding a GPU by its name is most of a test's time
  if (!known.contains(gpus)) known[gpus] = describe_host(Catalog::built_in(), gpus).value();
  Host host = known[gpus];
  if (driver) assume_driver(host, driver);
  host.variables = std::move(variables);
  return host;
}

inline CheckReport report_on(const Build& build, const Host& host,
                             const CheckOptions& options = {}) {
  const std::vector builds{build};
  const std::vector hosts{host};
  return advise(Catalog::built_in(), judge(Catalog::built_in(), builds, hosts, options));
}

/// "fails error:arch-not-in-build".
inline std::string outcome(const Build& build, const Host& host, const CheckOptions& options = {}) {
  const CheckReport report = report_on(build, host, options);
  std::string text = to_string(report.verdict);
  for (const Finding& finding : report.findings)
    text += strf(" {}:{}", to_string(finding.severity), to_string(finding.code));
  return text;
}

}  // namespace gpuwhy::test
