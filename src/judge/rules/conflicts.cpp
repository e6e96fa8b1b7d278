// Distributions that write the same files.
#include "base/path.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

bool touches(const Case& c, const Overlap& overlap) {
  return has(overlap.distributions, c.package.installed_as()) ||
         std::ranges::any_of(c.loads,
                             [&](const Load* load) { return has(overlap.files, load->winner); });
}

/// Whether the symptom names a library or a symbol of the wheels that overlap.
bool is_named_by_symptom(const Case& c, const Overlap& overlap) {
  const std::string named = c.detail("library") + c.detail("symbol");
  return std::ranges::any_of(c.catalog.vendor_libraries, [&](const VendorLibrary& row) {
    return !row.wheel.empty() && overlap.distributions[0].starts_with(row.wheel + "-cu") &&
           contains(named, after(row.wheel, "-"));
  });
}

/// The one to keep: what a package depends on, else the one for this machine's GPU, else any
/// that is for a GPU.
std::string wanted_of(const Case& c, const Overlap& overlap) {
  const auto score = [&](const std::string& name) {
    const auto backend = backend_in_name(name);
    const bool fits = c.gpu && backend && serves(*backend, c.gpu->vendor);
    const bool same_major =
        c.package.runtime_version.known() &&
        name.ends_with(strf("-cu{}", before(c.package.runtime_version.value, ".")));
    const bool required = std::ranges::any_of(c.build.packages, [&](const Package& package) {
      return requirement_on(package, name).has_value();
    });
    return std::tuple(required, same_major, fits, backend.has_value(), name == overlap.on_disk);
  };
  return *std::ranges::max_element(overlap.distributions, {}, score);
}

std::vector<Evidence> overlap_evidence(const Case& c, const Overlap& overlap) {
  std::vector<Evidence> evidence;
  if (overlap.files.empty()) {
    for (const std::string& name : overlap.distributions)
      if (const Distribution* installed = c.build.distribution(name))
        evidence.push_back({strf("{} {} {} installed", name, installed->version,
                                 c.build.project ? "would be" : "is"),
                            installed->source.empty() ? c.build.target : installed->source});
    return evidence;
  }
  const auto library = std::ranges::find_if(
      overlap.files, [](const std::string& path) { return is_library_name(base_name(path)); });
  evidence.push_back(
      {strf("{} each list {}, with different contents", prose_list(overlap.distributions),
            library == overlap.files.end() ? overlap.files[0] : *library),
       "their RECORD files", true});
  if (!overlap.on_disk.empty())
    evidence.push_back({"the copy on disk is that of " + overlap.on_disk, "the file's size", true});
  return evidence;
}

Remedy keep_only(const std::string& wanted, Strings all) {
  return {strf("Remove them, then install only {} again.", wanted),
          change::Reinstall{std::move(all), {wanted}}};
}

Finding overlapping(const Case& c, const Overlap& overlap) {
  const std::string wanted = wanted_of(c, overlap);
  const bool overwritten = !overlap.on_disk.empty() && overlap.on_disk != wanted;
  const auto breaks = [&](const Load* load) {
    return load->failed() && load->need < Need::feature &&
           (overwritten || has(overlap.files, load->winner) || has(overlap.files, load->requester));
  };
  const bool broken = (overwritten && overlap.on_disk == c.package.installed_as()) ||
                      std::ranges::any_of(c.loads, breaks);
  Finding finding{
      .severity = broken ? Severity::error : Severity::warning,
      .message =
          strf("{} install the same files, so upgrading or removing one will break the other",
               prose_list(overlap.distributions)),
      .evidence = overlap_evidence(c, overlap),
      .remedy = keep_only(wanted, overlap.distributions)};
  if (overwritten)
    finding.message = strf("{} has overwritten the files of {}", overlap.on_disk, wanted);
  finding.leaves_unknown = c.build.project != nullptr;
  if (overlap.files.empty())
    finding.message =
        prose_list(overlap.distributions) + " write the same files, so the last one installed wins";
  return finding;
}

/// Its GPU distribution is installed, and yet the module has no GPU provider.
Answer displaced_by_cpu_build(const Case& c) {
  const Package& package = c.package;
  if (c.detail("provider").empty() || !package.backend.is(Backend::cpu) ||
      !backend_in_name(package.distribution))
    return refuted_by_files(c);
  return holds({.message = strf("a CPU-only {} has taken the place of {}", package.name,
                                package.distribution),
                .evidence = {{package.distribution + " is installed", package.path}},
                .remedy = keep_only(package.distribution, {package.name, package.distribution})});
}

/// Wheels that share a top-level folder, as NVIDIA's do, may each bring a stub for it.
bool is_only_a_namespace(const Overlap& overlap) {
  return overlap.files.size() == 1 && overlap.files[0].ends_with(".py");
}

Answer conflicting(const Case& c) {
  Findings found;
  for (const Overlap& overlap : c.build.overlaps) {
    if (overlap.distributions.empty() || is_only_a_namespace(overlap)) continue;
    if (c.symptom && overlap.files.empty() && is_named_by_symptom(c, overlap))
      return suspected(overlapping(c, overlap));
    if (touches(c, overlap)) found.push_back(overlapping(c, overlap));
  }
  return holds_if_any(std::move(found), displaced_by_cpu_build(c));
}

}  // namespace

Rules conflict_rules() {
  return {
      {{Code::conflicting_packages, Severity::error,
        "Two distributions write the same files, such as onnxruntime and onnxruntime-gpu, or "
        "NVIDIA's cu12 and cu13 wheels. The one installed last wins. It is a warning while nothing "
        "is seen to fail.",
        "Remove both, then install the right one. Removing only one deletes the shared files."},
       conflicting},
  };
}

}  // namespace gpuwhy
