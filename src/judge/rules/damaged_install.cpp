// Installs that differ from their own records.
#include "base/path.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

const Load* failed_load_of(const Case& c, const std::string& path) {
  const Load* worst = nullptr;
  for (const Load* load : c.loads)
    if (load->failed() && (load->winner == path || base_name(load->soname) == base_name(path)) &&
        (!worst || load->need < worst->need))
      worst = load;
  return worst;
}

std::string what_is_wrong(const Case& c, const Damage& damage) {
  const bool missing = damage.kind == Damage::Kind::missing;
  switch (damage.kind) {
    case Damage::Kind::unrecorded: return "its installation never finished";
    case Damage::Kind::other_python:
      return strf("it was installed for {}, and the environment now has Python {}",
                  base_name(parent_of(damage.path)), c.build.python.version.value);
    default: break;
  }
  if (damage.files > 1) return strf("{} of its Python files are missing or empty", damage.files);
  return strf("{} is {}", base_name(damage.path), missing ? "missing" : "cut short");
}

Remedy repair(const Case& c, const Damage& damage) {
  if (info_of(c.build.kind).seen == Seen::packed) return steps("Download or build it again.");
  if (damage.kind == Damage::Kind::other_python)
    return steps(
        "Make the environment again, with either version, and install its packages afresh.");
  if (damage.own_build)
    return steps(
        strf("Install {} again from where it came, with the options that it was built with.",
             damage.distribution));
  return reinstall(
      c,
      strf("Install {} again. A full disk or an interrupted install leaves it like this.",
           damage.distribution),
      damage.distribution);
}

std::optional<Finding> finding_for(const Case& c, const Damage& damage) {
  const std::string cause = what_is_wrong(c, damage);
  const Load* load =
      damage.kind <= Damage::Kind::cut_short ? failed_load_of(c, damage.path) : nullptr;
  // The rules about loading have more to say of a library that is looked for and not found.
  if (load && load->status == LoadStatus::missing &&
      (!damage.fatal || load->need == Need::import) && info_of(c.build.kind).seen != Seen::packed)
    return std::nullopt;
  Finding finding{.message = strf("{} is damaged: {}", damage.distribution, cause)};
  if (damage.kind == Damage::Kind::other_python) finding = load_finding(c, Load(), cause);
  if (load && !damage.fatal) finding = load_finding(c, *load, cause);
  if (!damage.fatal && (!load || load->need >= Need::feature)) {
    finding.severity = Severity::warning;
    finding.leaves_unknown = true;
  }
  if (damage.kind == Damage::Kind::cut_short) finding.formerly = Code::unreadable_file;
  if (load && load->status == LoadStatus::missing) finding.formerly = Code::library_missing;
  finding.evidence = {{damage.kind <= Damage::Kind::cut_short
                           ? strf("{} lists it in its RECORD", damage.distribution)
                           : "it lies here",
                       damage.path, true}};
  finding.remedy = repair(c, damage);
  return finding;
}

Answer install_damaged(const Case& c) {
  constexpr size_t kMostShown = 4;
  Findings found;
  for (const Damage& damage : c.package.damage)
    if (auto finding = finding_for(c, damage)) found.push_back(std::move(*finding));
  std::ranges::stable_sort(found, {}, &Finding::severity);
  if (found.size() > kMostShown) found.resize(kMostShown);
  return holds_if_any(std::move(found), refuted_by_files(c));
}

}  // namespace

Rules damaged_install_rules() {
  return {
      {{Code::install_damaged, Severity::error,
        "Files that the package's own record lists are missing or cut short, its installer never "
        "finished, or it was installed for another Python than the environment now has. It is a "
        "warning, and the verdict `unknown`, where the package may never use those files.",
        "Install the package again."},
       install_damaged},
  };
}

}  // namespace gpuwhy
