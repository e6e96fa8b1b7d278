#include "judge/rules/load_failures.h"

#include "base/demangle.h"
#include "base/path.h"

namespace gpuwhy {
namespace {

const char* what_it_cannot(const Case& subject) {
  if (subject.build.kind == TargetKind::program || subject.is_native()) return "start";
  return subject.package.framework == Framework::file ? "be loaded" : "be imported";
}

Remedy take_out_of(const Case& subject, const std::string& name, const Strings& removed,
                   const Strings& kept) {
  const std::string text = strf(
      "Take {} out of {}.", removed[0].empty() ? "the empty entry" : prose_list(removed, 3), name);
  // A pasted value may refer to variables, or be no path at all.
  if (!subject.has_files() && join(kept, "").find_first_of("$~`") != std::string::npos)
    return linux_steps(text);
  return for_linux({text, change::DropFromPath{name, removed, kept}});
}

}  // namespace

Loads failures(const Case& subject, LoadStatus status) {
  Loads found;
  for (const Load* load : subject.loads)
    if (load->status == status && load->need != Need::optional) found.push_back(load);
  std::ranges::stable_sort(found, {}, &Load::need);
  return found;
}

Finding load_finding(const Case& subject, const Load& load, const std::string& cause) {
  if (!subject.has_files()) return {.message = cause};  // a message does not say what needed it
  const std::string& name = subject.package.installed_as();
  if (load.guessed && subject.gpu)
    return {.severity = Severity::warning,
            .certainty = Certainty::candidate,
            .message = strf("{} may be unable to use the GPU: {}", name, cause),
            .leaves_unknown = true};
  if (load.need == Need::import)
    return {.message = strf("{} cannot {}: {}", name, what_it_cannot(subject), cause)};
  if (load.need == Need::feature)
    return {.severity = Severity::warning,
            .message = strf("in {}, {} will fail: {}", name, load.feature, cause)};
  if (!subject.gpu && subject.package.also_for_cpu)
    return {.severity = Severity::note,
            .message = strf("{} could not use a GPU if there were one: {}", name, cause)};
  return {.message = strf("{} cannot use the GPU: {}", name, cause)};
}

Load first_load_of(const Case& subject, const Load& load) {
  for (const Load& earlier : subject.build.loads) {
    const bool same_process =
        earlier.package == load.package || earlier.package == subject.package.parent;
    if (same_process && earlier.winner == load.winner && earlier.reason != Via::loaded &&
        earlier.reason != Via::none)
      return earlier;
  }
  return load;
}

Evidence unresolved_evidence(const Load& load) {
  Strings lacking = load.missing_versions;
  for (const std::string& symbol : load.missing_symbols) lacking.push_back(demangle(symbol));
  std::string what = lacking.empty() ? "symbols" : lacking[0];
  if (lacking.size() > 1) what += " and more";
  const std::string from = load.winner.empty() ? "which nothing that is loaded defines"
                                               : strf("which {} lacks", load.winner);
  return {strf("{} needs {}, {}", base_name(load.requester), what, from), load.requester};
}

std::optional<Remedy> remove_from_search(const Case& subject, const Load& load) {
  const bool preloaded = load.reason == Via::preload;
  const std::string name = preloaded ? "LD_PRELOAD" : "LD_LIBRARY_PATH";
  if ((!preloaded && load.reason != Via::ld_library_path) ||
      !subject.build.variables.contains(name))
    return std::nullopt;
  const std::string& culprit = preloaded ? load.soname : load.search_folder;
  Strings kept = words(lookup(subject.build.variables, name), preloaded ? ": " : ":;");
  std::erase(kept, culprit);
  return take_out_of(subject, name, {culprit}, kept);
}

std::optional<Remedy> prune_search_path(const Case& subject,
                                        bool (*is_culprit)(const std::string&)) {
  Strings kept;
  Strings removed;
  for (const std::string& entry : words(lookup(subject.build.variables, "LD_LIBRARY_PATH"), ":"))
    (is_culprit(entry) ? removed : kept).push_back(entry);
  if (removed.empty()) return std::nullopt;
  return take_out_of(subject, "LD_LIBRARY_PATH", removed, kept);
}

Remedy reinstall(const Case& subject, std::string text, const std::string& owner) {
  if (subject.package.framework == Framework::file ||
      (subject.is_native() && !subject.build.distribution_of(subject.package)))
    return steps(std::move(text));
  return {std::move(text),
          change::Reinstall{.install = {!owner.empty() ? owner
                                        : subject.is_native()
                                            ? subject.build.distribution_of(subject.package)->name
                                            : subject.package.installed_as()}}};
}

const Alternative* suitable_alternative(const Load& load) {
  const auto found = std::ranges::find_if(load.alternatives, &Alternative::suitable);
  return found == load.alternatives.end() ? nullptr : &*found;
}

}  // namespace gpuwhy
