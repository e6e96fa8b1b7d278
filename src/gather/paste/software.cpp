// The packages that a paste names, with what the catalog knows of their versions.
#include "base/version.h"
#include "catalog/releases.h"
#include "gather/paste/statements.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

/// What the paste itself says of one package.
struct Said {
  std::string version;
  Source source;
  bool imported = false;  // the version is that of the module, not of some list
  // collect_env asks the running Python's pip, and whichever conda is on PATH.
  bool by_own_pip = false;
  bool conda = false;
  Fact<Backend> backend;
  Fact<std::string> runtime;
  std::vector<CodeEntry> code;
  Source code_source;
};
using Names = std::map<std::string, Said, std::less<>>;

std::string name_of(std::string_view written) {
  const std::string name = normalize_name(written);
  return name == "pytorch" ? "torch" : name;
}

/// "cu126" and "rocm6.2" in a local version, and "py3.10_cuda12.1_cudnn8" or "cpu_mkl" from conda.
void read_variant(std::string_view tag, const Source& source, Said& said) {
  for (const std::string& part : words(tag, "_")) {
    const std::string_view number = trim(part, "abcdefghijklmnopqrstuvwxyz");
    std::string runtime = find_version(number);
    if (part.starts_with("cpu")) return said.backend.fill(Backend::cpu, source);
    if (!matches("cu[0-9]*", part) && !starts_with_any(part, {"cuda", "rocm"})) continue;
    const std::string_view digits = number.substr(0, number.find_first_not_of("0123456789"));
    if (part.starts_with("cu") && digits.size() == 3)
      runtime = strf("{}.{}", digits.substr(0, 2), digits.substr(2));
    said.backend.fill(part.starts_with("cu") ? Backend::cuda : Backend::rocm, source);
    if (!runtime.empty()) said.runtime.fill(runtime, source);
    return;
  }
}

void set_version(const std::string& name, const std::string& written, const Statement& statement,
                 Names& names, Paste& paste) {
  Said& said = names[name];
  const std::string version(trim(replace_all(written, "%2B", "+"), "."));
  // Lists can show another environment's copy, and on Windows leave out the +variant.
  if (said.imported && (!statement.says("imported") || contains(said.version, "+"))) return;
  const std::string& line = statement.sighting->quote;
  if (said.by_own_pip && contains(line, "[conda]") && Version(version) != Version(said.version))
    return;
  said.by_own_pip = said.by_own_pip || contains(line, "[pip3]");
  if (!said.version.empty() && said.version != version && said.backend.source == said.source) {
    said.backend = {};
    said.runtime = {};
  }
  said.version = version;
  said.source = statement.source();
  said.imported = statement.says("imported");
  paste.distributions[name] = statement.quote();
  Said tagged;
  read_variant(after(version, "+"), said.source, tagged);
  if (tagged.backend.known() && (said.imported || !said.backend.known())) {
    said.backend = tagged.backend;
    said.runtime = tagged.runtime;
  }
  const std::string build = statement["conda_build"];
  if (contains(build, "_") && !contains(build, "/") && build != "pypi_0") {
    said.conda = true;
    read_variant(build, said.source, said);
  }
}

std::vector<CodeEntry> code_in(const std::string& list) {
  std::vector<CodeEntry> code;
  for (const std::string& word : words(list, " ,\n"))
    if (const auto arch = parse_arch(word))
      code.push_back({{*arch, word.starts_with("compute") ? CodeKind::ptx : CodeKind::native}, 1});
  return code;
}

void read_statement(const Statement& statement, Names& names, Paste& paste) {
  for (const std::string& word : words(statement["installed"]))
    if (const size_t dash = word.rfind('-'); dash != std::string::npos)
      set_version(name_of(word.substr(0, dash)), word.substr(dash + 1), statement, names, paste);
  if (statement.says("removed")) {
    names.erase(name_of(statement["removed"]));
    paste.distributions.erase(name_of(statement["removed"]));
  }
  const std::string name = name_of(statement["package"] + statement["blame"]);
  if (name.empty()) return;
  if (statement.says("version")) set_version(name, statement["version"], statement, names, paste);
  Said& said = names[name];
  std::string backend = lower(statement["backend"] + statement["blame_backend"]);
  if (backend == "hip") backend = "rocm";
  if (const std::string providers = statement["providers"]; !providers.empty()) {
    backend = "cpu";
    if (contains(providers, "ROCM") || contains(providers, "MIGraphX")) backend = "rocm";
    if (contains(providers, "CUDA")) backend = "cuda";
  }
  // A label such as "CUDA used to build" outranks a message, and a list's entry outranks neither.
  if (const auto known = parse_enum<Backend>(backend);
      known && !said.backend.is(*known) &&
      (!said.backend.known() || (!said.imported && !statement.says("blame")))) {
    said.backend.set(*known, statement.source());
    said.runtime = {};
  }
  if (statement.says("runtime") && to_string(said.backend.value) == backend)
    said.runtime.fill(Version(statement["runtime"]).head(2), statement.source());
  if (statement.says("archs") && said.code.empty()) {
    said.code = code_in(statement["archs"]);
    said.code_source = statement.source();
  }
}

