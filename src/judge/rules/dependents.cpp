// Packages that have to match the build of the one that they run on.
#include "base/path.h"
#include "base/version.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

/// The first load that fails because something of `base`'s is not there.
const Load* failure_against(const Case& c, const Profile& base) {
  const Interface& offered = base.interface;
  if (!offered.has_symbol) return nullptr;
  for (const Load* load : failures(c, LoadStatus::unresolved))
    if (std::ranges::any_of(load->missing_symbols, offered.has_symbol)) return load;
  for (const Load* load : failures(c, LoadStatus::missing))
    if (offered.has_library(load->soname)) return load;
  return nullptr;
}

Evidence failure_evidence(const Load& load, const std::string& base) {
  if (load.status == LoadStatus::unresolved) return unresolved_evidence(load);
  return {strf("{} needs {}, which does not come with this {}", base_name(load.requester),
               load.soname, base),
          load.requester};
}

/// The requirement on its parent that the package declares, if that is not met.
std::optional<Evidence> unmet_pin(const Case& c, const Package& parent) {
  const auto pin = requirement_on(c.package, parent.name);
  if (!pin || satisfies(parent.version, pin->limits).value_or(true)) return std::nullopt;
  return Evidence{"it requires " + parent.name + pin->limits,
                  c.has_files() ? Source(Source::Kind::metadata) : "the catalog"};
}

std::string than_version(const Package* parent) {
  return parent && !parent->version.empty() ? " than " + parent->version : "";
}

/// Companions compare their CUDA version with their parent's at import, in full or by major
/// version.
bool runtime_differs(const Package& package, const Package& parent) {
  const std::string own(after(package.version, "+cu"));
  const std::string theirs(after(parent.version, "+cu"));
  if (own.empty() || theirs.empty()) return false;
  const bool exact = package.settings.contains("cuda_must_match");
  return exact ? own != theirs : own.substr(0, 2) != theirs.substr(0, 2);
}

Finding without_parent(const Case& c, const std::string& base) {
  return {.message = strf("{} needs {}, which is not installed", describe(c.package), base),
          .evidence = {{strf("there is no {} beside it", base), c.package.path}},
          .remedy = linux_steps(
              "Install the two together.",
              {{"gpuwhy", "plan", base, c.package.name, "--env", c.build.python.prefix}})};
}

/// Symbols show a mismatch of compiled code. What its Python code needs, only its metadata says.
Answer parent_too_old(const Case& c) {
  const Package* parent = c.build.package(c.package.parent);
  const auto pin = parent ? requirement_on(c.package, parent->name) : std::nullopt;
  if (!pin || parent->version.empty() || !c.has_files()) return refuted_by_files(c);
  for (const std::string& limit : words(pin->limits, ", ")) {
    if (!limit.starts_with(">=") ||
        Version(parent->version) >= Version(Version(limit.substr(2)).head(2)))
      continue;
    const bool certain = c.profile().tie == Tie::runtime_version;
    return holds(
        {.severity = certain ? Severity::error : Severity::warning,
         .message = strf("{} needs {} {} or later, and {} is installed", describe(c.package),
                         parent->name, limit.substr(2), parent->version),
         .evidence = {{"it requires " + parent->name + pin->limits, Source::Kind::metadata}},
         .remedy = {strf("Install a release of it that accepts this {}.", parent->name),
                    change::MatchParent{}},
         .leaves_unknown = !certain});
  }
  return refuted();
}

