// Libraries that are found, and lack symbols or symbol versions.
#include "base/path.h"
#include "catalog/messages.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"
#include "model/powershell.h"

namespace gpuwhy {
namespace {

std::vector<Evidence> evidence_for(const Case& c, const Load& load) {
  std::vector<Evidence> evidence{unresolved_evidence(load)};
  const Load& first = first_load_of(c, load);
  if (!load.winner.empty() && first.reason != Via::none)
    evidence.push_back({strf("that copy is found through {}", to_string(first.reason)),
                        first.reason == Via::ld_library_path ? "its entry " + first.search_folder
                                                             : first.requester});
  if (const Alternative* better = suitable_alternative(load))
    evidence.push_back({"the right one is " + better->path, better->path});
  return evidence;
}

/// Stops the wrong copy from winning or, where no variable put it there, loads the right one first.
std::optional<Remedy> prefer_better_copy(const Case& c, const Load& load) {
  const Alternative* better = suitable_alternative(load);
  if (!better) return std::nullopt;
  if (c.build.os == Os::windows)
    return steps(strf("Remove or rename {}, or take its folder off PATH.",
                      windows_spelling(load.winner, c.build.drives)));
  const Load& first = first_load_of(c, load);
  // Unsetting is enough only if the loader would then reach the better copy by itself.
  if (auto removal = remove_from_search(c, first); removal && better->reachable) return removal;
  Strings preload{better->path};
  for (const std::string& entry : words(lookup(c.build.variables, "LD_PRELOAD"), ": "))
    if (entry != first.soname) preload.push_back(entry);
  return for_linux(set_variable("Load the suitable copy first, or remove the other.", "LD_PRELOAD",
                                join(preload, ":")));
}

bool is_cxx_runtime(const Load& load) {
  return one_of(library_stem(load.soname), {"libstdc++", "libgcc_s"});
}

/// A copy that no installer put there is in the way of one that would do.
bool is_shadowing(const Case& c, const Load& load) {
  return suitable_alternative(load) && first_load_of(c, load).owner.empty();
}

/// One load for each file at fault, as many libraries can trip over one.
Loads unresolved_loads(const Case& c) {
  Loads loads;
  for (const Load* load : failures(c, LoadStatus::unresolved))
    if (!is_msvc_runtime(load->soname) &&
        std::ranges::find(loads, load->winner, &Load::winner) == loads.end())
      loads.push_back(load);
  return loads;
}

Finding unresolved(const Case& c, const Load& load, const std::string& cause, Remedy remedy) {
  Finding finding = load_finding(c, load, cause);
  finding.evidence = evidence_for(c, load);
  finding.remedy = std::move(remedy);
  return finding;
}

/// With no prefix, the active environment's.
Remedy update_conda_runtime(const std::string& prefix) {
  Strings command{"conda", "install", "-p", prefix, "-c", "conda-forge", "libstdcxx"};
  if (prefix.empty()) command.erase(command.begin() + 2, command.begin() + 4);
  return linux_steps("Update the conda environment's C++ runtime.", {command});
}

Remedy newer_cxx_runtime(const Case& c, const Load& load) {
  const PythonEnvironment& python = c.build.python;
  if (python.installer == Installer::conda && is_under(load.winner, python.prefix))
    return update_conda_runtime(python.prefix);
  return prefer_better_copy(c, load).value_or(
      linux_steps("Install a newer libstdc++, from your distribution or in a conda environment, or "
                  "use an older build of the package."));
}

Answer old_libstdcxx(const Case& c) {
  if (!c.has_files() &&
      matches_any({"*conda*", "*mamba*", "*miniforge*", "*/envs/*"}, c.detail("library")))
    return possibly({.remedy = update_conda_runtime("")});
  Findings found;
  for (const Load* load : unresolved_loads(c))
    if (is_cxx_runtime(*load))
      found.push_back(unresolved(c, *load,
                                 strf("the {} that is found is too old", base_name(load->winner)),
                                 newer_cxx_runtime(c, *load)));
  return holds_if_any(std::move(found), refuted_by_files(c));
}

/// A toolkit on the search path, where a message is about one of its libraries.
Answer shadowing_by_symptom(const Case& c) {
  const auto removal = prune_search_path(c, [](const std::string& entry) {
    return matches_any({"*cuda*", "*cudnn*", "*rocm*", "*nccl*"}, lower(entry)) &&
           !contains(entry, "-packages/");
  });
  const bool of_gpu_library = c.symptom->backend || library_named_by(c.catalog, *c.symptom);
  if (!removal || !of_gpu_library || c.symptom->allows(Code::application_bug)) return unknown();
  return suspected({.evidence = {c.variable_evidence("LD_LIBRARY_PATH")}, .remedy = *removal});
}

Answer shadowing(const Case& c) {
  if (c.symptom && !c.has_files()) return shadowing_by_symptom(c);
  Findings found;
  for (const Load* load : unresolved_loads(c))
    if (!is_cxx_runtime(*load) && is_shadowing(c, *load))
      found.push_back(
          unresolved(c, *load, strf("an unsuitable {} is found before the right one", load->soname),
                     prefer_better_copy(c, *load).value_or(Remedy())));
  return holds_if_any(std::move(found), refuted_by_files(c));
}

Remedy supply_symbols(const Case& c, const Load& load) {
  const Load first = first_load_of(c, load);
  // If the package names a version of the library's owner, that version is the one to have.
  if (const auto pin = requirement_on(c.package, first.owner); pin && !pin->limits.empty())
    return {strf("Install the {} that {} asks for.", first.owner, c.package.installed_as()),
            change::Install{{first.owner + pin->limits}}};
  return remove_from_search(c, first).value_or(reinstall(
      c, "Install the package again, together with the libraries that it was built against."));
}

Answer symbol_missing(const Case& c) {
  Findings found;
  for (const Load* load : unresolved_loads(c)) {
    if (is_cxx_runtime(*load) || is_shadowing(c, *load)) continue;
    const std::string requester = base_name(load->requester);
    const std::string cause = load->winner.empty()
                                  ? requester + " needs a symbol that nothing defines"
                                  : strf("{} is not the version that {} was built against",
                                         base_name(load->winner), requester);
    found.push_back(unresolved(c, *load, cause, supply_symbols(c, *load)));
  }
  return holds_if_any(std::move(found), refuted_by_files(c));
}

}  // namespace

Rules unresolved_symbol_rules() {
  return {
      {{Code::libstdcxx_too_old, Severity::error,
        "The libstdc++ that the loader finds lacks a version that a library needs. A conda "
        "environment's own copy is the usual one.",
        "Update that copy, or stop it from being found first."},
       old_libstdcxx},
      {{Code::library_shadowing, Severity::error,
        "An unsuitable copy of a library is found before the right one. LD_LIBRARY_PATH outranks "
        "the RUNPATH by which NVIDIA's wheels find each other, so a system toolkit on it can "
        "replace part of a set.",
        "Take the folder with the unsuitable copy off LD_LIBRARY_PATH."},
       shadowing},
      {{Code::symbol_missing, Severity::error,
        "A library needs a symbol or symbol version that the libraries loaded with it do not have, "
        "and no better copy is on disk.",
        "Install the versions that the package was built against."},
       symbol_missing},
  };
}

}  // namespace gpuwhy