/// The package that a distribution supplies, and the backend that its name shows.
std::pair<std::string, std::optional<Backend>> supplied_by(const std::string& name) {
  const std::string stem(before(name, "-"));
  if (!one_of(stem, {"onnxruntime", "tensorflow", "cupy", "jax"})) return {name, std::nullopt};
  if (const auto backend = backend_in_name(name)) return {stem, backend};
  return {stem, name.ends_with("-cpu") ? std::optional(Backend::cpu) : std::nullopt};
}

/// The catalog's row for a package. Where the paste shows no backend it is PyPI's build, unless the
/// package ran on the other vendor's GPU.
const Release* release_of(const Catalog& catalog, const Package& package, const Said& said,
                          const Paste& paste, std::optional<Backend> ran_on) {
  const std::string cpu = paste.host.system.cpu.known() ? paste.host.system.cpu.value : "x86_64";
  const std::optional<Backend> backend =
      package.backend.known() ? std::optional(package.backend.value) : ran_on;
  const Version runtime(package.runtime_version.value);
  const std::string tag(after(package.version, "+"));
  // Vendors and users compile their own, with other targets.
  if (said.conda || paste.host.system.jetson.known() || contains(tag, "git") ||
      contains(tag, "nv") ||
      (contains(package.version, "+") && !starts_with_any(tag, {"cu", "rocm", "cpu"})))
    return nullptr;
  const Release* found = nullptr;
  for (const Release& release : catalog.releases) {
    if (release.cpu != cpu || distribution_of(release) != package.installed_as() ||
        Version(release.version) != Version(package.version) ||
        (backend && release.backend != *backend) || (!tag.empty() && release.variant != tag) ||
        !runtime.shares(Version(release.runtime),
                        std::min<size_t>({runtime.size(), 2, Version(release.runtime).size()})))
      continue;
    const bool is_default = release.index.empty() && !release.install.empty();
    const bool decided = !runtime.empty() || backend == Backend::cpu ||
                         (backend == Backend::rocm && package.name != "torch");
    if ((decided || is_default) && (!found || found->backend == Backend::cpu)) found = &release;
  }
  return found;
}

void complete(const Catalog& catalog, const Said& said, const Paste& paste,
              std::optional<Backend> ran_on, Package& package) {
  if (!said.code.empty()) {
    package.libraries = {{.path = to_string(said.code_source)}};
    add_container(package.libraries[0].groups, said.code, false);
  }
  const bool other_system = is_windows(paste.host) || is_macos(paste.host);
  // A version that a banner prints does not say which distribution it is of; JAX's plugin and
  // ONNX Runtime's GPU build may be on lines that were left out.
  const bool name_decides = !said.imported || package.name == "torch";
  if (!package.backend.known() && (other_system || !name_decides || package.name == "jax")) return;
  const Catalog& own = catalog.for_system(is_windows(paste.host) ? Os::windows : Os::linux);
  const Release* release = release_of(own, package, said, paste, ran_on);
  if (!release) return;
  const Package known = build_of(own, *release).packages[0];
  package.backend.fill(known.backend.value, known.backend.source, FactState::implied);
  if (!package.runtime_version.known()) package.runtime_version = known.runtime_version;
  if (package.libraries.empty() && !release->archs.empty() &&
      !(other_system && release->backend == Backend::rocm))
    package.libraries = known.libraries;
}

/// The catalog has the torch that each release of a companion goes with.
void add_companion(const Catalog& catalog, Package package, Build& build) {
  package.framework = Framework::torch_companion;
  package.parent = "torch";
  std::map<Version, std::string> served;
  for (const Release& release : catalog.releases)
    if (release.package == "torch" && !package.version.empty() &&
        lookup(release.companions, package.name) == before(package.version, "+"))
      served[Version(release.version)] = release.version;
  // Later companions serve every torch from theirs on.
  if (!served.empty())
    package.requirements = {
        strf("torch{}={}", served.size() > 1 ? '>' : '=', served.begin()->second)};
  build.packages.push_back(std::move(package));
}