Answer companion_mismatch(const Case& c) {
  if (c.profile().tie != Tie::released_with) return parent_too_old(c);
  const std::string& base = c.profile().runs_on;
  const Package* parent = c.build.package(base);
  if (!parent && !c.build.python.prefix.empty()) return holds(without_parent(c, base));

  Finding finding{.severity = Severity::warning,
                  .message = strf("{} was made for another build of {}{}", describe(c.package),
                                  base, than_version(parent))};
  if (!parent) return c.symptom ? possibly(std::move(finding)) : unknown();
  if (!parent->version.empty())
    finding.remedy = {strf("Install the {} that goes with this {}.", c.package.name, base),
                      change::MatchParent{}};
  if (const auto pin = unmet_pin(c, *parent)) finding.evidence.push_back(*pin);
  const Fact<Backend>& own = c.package.backend;
  const bool other_backend =
      own.known() && parent->backend.known() && !parent->backend.is(own.value);
  if (other_backend || runtime_differs(c.package, *parent)) {
    finding.evidence.push_back(c.backend_evidence());
    if (c.gpu || !own.is(Backend::cpu)) finding.severity = Severity::error;
  }
  if (const Load* load = failure_against(c, profile_of(parent->framework))) {
    finding.evidence.push_back(failure_evidence(*load, base));
    finding.severity = Severity::error;
  }
  if (!finding.evidence.empty()) return holds(std::move(finding));
  return c.has_files() ? refuted() : possibly(std::move(finding));
}

Answer compiled_against_other(const Case& c, const Profile& base, const Package* parent) {
  const std::string name = to_string(base.framework);
  const auto pin = parent ? unmet_pin(c, *parent) : std::nullopt;
  const Load* load = failure_against(c, base);
  // A missing CUDA runtime stops the loader before it gets to the parent's symbols.
  if (const Loads missing = failures(c, LoadStatus::missing); !load && pin && !missing.empty())
    load = missing[0];
  if (!load) return refuted();
  Finding finding = load_finding(
      c, *load, strf("it was compiled against another {}{}", name, than_version(parent)));
  finding.evidence = {failure_evidence(*load, name)};
  if (pin) finding.evidence.push_back(*pin);
  finding.remedy = steps(strf("Compile it again, against the {} that is installed.", name));
  if (parent)
    finding.remedy = {
        strf("Install a build of it for this {0}, or compile it against this {0}.", name),
        change::MatchParent{}};
  return holds(std::move(finding));
}

/// The one whose C++ interface the symptom's symbol belongs to.
Answer extension_by_symptom(const Case& c) {
  const std::string module(before(base_name(c.detail("requester")), "."));
  for (const Profile& base : all_profiles()) {
    if (module.empty() || !base.interface.has_symbol ||
        !base.interface.has_symbol(c.detail("symbol")))
      continue;
    const std::string name = to_string(base.framework);
    return possibly({.message = strf("{} was compiled against another {}{}", module, name,
                                     than_version(c.build.package(name)))});
  }
  return unknown();
}

Answer extension_mismatch(const Case& c) {
  if (!c.has_files()) return extension_by_symptom(c);
  if (c.profile().tie == Tie::released_with) return refuted();
  const Package* parent = c.build.package(c.package.parent);
  if (parent && profile_of(parent->framework).interface.has_symbol)
    return compiled_against_other(c, profile_of(parent->framework), parent);
  // A lone module in an environment may be anyone's extension.
  if (c.package.framework != Framework::file || c.build.python.search_path.empty())
    return refuted();
  for (const Profile& base : all_profiles())
    if (failure_against(c, base)) return compiled_against_other(c, base, nullptr);
  return refuted();
}

}  // namespace

Rules dependent_rules() {
  return {
      {{Code::companion_mismatch, Severity::error,
        "torchvision or torchaudio was made for another torch release or backend. The usual sign "
        "is \"operator torchvision::nms does not exist\". It is a warning if only the declared "
        "versions disagree. Any package that declares a newer torch than is installed gets it too.",
        "Install the release that goes with this torch, from the same index."},
       companion_mismatch},
      {{Code::extension_abi_mismatch, Severity::error,
        "A compiled extension needs symbols that this torch does not export. torch's C++ interface "
        "changes with every release, and a wheel's file name can be wrong about which one it was "
        "built for.",
        "Install a build for this torch, or compile the extension against it."},
       extension_mismatch},
  };
}

}  // namespace gpuwhy
