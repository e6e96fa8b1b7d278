#include "base/format.h"
#include "base/path.h"
#include "report/builds.h"
#include "report/summaries.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

void show_library(Page& page, const Library& library, bool in_full) {
  // A paste or the catalog gives architectures, and no file.
  if (library.size == 0 && !is_absolute(library.path)) {
    page.field("source", library.path + (library.damage.empty() ? "" : "; " + library.damage));
    return;
  }
  page.verbatim("library", strf("{} ({})", library.path, byte_size(library.size)));
  if (!library.damage.empty())
    page.verbatim("", "not fully read: " + library.damage, Tone::caution);
  std::vector<Strings> rows;
  Strings brief;
  for (const CodeEntry& entry : total_code(library)) {
    rows.push_back({to_string(entry.code.arch), to_string(entry.code.kind),
                    strf("{:>6} x", entry.count), strf("{:>10}", byte_size(entry.bytes))});
    brief.push_back(to_string(entry.code.arch) + (entry.code.kind == CodeKind::native
                                                      ? ""
                                                      : "(" + to_string(entry.code.kind) + ")"));
  }
  if (in_full)
    page.table(rows, 12);
  else
    page.field("", join(brief, " "));
  if (!library.groups.empty() && std::ranges::all_of(library.groups, &CodeGroup::stub))
    page.field("", "these hold no kernels");
  for (const std::string& path : library.kpack_paths) page.verbatim("", "code from " + path);
  for (const KernelFiles& files : library.kernel_files)
    page.field("", strf("{} kernel files for {}", files.kind,
                        files.archs.empty() ? "no GPU" : join(arch_names(files.archs), " ")));
}

void show_settings(Page& page, const StringMap& settings, bool verbose) {
  constexpr size_t kLongest = 60;
  Strings brief;
  Strings left_out;
  for (const auto& [key, value] : settings) {
    if (value.size() <= kLongest)
      brief.push_back(strf("{}={}", key, value));
    else
      left_out.push_back(key);
  }
  page.field("settings", join(brief, ", "));
  for (const std::string& key : verbose ? left_out : Strings())
    page.verbatim("", strf("{}={}", key, lookup(settings, key)));
  if (!verbose && !left_out.empty())
    page.field(brief.empty() ? "settings" : "", strf("(--verbose adds {})", prose_list(left_out)));
}

void show_served(Page& page, const GpusServed& served) {
  page.field("serves", join(served.native, ", "))
      .field("slowly", served.compiled.empty()
                           ? ""
                           : join(served.compiled, ", ") + ", by compiling on first use")
      .field("in part", join(served.partly, ", "))
      .field("not", join(served.unserved, ", "));
}

/// Every Linux has the libraries of its C and C++ runtimes.
void show_expected(Page& page, const Build& build, const Package& package) {
  Strings names;
  for (const Load& load : build.loads)
    if (load.package == package.name && load.status == LoadStatus::expected &&
        load.need != Need::optional && !load.soname.starts_with("ld-") &&
        !is_msvc_runtime(load.soname) && !load.soname.starts_with("python3") &&
        !one_of(library_stem(load.soname), {"libc", "libm", "libdl", "librt", "libpthread",
                                            "libutil", "libgcc_s", "libstdc++"}))
      add_once(names, load.soname);
  if (names.empty()) return;
  std::ranges::sort(names);
  page.field("expects", join(names, " "))
      .field("from", package.requirements.empty()
                         ? "the machine: it declares no dependencies"
                         : "the machine, or its dependencies: " + join(package.requirements, ", "));
}

void show_image(Page& page, const Image& image) {
  for (const auto& [name, value] : image.requirements) {
    const Strings clauses = words(value);
    if (!clauses.empty())
      page.field("requires", strf("{}{}", clauses[0],
                                  clauses.size() > 1 ? strf(", or others in {}", name) : ""));
  }
  if (image.compat) page.verbatim("compat", image.compat->path);
  for (const auto& [name, value] : image.variables)
    page.verbatim("sets", strf("{}={}", name, value));
}

void show_package(Page& page, const Build& build, const Package& package, const GpusServed& served,
                  bool tables) {
  const bool verbose = page.verbose();
  page.gap().line(describe(package), Tone::strong);
  std::string runtime;
  if (package.runtime_version.known())
    runtime = (package.backend.is(Backend::rocm) ? ", HIP " : " ") + package.runtime_version.value;
  page.field("backend", package.backend.known() ? title(package.backend.value) + runtime
                                                : "unknown: " + to_string(package.backend.source));
  const auto groups = baseline(package.libraries, vendor_of(package.backend.value));
  page.field("built for", join(arch_names(common_archs(groups, CodeKind::native)), " "));
  const Strings ptx = arch_names(common_archs(groups, CodeKind::ptx));
  if (!groups.empty() && package.backend.is(Backend::cuda))
    page.field("PTX", ptx.empty() ? "none" : join(ptx, " "));
  if (package.backend.is(Backend::xpu) && !groups.empty())
    page.field("SPIR-V",
               common_archs(groups, CodeKind::spirv).empty() ? "none" : "for any Intel GPU");
  Strings routes;
  for (const Variant& variant : package.variants)
    if (!variant.name.empty()) routes.push_back(variant.name);
  page.field("tries", join(routes, ", then "));
  show_served(page, served);
  show_expected(page, build, package);
  page.field("runs on", package.parent).field("providers", join(package.providers, ", "));
  show_settings(page, package.settings, verbose);
  size_t unlisted = 0;
  for (const Library& library : package.libraries) {
    if (library.role == Role::primary || verbose || !library.damage.empty() ||
        !library.kernel_files.empty())
      show_library(page, library, tables && library.role == Role::primary);
    else
      ++unlisted;
  }
  if (unlisted > 0)
    page.field("", strf("(--verbose adds {} more with GPU code that it loads)", unlisted));
}