void read_python(const Statements& statements, Paste& paste) {
  PythonEnvironment& python = paste.build.python;
  for (const Statement& statement : statements) {
    if (statement.says("python")) python.version.fill(statement["python"], statement.source());
    if (statement.says("python_minor"))
      python.version.fill("3." + statement["python_minor"], statement.source());
    if (paste.site_packages.empty()) paste.site_packages = statement["site"];
    if (statement.says("embedded_python")) {
      python.executable = statement["embedded_python"] + "/python.exe";
      python.embedded = true;
    }
    if (statement["installer"] == "uv") python.installer = Installer::uv;
  }
}

/// The distributions that are known to write the same files.
void add_overlaps(Paste& paste) {
  std::vector<Publishing> families{{.builds = {"nvidia-cudnn-cu*"}},
                                   {.builds = {"nvidia-nccl-cu*"}}};
  for (const Profile& profile : all_profiles()) families.push_back(profile.publishing);
  for (const Publishing& family : families) {
    Overlap overlap;
    for (const auto& [name, line] : paste.distributions)
      // A banner's "onnxruntime version 1.2" is the module's, whichever distribution that is.
      if (matches_any(family.builds, name) && !matches_any(family.unrelated, name) &&
          !contains(lower(line.fact), name + " version"))
        overlap.distributions.push_back(name);
    if (overlap.distributions.size() > 1) paste.build.overlaps.push_back(std::move(overlap));
  }
}

/// The vendor's backend, if kernels ran on a machine with one vendor's GPUs.
std::optional<Backend> backend_that_ran(const Statements& statements, const Host& host) {
  if ((!first_saying(statements, "ran") && !first_saying(statements, "sees")) ||
      host.has_gpu(Vendor::nvidia) == host.has_gpu(Vendor::amd))
    return std::nullopt;
  return host.has_gpu(Vendor::amd) ? Backend::rocm : Backend::cuda;
}

}  // namespace

void read_software(const Catalog& catalog, const Statements& statements, std::vector<Build> configs,
                   Paste& paste) {
  Build& build = paste.build;
  if (configs.size() == 1) {
    configs[0].variables = build.variables;
    build = std::move(configs[0]);
  }
  build.kind = TargetKind::paste;
  read_python(statements, paste);
  Names names;
  for (const Statement& statement : statements) read_statement(statement, names, paste);
  if (names.contains("cpuonly") && names.contains("torch"))
    names["torch"].backend.fill(Backend::cpu, names["cpuonly"].source);
  const auto ran_on = backend_that_ran(statements, paste.host);

  std::map<std::string, std::pair<Package, const Said*>> packages;
  for (const auto& [name, said] : names) {
    if (!said.version.empty() || name == "torch")
      build.distributions.push_back({.name = name, .version = said.version, .source = said.source});
    const auto [supplied, backend] = supplied_by(name);
    auto& [package, from] = packages[supplied];
    // The plain name sorts first, so a GPU distribution takes its place.
    if (!from || (!said.version.empty() && (supplied != "jax" || package.version.empty()))) {
      package.version = said.version;
      package.path = to_string(said.source.empty() ? said.backend.source : said.source);
      package.distribution = name == supplied || supplied == "jax" ? "" : name;
      from = from && said.code.empty() && !from->code.empty() ? from : &said;
    }
    if (!package.backend.known()) package.backend = said.backend;
    if (!package.runtime_version.known()) package.runtime_version = said.runtime;
    if (backend) package.backend.fill(*backend, said.source);
    if (const std::string major(after(name, "-cuda").substr(0, 2)); parse_int(major))
      package.runtime_version.fill(major, said.source);
  }
  for (auto& [name, entry] : packages) {
    Package& package = entry.first;
    package.name = name;
    package.framework = profile_named(name).framework;
    if (name == "torch" && !build.packages.empty() && build.packages[0].name == "torch") {
      // Its own account of its build stands, but lacks the +variant.
      if (package.version.starts_with(build.packages[0].version))
        build.packages[0].version = package.version;
    } else if (name == "llama.cpp" || !package_of(catalog, name).empty()) {
      complete(catalog, *entry.second, paste, ran_on, package);
      if (!package.backend.known())
        package.backend.set_unknown("the text does not show which build it is");
      if (contains(package.version, "+xpu"))
        package.backend.set_unknown("it reaches GPUs through XPU, which is judged only from files");
      build.packages.push_back(package);
    }
  }
  add_overlaps(paste);
  for (const std::string& name : profile_of(Framework::torch).publishing.companions)
    if (packages.contains(name) && build.package("torch"))
      add_companion(catalog, packages[name].first, build);
}

}  // namespace gpuwhy
