#include "judge/advice/advise.h"

#include <set>

#include "judge/advice/other_systems.h"
#include "judge/advice/powershell_fixes.h"
#include "judge/advice/services.h"
#include "judge/advice/trial.h"

namespace gpuwhy {
namespace {

using FaultKey = std::tuple<Code, std::string, std::string>;

FaultKey key_of(const Finding& finding) {
  return {finding.code, finding.message, finding.remedy.identity()};
}

/// For a fix in words alone, by what it is about.
Place place_by_stage(Code code, const Build* build) {
  const auto stage = stage_of(code);
  if (stage == Stage::driver || stage == Stage::device) return Place::system;
  return stage && stage != Stage::memory && build && !build->python.prefix.empty()
             ? Place::environment
             : Place::shell;
}

class Adviser {
 public:
  Adviser(const Catalog& catalog, Judgement& judgement, const Regather& regather)
      : catalog_(catalog),
        judgement_(judgement),
        findings_(judgement.report.findings),
        regather_(regather),
        machines_{judgement.hosts} {
    for (const Finding& finding : findings_) known_.insert(key_of(finding));
  }

  void advise(size_t index) {
    Finding& finding = findings_[index];
    const Origin& origin = judgement_.origins[index];
    Proposal proposal = propose(finding, origin);
    const bool decides = is_error(finding) || (finding.severity == Severity::warning &&
                                               judgement_.report.verdict == Verdict::unknown);
    finding.fix =
        decides && !judgement_.hosts.empty() ? tried(index, std::move(proposal)) : proposal.fix;
    if (takes_powershell(setting_of(origin))) name_the_shell(finding.fix);
    if (finding.fix.commands.empty() && finding.fix.edits.empty() &&
        finding.fix.place <= Place::powershell && variables_of(finding.remedy.change).empty())
      finding.fix.place = place_by_stage(finding.code, origin.build);
  }

 private:
  Setting setting_of(const Origin& origin) const {
    return {origin.build, origin.host, machines_.all.size() > 1};
  }

  Proposal propose_with(const Catalog& catalog, const Remedy& remedy, const Origin& origin) {
    if (!remedy.installs() || !origin.build || !origin.host || origin.packages.empty())
      return {write_down(remedy, setting_of(origin)), {remedy.change}};
    const Build& build = *origin.build;
    const Package& package = *origin.packages[0];
    if (remedy.as<change::MatchParent>())
      return {match_parent_fix(catalog, remedy.text, build, package)};
    if (const auto* again = remedy.as<change::Reinstall>())
      return {reinstall_fix(catalog, remedy.text, *again, build)};
    if (const auto* install = remedy.as<change::Install>())
      return {install_fix(remedy.text, install->requirements, build)};
    if (const auto* supply = remedy.as<change::SupplyLibraries>())
      return {supply_libraries(catalog, supply->sonames, package, setting_of(origin))};
    Origin replaced = origin;
    const auto* replace = remedy.as<change::ReplaceBuild>();
    const std::string variant = replace ? replace->parent_variant : "";
    if (const Package* parent = build.package(package.parent); parent && !variant.empty())
      replaced.packages = {parent};
    return replace_builds(catalog, remedy.text, replaced, machines_, variant);
  }

  Proposal propose(const Finding& finding, const Origin& origin) {
    const Remedy& remedy = finding.remedy;
    const auto fix_with = [&](const Catalog& releases) {
      return propose_with(releases, remedy, origin).fix;
    };
    const bool has_files = origin.build && info_of(origin.build->kind).seen <= Seen::packed;
    const bool has_windows_form = !remedy.linux_only || remedy.as<change::ExtendSearchPath>() ||
                                  remedy.as<change::SupplyLibraries>();
    if (origin.build && origin.build->project)
      return propose_with(catalog_.for_system(origin.build->os), remedy, origin);
    if (takes_powershell(setting_of(origin)) && has_windows_form)
      return propose_with(catalog_.for_system(Os::windows), remedy, origin);
    if (origin.host && (is_windows(*origin.host) || is_macos(*origin.host)))
      return {fix_without_linux(catalog_, finding, *origin.host, has_files, fix_with)};
    if (origin.host && may_be_any_system(*origin.host) && !has_files)
      return {fix_for_any_system(catalog_, remedy, fix_with)};
    Proposal proposal = propose_with(catalog_, remedy, origin);
    if (remedy.installs() && origin.build && origin.build->launch &&
        !proposal.fix.commands.empty()) {
      const Launch& launch = *origin.build->launch;
      proposal.fix.add(launch.container.known()
                           ? Fix{"Run the commands in its image, as RUN lines of its Dockerfile."}
                           : Fix());
      proposal.fix.add(restart_of(launch));
    }
    if (remedy.installs() && origin.build && origin.build->image && !origin.build->project &&
        !proposal.fix.commands.empty()) {
      proposal.fix.add({"Run the commands in the image, as RUN lines of its Dockerfile."});
      proposal.fix.place = Place::docker;
    }
    return proposal;
  }