void show_model(Page& page, const Build& build) {
  const Model& model = *build.model;
  const CacheUse use = cache_use_of(build);
  const auto cache = cache_bytes(model, use);
  page.field("kind", model.architecture)
      .field("layers",
             model.layers.empty() ? "" : strf("{}, and the output layer", model.layers.size()))
      .field("weights",
             byte_size(model.weights) + (model.on_host ? strf(", of which {} stay in system memory",
                                                              byte_size(model.on_host))
                                                       : ""))
      .field("KV cache", cache ? strf("{} with a context of {}, as {}", byte_size(*cache),
                                      use.context, use.key_type)
                               : "unknown for this architecture")
      .field("context", model.trained_context ? strf("trained for {}", model.trained_context) : "");
}

Strings contents_of(const std::vector<Build>& builds, bool with_backends) {
  Strings labels;
  for (const Build& build : builds)
    for (const Package& package : build.packages) {
      const bool tells = with_backends && package.backend.known() && package.parent.empty();
      add_once(labels, describe(package) +
                           (tells ? strf(" ({} build)", title(package.backend.value)) : ""));
    }
  return labels;
}

/// "a has", or "a and b have".
std::string with_has(const Strings& names) {
  return prose_list(names, 3) + (names.size() > 1 ? " have" : " has");
}

void show_gate(Page& page, const std::vector<Build>& builds, const Inspection& inspection) {
  Strings names = contents_of(builds, false);
  if (names.empty()) names = {builds[0].target};
  const std::string required = prose_list(arch_names(inspection.required));
  const Strings compiled = arch_names(inspection.by_portable_code);
  const Verdict verdict = inspection.verdict();
  if (verdict == Verdict::runs)
    show_verdict(page, verdict,
                 strf("{} code for {}{}", with_has(names), required,
                      compiled.empty()
                          ? ""
                          : strf("; that for {} is compiled on first use", prose_list(compiled))));
  else if (verdict == Verdict::fails)
    show_verdict(page, verdict,
                 strf("code for {} is missing from {}", prose_list(arch_names(inspection.unmet)),
                      prose_list(names, 3)));
  else
    show_verdict(page, verdict,
                 strf("it is not certain that {} code for {}", with_has(names), required));
  if (!inspection.passed_over.empty())
    page.line(strf("Taken as optional, unless you give --every-library: {}.",
                   prose_list(inspection.passed_over, 3)));
}

}  // namespace

void show_inspection(Page& page, const std::vector<Build>& builds, const Inspection& inspection) {
  const bool is_gate = !inspection.required.empty();
  Strings targets;
  for (const Build& build : builds) targets.push_back(build.target);
  if (const Strings contents = contents_of(builds, true); is_gate)
    show_gate(page, builds, inspection);
  else if (contents.empty() && builds.size() == 1 && builds[0].model)
    page.line(
        strf("{} is a model with {} of weights", targets[0], byte_size(builds[0].model->weights)),
        Tone::strong);
  else
    page.line(strf("{} {}", with_has(targets),
                   contents.empty() ? "no package with GPU code" : prose_list(contents, 3)),
              Tone::strong);
  if (!is_gate || page.verbose()) show_builds(page, builds, inspection, page.verbose());
  const Shown shown = show_findings(page, inspection.findings);
  if (is_gate && !page.verbose())
    page.line(strf("Checked {}. {}", prose_list(targets, 3),
                   more_in_verbose(inspection.findings, shown, "each library")),
              Tone::faint);
}

void show_builds(Page& page, const std::vector<Build>& builds, const Inspection& inspection,
                 bool tables) {
  for (size_t target = 0; target < builds.size(); ++target) {
    const Build& build = builds[target];
    page.gap().line(describe(build), Tone::faint);
    if (build.image) show_image(page, *build.image);
    for (const Package& package : build.packages) {
      const auto served = std::ranges::find_if(inspection.served, [&](const GpusServed& entry) {
        return entry.target == target && entry.package == package.name;
      });
      show_package(page, build, package, served == inspection.served.end() ? GpusServed() : *served,
                   tables);
    }
    if (build.model) show_model(page, build);
    if (build.packages.empty() && !build.model) page.line("No package with GPU code was found.");
    for (const std::string& note : build.notes) page.gap().field("note", note);
    if (page.verbose()) show_load_trees(page, build);
  }
}

}  // namespace gpuwhy
