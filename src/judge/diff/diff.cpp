#include "judge/diff/diff.h"

#include "judge/diff/consequences.h"
#include "model/paste.h"

namespace gpuwhy {
namespace {

/// Whether `longer` only adds detail: a further part of a version, a local tag, or more of a
/// commit.
bool refines(const std::string& shorter, const std::string& longer, const std::string& key) {
  if (shorter == "yes") return longer != kNone;
  if (!longer.starts_with(shorter)) return false;
  const std::string_view next = std::string_view(longer).substr(shorter.size(), 1);
  return key == "commit" || contains(key == "version" ? "+" : ". ", next);
}

bool agree(const Trait& kind, const std::string& a, const std::string& b) {
  return a == b || (kind.kind == Trait::Kind::refinable &&
                    (refines(a, b, kind.key) || refines(b, a, kind.key)));
}

/// The first known set is shown by what the others lack; each other, by its gains and losses.
Strings gains_and_losses(const DiffRow& row) {
  const auto members = [](const std::optional<std::string>& value) {
    return value == kNone ? Strings() : words(value.value_or(""));
  };
  const auto first =
      std::ranges::find_if(row.values, [](const auto& value) { return value.has_value(); });
  const Strings base = members(*first);
  const bool flags = row.label.ends_with("flags");
  Strings brief;
  for (const auto& value : row.values) {
    const Strings own = members(value);
    Strings gains;
    Strings losses;
    std::ranges::copy_if(own, std::back_inserter(gains),
                         [&](const auto& item) { return !has(base, item); });
    std::ranges::copy_if(base, std::back_inserter(losses),
                         [&](const auto& item) { return !has(own, item); });
    Strings parts;
    if (!gains.empty()) parts.push_back("gains " + join(gains, " "));
    if (!losses.empty()) parts.push_back("loses " + join(losses, " "));
    if (&value == &*first && flags)
      brief.push_back(counted(own.size(), "flag"));
    else if (&value == &*first || own.empty() || losses.size() == base.size())
      brief.push_back(value.value_or(""));
    else
      brief.push_back(parts.empty() ? "the same" : join(parts, "; "));
  }
  return brief;
}

void add_row(const Trait& kind, const std::string& package, const std::vector<Side>& sides,
             DiffReport& report) {
  DiffRow row{kind.key, kind.label, package};
  row.values.resize(report.builds.size());
  Strings known;
  for (const Side& side : sides) {
    if (std::string value = trait(side.traits, kind.key); !value.empty()) {
      known.push_back(value);
      row.values[static_cast<size_t>(side.index)] = std::move(value);
    }
  }
  // That no AMD build has NVIDIA's parts is not worth a row.
  const bool moot = one_of(kind.key, {"ptx", "driver", "cudnn"}) &&
                    std::ranges::none_of(sides, [](const Side& side) {
                      return side.package->backend.is(Backend::cuda);
                    });
  if (known.empty() || moot) return;
  const bool differ = std::ranges::any_of(known, [&](const std::string& a) {
    return std::ranges::any_of(known, [&](const std::string& b) { return !agree(kind, a, b); });
  });
  if (differ && kind.kind >= Trait::Kind::set) row.brief = gains_and_losses(row);
  auto& if_alike = known.size() == report.builds.size() ? report.same : report.undecided;
  auto& if_unlike = kind.kind == Trait::Kind::folded ? report.folded : report.differences;
  (differ ? if_unlike : if_alike).push_back(std::move(row));
}

std::string name_of(const Build& build, size_t index) {
  constexpr std::array kOrdinals{"first", "second", "third", "fourth", "fifth"};
  constexpr size_t kLongest = 24;
  const std::string name = index < kOrdinals.size() ? strf("the {} build", kOrdinals.at(index))
                                                    : strf("build {}", index + 1);
  return build.target.size() > kLongest ? name : strf("{} ({})", name, build.target);
}

/// A paste, a release or one package's wheel is silent about other packages.
bool lists_everything(const Build& build) {
  return build.image || build.packages.empty() ||
         (!build.python.prefix.empty() && build.kind != TargetKind::library &&
          build.kind != TargetKind::paste);
}

void add_presence(const std::vector<Build>& builds, const std::string& name, DiffReport& report) {
  DiffRow row{"installed", "installed", name};
  bool differ = false;
  for (const Build& build : builds) {
    const size_t index = row.values.size();
    std::optional<std::string>& value = row.values.emplace_back();
    if (const Package* package = build.package(name)) {
      value = package->version.empty() ? "yes" : package->version;
      continue;
    }
    if (const Distribution* plain =
            build.kind == TargetKind::paste ? nullptr : build.distribution(name)) {
      value = plain->version + ", with no GPU code";
      report.findings.push_back(
          {.code = Code::cpu_only_build,
           .severity = Severity::warning,
           .message = strf("{} in {} has no GPU code", name, name_of(build, index)),
           .results = {static_cast<int>(index)}});
    } else if (lists_everything(build)) {
      value = "no";
    }
    differ = differ || value;
  }
  (differ ? report.differences : report.undecided).push_back(std::move(row));
}

}  // namespace

DiffReport compare_builds(const Catalog& catalog, const std::vector<Build>& builds) {
  DiffReport report;
  Strings names;
  for (const Build& build : builds) {
    report.builds.push_back({build.target, build.kind});
    for (const Package& package : build.packages) add_once(names, package.name);
  }
  const bool one_each =
      std::ranges::all_of(builds, [](const Build& build) { return build.packages.size() == 1; });
  if (one_each) names.resize(1);

  for (const std::string& name : names) {
    std::vector<Side> sides;
    std::vector<Trait> kinds;
    for (size_t i = 0; i < builds.size(); ++i) {
      const Package* package = one_each ? builds[i].packages.data() : builds[i].package(name);
      if (!package) continue;
      Side& side = sides.emplace_back(Side{static_cast<int>(i), name_of(builds[i], i), package,
                                           traits_of(catalog, builds[i], *package)});
      if (package->framework != Framework::file)
        side.traits.insert(side.traits.begin(), {"package", "package", package->installed_as()});
      // What holds for the whole build is said once, and a package takes the rest from its parent.
      std::erase_if(side.traits, [&](const Trait& own) {
        return (name != names[0] && one_of(own.key, {"python", "cpu"})) ||
               (builds[i].package(package->parent) &&
                one_of(own.key, {"backend", "runtime", "driver"}));
      });
      for (const Trait& own : side.traits)
        if (std::ranges::find(kinds, own.key, &Trait::key) == kinds.end()) kinds.push_back(own);
    }
    if (sides.size() < builds.size()) add_presence(builds, name, report);
    if (sides.size() < 2) continue;
    for (const Trait& kind : kinds) add_row(kind, name, sides, report);
    append(report.findings, consequences(catalog, sides, names.size() > 1));
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

}  // namespace gpuwhy
