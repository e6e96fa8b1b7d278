// Libraries that the loader does not find. With files, every other copy is known. With a message,
// only those are that the text shows.
#include "base/path.h"
#include "base/version.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/project_faults.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

constexpr const char* kExtendSearchPath = "Add its folder to LD_LIBRARY_PATH.";

Strings names_of(const Loads& loads) {
  Strings names;
  for (const Load* load : loads) add_once(names, base_name(load->soname));
  return names;
}

std::string is_or_are(const Strings& names) {
  constexpr size_t kMostNamed = 4;
  return prose_list(names, kMostNamed) + (names.size() == 1 ? " is" : " are");
}

/// Each load that failed to find its library, by what there is instead.
struct Missing {
  Loads all;
  Loads out_of_reach;
  Loads other_version;
  Loads absent;
};

Missing missing_in(const Case& c) {
  Missing missing{failures(c, LoadStatus::missing)};
  for (const Load* load : failures(c, LoadStatus::foreign))
    if (suitable_alternative(*load)) missing.all.push_back(load);
  std::erase_if(missing.all,
                [&](const Load* load) { return c.has_files() && is_msvc_runtime(load->soname); });
  for (const Load* load : missing.all) {
    const bool is_versioned =
        c.catalog.vendor_library(load->soname) || c.profile().tie == Tie::runtime_version;
    if (suitable_alternative(*load))
      missing.out_of_reach.push_back(load);
    else if (is_versioned && !load->alternatives.empty())
      missing.other_version.push_back(load);
    else
      missing.absent.push_back(load);
  }
  return missing;
}

std::vector<Evidence> search_evidence(const Load& load) {
  if (contains(load.soname, "/")) return {{"there is no such file", load.soname, true}};
  std::vector<Evidence> evidence{
      {load.soname + " is not on the library search path",
       load.requester.empty() ? "the loader" : load.requester + ", which needs it", true}};
  for (const Rejected& rejected : load.rejected)
    evidence.push_back({"a file of that name was passed over: " + rejected.reason, rejected.path});
  return evidence;
}

std::vector<Evidence> absence_evidence(const Load& load) {
  std::vector<Evidence> evidence = search_evidence(load);
  Strings others;
  for (const Alternative& other : load.alternatives) add_once(others, base_name(other.path));
  if (!others.empty())
    evidence.push_back(
        {"what is installed is " + prose_list(others, 6), parent_of(load.alternatives[0].path)});
  return evidence;
}

Remedy supply(const Case& c, const Load& first, const Missing& missing) {
  for (const Damage& damage : c.package.damage)
    if (damage.own_build && damage.distribution == first.owner)
      return steps(strf("{} has lost the file. Install it again from where it came.", first.owner));
  if (contains(first.soname, "/"))
    return reinstall(c, "The package's own files are incomplete. Install it again.");
  if (!first.owner.empty() && !c.catalog.is_vendor_wheel(first.owner))
    return reinstall(c,
                     strf("{} lists the file, and has lost it. Install that again.", first.owner),
                     first.owner);
  return for_linux({"", change::SupplyLibraries{names_of(missing.all)}});
}

/// A library that was copied here to be judged for another machine comes without that machine's
/// CUDA or ROCm, and none here says nothing about there.
Answer unless_supplied_elsewhere(const Case& c, const Missing& missing, Finding finding) {
  finding.libraries = names_of(missing.all);
  const auto is_vendors = [&](const Load* load) { return c.catalog.vendor_library(load->soname); };
  if (c.package.framework != Framework::file || c.build.kind == TargetKind::program ||
      c.same_machine() || !std::ranges::all_of(missing.all, is_vendors))
    return holds(std::move(finding));
  finding.severity = Severity::note;
  finding.message = strf("{} needs {}, which the machine that it runs on is assumed to have",
                         c.package.name, prose_list(finding.libraries));
  finding.remedy = {};
  return holds(std::move(finding));
}

/// What the text shows of a copy decides, as far as the copy is certain.
Answer by_copy(const Alternative& copy, Finding finding) {
  finding.evidence = {copy.sign};
  return copy.certain ? holds(std::move(finding)) : suspected(std::move(finding));
}

bool is_certainly_there(const Load& load) {
  const Alternative* copy = suitable_alternative(load);
  return copy && copy->certain;
}

Answer told_out_of_reach(const Load& load) {
  Finding finding{.message = load.soname + " is installed, but not on the library search path"};
  const Alternative* copy = suitable_alternative(load);
  if (!copy) return possibly(std::move(finding));
  const std::string folder = parent_of(copy->path);
  if (is_absolute(copy->path))
    finding.remedy = extend_search_path(kExtendSearchPath, {folder});
  else if (copy->path.starts_with("nvidia/"))
    finding.remedy = linux_steps(strf(
        "Add {}, in the environment's site-packages, to LD_LIBRARY_PATH before the program starts.",
        folder));
  return by_copy(*copy, std::move(finding));
}