  /// Later findings of the same build and machine that are gone after the fix.
  void mark_mended(size_t index, const Trial& trial) {
    const Origin& origin = judgement_.origins[index];
    const auto was_tried = [&](const Package* package) {
      return trial.builds[0].package(package->name) || trial.builds[0].package(package->parent);
    };
    const Findings& left = trial.judgement.report.findings;
    // Findings of one build and machine are few, but a fleet has many of them.
    constexpr size_t kFarthest = 64;
    for (size_t other = index + 1; other < std::min(findings_.size(), index + kFarthest); ++other) {
      const Origin& theirs = judgement_.origins[other];
      findings_[other].mended_by_earlier |=
          theirs.build == origin.build && theirs.host == origin.host && !theirs.packages.empty() &&
          std::ranges::all_of(theirs.packages, was_tried) &&
          std::ranges::find(left, findings_[other].code, &Finding::code) == left.end();
    }
  }

  /// The commands would leave the very same fault, so none are given.
  static Fix not_enough(const Finding& finding, const Origin& left) {
    Strings names;
    for (const Package* package : left.packages) names.push_back(package->installed_as());
    if (!finding.remedy.installs())
      return {finding.remedy.text + " That alone will not be enough."};
    return {strf("{} Such a build is needed of {} too, and gpuwhy knows none.", finding.remedy.text,
                 prose_list(names, 3))};
  }

  Fix tried(size_t index, Proposal proposal) {
    constexpr size_t kMostRounds = 3;
    const Finding& first = findings_[index];
    Origin origin = judgement_.origins[index];
    Fix fix = proposal.fix;
    Remedy search = first.remedy;
    std::set<FaultKey> met;
    std::vector<std::unique_ptr<Trial>> trials;
    while (trials.size() < kMostRounds) {
      auto trial = try_out(catalog_, proposal, origin, judgement_.options, regather_);
      if (!trial) break;
      const Trial& after = *trials.emplace_back(std::move(trial));
      const Findings& left = after.judgement.report.findings;
      const auto origin_of = [&](auto finding) {
        return after.judgement.origins[static_cast<size_t>(finding - left.begin())];
      };
      const auto same = std::ranges::find(left, key_of(first), key_of);
      if (same != left.end() && same->severity <= first.severity)
        return not_enough(first, origin_of(same));
      mark_mended(index, after);
      const auto next = std::ranges::find_if(left, [&](const Finding& finding) {
        return is_error(finding) && !known_.contains(key_of(finding)) &&
               met.insert(key_of(finding)).second;
      });
      if (next == left.end()) break;
      origin = origin_of(next);
      // What is not installed yet cannot be the start of another install.
      proposal =
          next->remedy.installs() && origin.build->kind != judgement_.origins[index].build->kind
              ? Proposal{{next->remedy.text}}
              : propose(*next, origin);
      auto* folders = std::get_if<change::ExtendSearchPath>(&search.change);
      if (const auto* more = next->remedy.as<change::ExtendSearchPath>(); folders && more) {
        folders->folders.insert(folders->folders.begin(), more->folders.begin(),
                                more->folders.end());
        fix = write_down(search, setting_of(origin));
        continue;
      }
      search = {};
      fix.add({strf("That uncovers another fault: {}.", next->message)});
      fix.add(proposal.fix);
    }
    return fix;
  }

  const Catalog& catalog_;
  const Judgement& judgement_;
  Findings& findings_;
  const Regather& regather_;
  Machines machines_;
  std::set<FaultKey> known_;
};

}  // namespace

CheckReport advise(const Catalog& catalog, Judgement judgement, const Regather& regather) {
  Adviser adviser(catalog, judgement, regather);
  for (size_t i = 0; i < judgement.report.findings.size(); ++i) adviser.advise(i);
  return std::move(judgement.report);
}

}  // namespace gpuwhy
