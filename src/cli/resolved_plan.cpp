#include "cli/resolved_plan.h"

#include "base/version.h"
#include "catalog/project_build.h"
#include "catalog/releases.h"
#include "cli/commands.h"

namespace gpuwhy {
namespace {

bool has_own_indexes(const std::string& name) {
  const Profile& profile = profile_named(name);
  return profile.publishing.tags_versions || profile.tie == Tie::released_with;
}

class Search {
 public:
  Search(const Catalog& catalog, const Strings& requirements, const std::vector<Host>& hosts,
         const PlanOptions& options, const Resolver& resolver)
      : catalog_(catalog),
        bare_(catalog),
        requirements_(requirements),
        hosts_(hosts),
        options_(options),
        resolver_(resolver) {
    bare_.dependents.clear();
  }

  Result<PlanReport> run() {
    constexpr int kMostRounds = 12;
    GPUWHY_TRY(wishes, read_wishes(bare_, requirements_, options_.existing, resolver_.platform));
    PlanReport report = make_plans(bare_, wishes, hosts_, options_);
    if (has_error(report.findings) || report.plans.empty()) return report;
    others_ = wishes.others;
    const Strings asked = to_ask(wishes, report.plans[0]);
    Strings ceilings = installed_pins(wishes);
    std::optional<StringMap> newest;
    for (int round = 0; round < kMostRounds; ++round) {
      Strings all = asked;
      append(all, ceilings);
      tell(strf("Resolving {}", join(round == 0 ? all : ceilings, " ")));
      std::string why;
      GPUWHY_TRY(versions, resolve(resolver_, all, why));
      if (!versions && !newest && !std::exchange(ceilings, {}).empty()) continue;
      if (!versions && !newest)
        return PlanReport{.findings = {{.code = Code::no_plan,
                                        .message = "the resolver found no way to install these",
                                        .evidence = {{why, "the resolver"}},
                                        .remedy = steps("Check the names and their version limits, "
                                                        "and that your index can be reached.")}}};
      // A resolver that cannot meet a limit may go back to a release from before the package did
      // anything.
      if (!versions || (newest && versions->size() < newest->size() / 2)) break;
      if (!newest) newest = versions;
      GPUWHY_TRY(planned, plan_for(*versions, *newest));
      report = std::move(planned);
      if (!has_error(report.findings) || !add_ceilings(ceilings)) break;
    }
    return report;
  }

 private:
  /// A resolver keeps the newest of what comes first, so the frameworks come last. All builds of
  /// one torch release suit the same packages, so PyPI's stands for them.
  static Strings to_ask(const Wishes& wishes, const Plan& plan) {
    Strings asked = wishes.others;
    for (const InstallStep& step : plan.changes.steps)
      for (const std::string& text : step.requirements)
        if (!has_own_indexes(parse_requirement(text).value_or(Requirement()).name))
          add_once(asked, text);
    for (const Request& request : wishes.requests) {
      if (!has_own_indexes(request.package)) continue;
      asked.push_back(request.package + request.limits);
      for (const auto& [name, limits] : request.companions) asked.push_back(name + limits);
    }
    return asked;
  }

  /// What is there stays, if it can.
  Strings installed_pins(const Wishes& wishes) const {
    Strings pins;
    for (const Package& package :
         options_.existing ? options_.existing->packages : std::vector<Package>())
      if (profile_of(package.framework).publishing.tags_versions &&
          std::ranges::find(wishes.requests, package.name, &Request::package) ==
              wishes.requests.end())
        pins.push_back(strf("{}=={}", package.name, public_version(package.version)));
    return pins;
  }

  Result<PlanReport> plan_for(const StringMap& versions, const StringMap& newest) {
    Project lock{.is_locked = true};
    Dependent found{.is_resolved = true};
    Strings pins;
    for (const auto& [name, version] : versions) {
      const Requirement pin{.name = name, .limits = "==" + public_version(version)};
      lock.entries.push_back({.wanted = pin});
      if (version.empty() || (!has_own_indexes(name) && package_of(catalog_, name).empty()))
        continue;
      const Distribution* installed =
          options_.existing ? options_.existing->distribution(name) : nullptr;
      found.brings.push_back(installed && !has_own_indexes(name) ? Requirement{name} : pin);
      pins.push_back(name + pin.limits);
    }
    Strings unjudged;
    for (const Package& package :
         build_of(catalog_, std::make_shared<Project>(lock), {.cpu = options_.cpu}).packages)
      if (package.framework == Framework::other) unjudged.push_back(package.name);
    found.compiled = !unjudged.empty();
    if (!others_.empty())
      found.distributions = {parse_requirement(others_[0]).value_or(Requirement()).name};
    resolved_ = with_siblings(bare_, pins);
    resolved_.dependents = {found};
    GPUWHY_TRY(wishes,
               read_wishes(resolved_, requirements_, options_.existing, resolver_.platform));
    wishes_ = wishes;

    if (found.compiled)
      wishes.notes.push_back(strf(
          "gpuwhy cannot judge the GPU code of {} until it is installed; run 'gpuwhy check' then.",
          prose_list(unjudged, 4)));
    for (std::string& text : wishes.others) {
      const Requirement wanted = parse_requirement(text).value_or(Requirement());
      const std::string version = lookup(versions, wanted.name);
      if (version == lookup(newest, wanted.name) || version.empty()) continue;
      text = strf("{}{}=={}", wanted.name,
                  wanted.extras.empty() ? "" : "[" + join(wanted.extras, ",") + "]", version);
      wishes.notes.push_back(strf("This takes {} {}, as {} brings a build that will not run.",
                                  wanted.name, version, lookup(newest, wanted.name)));
    }
    PlanReport report = make_plans(resolved_, wishes, hosts_, options_);
    for (Plan& plan : report.plans) plan.is_resolved = true;
    return report;
  }

  /// For each framework that does not run, the newest earlier release that does.
  bool add_ceilings(Strings& ceilings) const {
    const Strings before = ceilings;
    for (Request request : wishes_.requests) {
      const std::string version = Requirement{.limits = request.limits}.pinned();
      if (version.empty() ||
          !has_error(make_plans(resolved_, {{request}}, hosts_, options_).findings))
        continue;
      request.limits = "<" + version;
      const PlanReport older = make_plans(resolved_, {{request}}, hosts_, options_);
      if (has_error(older.findings)) continue;
      std::erase_if(ceilings, [&](const std::string& pin) {
        return pin.starts_with(request.package + "==");
      });
      for (const Plan& plan : older.plans)
        add_once(ceilings, strf("{}<={}", plan.packages[0].name, plan.packages[0].version));
    }
    return ceilings != before;
  }

  const Catalog& catalog_;
  Catalog bare_;      // without what it knows of dependents, as the resolver knows better
  Catalog resolved_;  // with what the resolver said in its place
  const Strings& requirements_;
  const std::vector<Host>& hosts_;
  const PlanOptions& options_;
  const Resolver& resolver_;
  Strings others_;
  Wishes wishes_;
};

}  // namespace

Result<PlanReport> resolved_plans(const Catalog& catalog, const Strings& requirements,
                                  const std::vector<Host>& hosts, const PlanOptions& options,
                                  const Resolver& resolver) {
  return Search(catalog, requirements, hosts, options, resolver).run();
}

}  // namespace gpuwhy