Answer not_on_path(const Case& c) {
  const Missing missing = missing_in(c);
  if (!c.has_files()) return missing.all.empty() ? unknown() : told_out_of_reach(*missing.all[0]);
  const Loads& loads = missing.out_of_reach;
  if (loads.empty()) return refuted();
  Finding finding = load_finding(
      c, *loads[0], is_or_are(names_of(loads)) + " installed, but not on the library search path");
  finding.evidence = search_evidence(*loads[0]);
  finding.evidence.push_back({"it is in " + parent_of(suitable_alternative(*loads[0])->path),
                              suitable_alternative(*loads[0])->path});
  Strings folders;
  for (const Load* load : loads) add_once(folders, parent_of(suitable_alternative(*load)->path));
  finding.remedy = extend_search_path(kExtendSearchPath, folders);
  return unless_supplied_elsewhere(c, missing, std::move(finding));
}

/// Whether toolkits differ in the name that they give it.
bool may_have_other_versions(const Catalog& catalog, const std::string& soname) {
  if (soname.ends_with(".dll")) return true;
  if (!catalog.vendor_library(soname))
    return !library_version(soname).empty() && contains(soname, "roc");
  const Version version(library_version(soname));
  return std::ranges::any_of(std::array{11, 12, 13}, [&](int cuda) {
    const Version under(library_version(catalog.cuda_soname(library_stem(soname), cuda)));
    return under.empty() || !under.shares(version, 1);
  });
}

Answer told_other_version(const Case& c, const Load& load) {
  const auto other = std::ranges::find(load.alternatives, false, &Alternative::suitable);
  const bool shown = other != load.alternatives.end();
  if (is_certainly_there(load) || (!shown && !may_have_other_versions(c.catalog, load.soname)))
    return refuted();
  Finding finding{.message = strf("the build needs {}, and another version {} installed",
                                  load.soname, shown ? "is" : "may be")};
  const VendorLibrary* row = c.catalog.vendor_library(load.soname);
  if (const std::string version = library_version(load.soname);
      row && row->has_own_versions() && !version.empty())
    finding.remedy =
        steps(strf("Install {0} {1}, which can sit beside another, or a release of the package "
                   "that is built for the {0} that you have.",
                   row->name, Version(version).head(1)));
  if (shown && !suitable_alternative(load)) return by_copy(*other, std::move(finding));
  return possibly(std::move(finding));
}

Finding refused_version(const Case& c, const Outdated& copy) {
  const VendorLibrary* row = c.catalog.vendor_library(copy.path);
  const std::string name = row ? row->name : base_name(copy.path);
  const Load use{.need = copy.feature.empty() ? Need::gpu : Need::feature, .feature = copy.feature};
  Finding finding = load_finding(
      c, use, strf("it was built for {} {}, and refuses {}", name, copy.oldest, copy.version));
  finding.evidence = {{strf("it finds {} {}", name, copy.version), copy.path}};
  const std::string text = strf("Install {} {}.", name, copy.oldest);
  finding.remedy = steps(text);
  if (c.catalog.is_vendor_wheel(copy.owner))
    finding.remedy = {text, change::Install{{strf("{}=={}.*", copy.owner, copy.oldest)}}};
  return finding;
}

Answer version_mismatch(const Case& c) {
  const Missing missing = missing_in(c);
  if (!c.has_files())
    return missing.all.empty() ? unknown() : told_other_version(c, *missing.all[0]);
  const auto refused = std::ranges::find_if(c.package.outdated, [](const Outdated& copy) {
    return !is_msvc_runtime(base_name(copy.path));
  });
  if (missing.other_version.empty())
    return refused == c.package.outdated.end() ? refuted() : holds(refused_version(c, *refused));
  const Load& first = *missing.other_version[0];
  Finding finding = load_finding(
      c, first,
      strf("it needs {}, and only other versions are installed", base_name(first.soname)));
  finding.evidence = absence_evidence(first);
  finding.remedy = supply(c, first, missing);
  if (c.profile().tie == Tie::runtime_version)
    finding.remedy = {strf("Install a release that has a library for this {}'s CUDA or ROCm "
                           "version, or compile one.",
                           c.profile().runs_on),
                      change::MatchParent{}};
  return unless_supplied_elsewhere(c, missing, std::move(finding));
}

Answer told_absent(const Case& c, const Load& load) {
  if (is_certainly_there(load)) return refuted();
  const std::string& name = load.soname;
  Finding finding{
      .message = name + " is not installed",
      .remedy = linux_steps(strf("Install whatever provides {}; your distribution's package "
                                 "manager can search by file name.",
                                 name))};
  if (name.ends_with(".dll"))
    finding.remedy = steps(strf("Install what provides {}, and put its folder on PATH.", name));
  else if (const VendorLibrary* row = c.catalog.vendor_library(name))
    finding.remedy = linux_steps(strf("Install {}, in the version that has {}.", row->name, name));
  return possibly(std::move(finding));
}

/// Nothing is missing, as far as the loader was followed.
Answer all_found(const Case& c) {
  if (auto finding = unsupplied_libraries(c)) return holds(std::move(*finding));
  if (info_of(c.build.kind).seen != Seen::installed) return assumed();
  const auto is_unread = [](const Load* load) { return load->need < Need::feature; };
  if (std::ranges::any_of(failures(c, LoadStatus::unreadable), is_unread)) return unknown();
  if (!c.package.unfamiliar.empty() && c.gpu)
    return lacking(strf("what {} loads is unknown", describe(c.package)),
                   {{c.package.unfamiliar, c.package.path}},
                   "Run 'gpuwhy verify', or use a newer gpuwhy.");
  if (!c.loads.empty()) return refuted();
  if (!c.gpu) return inapplicable();
  // Pure Python on top of another package, a static program and an object file load nothing.
  if (!c.package.parent.empty() || !c.profile().runs_on.empty() ||
      c.package.framework == Framework::file || c.is_native())
    return inapplicable();
  return lacking(strf("what {} loads is unknown", describe(c.package)),
                 {{"none of its libraries was followed", c.package.path}},
                 "Run gpuwhy where it is installed.");
}

/// Whether a message names a product, such as cuSPARSE, whose wheel is among the packages.
bool has_wheel_of_product(const Case& c) {
  const VendorLibrary* row = c.catalog.vendor_library(strf("lib{}.so", lower(c.detail("product"))));
  return row && !row->wheel.empty() &&
         std::ranges::any_of(c.build.distributions, [&](const Distribution& installed) {
           return installed.name == row->wheel || matches(row->wheel + "-cu1?", installed.name);
         });
}

Answer library_missing(const Case& c) {
  if (!c.has_files() && has_wheel_of_product(c)) return refuted();
  const Missing missing = missing_in(c);
  if (!c.has_files() && !missing.all.empty()) return told_absent(c, *missing.all[0]);
  const Loads& absent = missing.absent;
  if (absent.empty()) return all_found(c);
  Finding finding = load_finding(c, *absent[0], is_or_are(names_of(absent)) + " not installed");
  finding.evidence = absence_evidence(*absent[0]);
  finding.remedy = supply(c, *absent[0], missing);
  return unless_supplied_elsewhere(c, missing, std::move(finding));
}

Answer library_invalid(const Case& c) {
  Findings found;
  for (const Load* load : failures(c, LoadStatus::refused)) {
    Finding& finding =
        found.emplace_back(load_finding(c, *load, base_name(load->winner) + " cannot be loaded"));
    finding.evidence = {{load->problem, load->winner}};
    finding.remedy = remove_from_search(c, *load).value_or(
        reinstall(c, "Replace that file, by installing again the package that it belongs to."));
  }
  return holds_if_any(std::move(found), refuted_by_files(c));
}

Answer import_order(const Case& c) {
  Loads ordered;
  for (const Load* load : c.loads)
    if (!load->works_after.empty()) ordered.push_back(load);
  if (ordered.empty()) return unknown();  // the program's own imports are not seen
  const Load& first = *ordered[0];
  const std::string& code = first.works_after;
  Strings folders;
  for (const Load* load : c.loads)
    if (!load->failed() && contains(load->winner, "/nvidia/"))
      add_once(folders, parent_of(load->winner));
  for (const Load* load : ordered) add_once(folders, parent_of(load->winner));
  return holds(
      {.severity = Severity::warning,
       .message =
           strf("{} finds its GPU libraries only after `{}`", c.package.installed_as(), code),
       .evidence = {{is_or_are(names_of(ordered)) + " not on the library search path",
                     first.requester},
                    {strf("`{}` loads {} from where it is installed", code, first.soname),
                     first.winner}},
       .remedy = extend_search_path(
           strf("Run `{}` before anything uses the GPU, or add their folders to LD_LIBRARY_PATH.",
                code),
           folders)});
}

}  // namespace

Rules missing_library_rules() {
  return {
      {{Code::runtime_version_mismatch, Severity::error,
        "The build needs one major version of CUDA, cuDNN or ROCm, and only another is installed. "
        "Major versions do not stand in for each other, and a link from one name to the other "
        "crashes later. JAX and TensorFlow also refuse a cuDNN older than the one that they were "
        "built with.",
        "Install the version that it needs, which can sit beside the other, or a build for the "
        "version that you have."},
       version_mismatch},
      {{Code::library_not_on_path, Severity::error,
        "The right library is on disk, in NVIDIA's wheels or a toolkit, but not where the loader "
        "looks.",
        "Add its folder to LD_LIBRARY_PATH before the program starts. Setting it inside Python is "
        "too late."},
       not_on_path},
      {{Code::library_missing, Severity::error,
        "A library that the package needs is nowhere, under any version.", "Install it."},
       library_missing,
       Duty::required},
      {{Code::library_invalid, Severity::error,
        "The first file that the loader finds under a library's name is not a shared library, and "
        "the loader looks no further.",
        "Replace the file, or take its folder off the search path."},
       library_invalid},
      {{Code::import_order, Severity::warning,
        "The package finds its GPU libraries only if something else has loaded them first, such as "
        "`import torch` or `onnxruntime.preload_dlls()`. Otherwise it fails or falls back to the "
        "CPU.",
        "Keep that call first in your program, or put the libraries on LD_LIBRARY_PATH."},
       import_order},
  };
}

}  // namespace gpuwhy
