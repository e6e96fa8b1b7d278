#include "base/node_list.h"
#include "base/path.h"
#include "cli/share.h"
#include "gather/apps/apps.h"
#include "gather/models/models.h"
#include "judge/advice/advise.h"
#include "judge/fleet/fleet.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

CheckOptions options_for(const Context& context, const Targets& targets) {
  CheckOptions options{.all_count = !targets.named.empty()};
  for (const std::string& entry : context.arguments.ignore)
    if (const auto code = parse_code(before(entry, ":")))
      options.ignore.push_back({*code, normalize_name(after(entry, ":"))});
  return options;
}

/// Adds what only the command knows, and gives the exit status.
Exit conclude(const Context& context, CheckReport& report) {
  if (const std::string age = context.catalog_age();
      report.verdict < Verdict::no_gpu && !age.empty()) {
    report.notices.push_back(age);
    report.assumptions.push_back(
        strf("the catalog is of {}, so newer GPUs and releases are missing from it; update gpuwhy, "
             "or use --catalog",
             context.catalog.date));
  }
  const bool warned = std::ranges::any_of(
      report.findings, [](const Finding& f) { return f.severity <= Severity::warning; });
  return context.arguments.strict && warned ? Exit::fails : status_of(report.verdict);
}

/// Its Python is named by its path, so that the variables are not activated over again.
std::optional<Build> regather(const Context& context, const Targets& targets, const Build& build,
                              const StringMap& loader_variables) {
  SurveyOptions options = context.survey(Detail::for_verdict);
  std::erase_if(options.variables,
                [](const auto& entry) { return is_loader_variable(entry.first); });
  options.variables.insert(loader_variables.begin(), loader_variables.end());
  options.loader_variables = loader_variables;
  const bool by_python = build.kind <= TargetKind::conda && !build.python.executable.empty();
  Strings words{by_python ? build.python.executable : build.target};
  for (const std::string& name : targets.named)
    if (build.package(name)) words.push_back(name);
  auto again = read_targets(options, words);
  if (!again || again->builds.size() != 1) return std::nullopt;
  again->builds[0].target = build.target;
  again->builds[0].python = build.python;
  again->builds[0].serving = build.serving;
  return std::move(again->builds[0]);
}

/// With no target, this machine's applications are listed. They are judged where there is no
/// environment.
Result<Targets> targets_to_check(const Context& context, const SurveyOptions& options) {
  const Arguments& arguments = context.arguments;
  Result<Targets> targets = read_targets(options, arguments.operands);
  if (!arguments.operands.empty()) return targets;
  const bool has_none = !targets && targets.error().not_found();
  if (!arguments.model.empty() && (has_none || (targets && targets->builds[0].packages.empty())))
    return Targets();
  if (!arguments.hosts.empty() || !arguments.gpus.empty()) return targets;
  const std::vector<Application> found = find_applications(options);
  if (has_none && !found.empty()) {
    Strings words;
    for (const Application& application : found) words.push_back(application.target);
    targets = read_targets(options, words);
  }
  if (targets) targets->applications = found;
  return targets;
}

/// Only nvidia-smi knows how much an NVIDIA GPU has.
bool needs_memory(const Context& context) {
  const Arguments& arguments = context.arguments;
  return !arguments.model.empty() ||
         std::ranges::any_of(arguments.operands, [&](const std::string& word) {
           return matches_any({"*.service", "pid:*"}, word) ||
                  is_model(context.tree, path_join(context.working_folder, word));
         });
}

std::string nodes_to_exclude(const FleetReport& report, bool strict) {
  Strings nodes = nodes_with(report, Verdict::fails);
  Strings doubtful = nodes_with(report, Verdict::unknown);
  for (const UncheckedNode& node : report.unchecked) doubtful.push_back(node.node);
  if (strict)
    append(nodes, doubtful);
  else if (!doubtful.empty())
    tell(strf("gpuwhy: not listed, and not known to work: {}; --strict lists them",
              brief_nodes(doubtful)));
  if (const Strings bare = nodes_with(report, Verdict::no_gpu); !bare.empty())
    tell("gpuwhy: not listed, and with no GPU: " + brief_nodes(bare));
  Strings unnamed;
  for (const std::string& node : nodes)
    if (!is_node_name(node)) unnamed.push_back(node);
  if (!unnamed.empty())
    tell("gpuwhy: not listed, for want of a node name: " + prose_list(unnamed, 6));
  return exclude_list(nodes) + "\n";
}

Strings all_nodes(const FleetReport& report) {
  Strings nodes = names_of(report.unchecked);
  for (const NodeGroup& group : report.groups)
    if (!group.described) append(nodes, group.nodes);
  return nodes;
}

Reply fleet_reply(const Context& context, const Targets& targets, FleetReport report) {
  const Exit status = conclude(context, report.check);
  if (context.json()) return {write_report(report, context.stamp()), status};
  if (context.arguments.format == "exclude")
    return {nodes_to_exclude(report, context.arguments.strict), status};
  if (wants_sheet(context))
    return {write_sheet(context, sheet::of_fleet(report, targets.builds, context.arguments.verbose),
                        targets.builds, {}, all_nodes(report)),
            status};
  Page page = context.page();
  show_fleet(page, report, targets.builds);
  for (const Build& build : targets.builds)
    if (page.verbose()) show_load_trees(page, build);
  return {page.take(), status};
}

}  // namespace

CheckReport check_report(const Context& context, const Targets& targets,
                         const std::vector<Host>& hosts) {
  return advise(context.catalog,
                judge(context.catalog, targets.builds, hosts, options_for(context, targets)),
                [&](const Build& build, const StringMap& variables) {
                  return regather(context, targets, build, variables);
                });
}

Reply check_reply(const Context& context, const Targets& targets, const std::vector<Host>& hosts) {
  CheckReport report = check_report(context, targets, hosts);
  report.applications = targets.applications;
  const Exit status = conclude(context, report);
  if (context.json()) return {write_report(report, context.stamp()), status};
  if (wants_sheet(context))
    return {write_sheet(context,
                        sheet::of_check(report, targets.builds, hosts, context.arguments.verbose),
                        targets.builds, hosts),
            status};
  Page page = context.page();
  show_check(page, report, targets.builds, context.arguments.strict);
  return {page.take(), status};
}

Result<Reply> check_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  for (const std::string& entry : arguments.ignore)
    GPUWHY_CHECK(check_finding_code(before(entry, ":")));
  if (arguments.format == "exclude" && arguments.hosts.empty())
    return fail("--format exclude lists the failing nodes of a fleet, so it needs --host");

  // A few machines are read before the targets, which is slower, so that a slip in naming one shows
  // at once. A fleet is judged as it is read.
  constexpr size_t kMostHeld = 256;
  std::vector<Host> held;
  Targets targets;
  std::optional<FleetJudge> fleet;
  const auto read_builds = [&]() -> Result<void> {
    SurveyOptions options = context.survey(Detail::for_verdict);
    const auto like_first = [&](const Host& host) {
      return host.system.cpu.is(held[0].system.cpu.value);
    };
    if (!held.empty() && std::ranges::all_of(held, like_first))
      options.cpu = held[0].system.cpu.value;
    if (!held.empty() && std::ranges::all_of(held, is_windows))
      options.system = Os::windows;
    else if (std::ranges::any_of(held,
                                 [](const Host& host) { return host.system.os.is(Os::linux); }))
      options.system = Os::linux;
    GPUWHY_TRY(read, targets_to_check(context, options));
    targets = std::move(read);
    return apply_model_options(context, targets.builds);
  };
  const auto pass_on = [&]() -> Result<FleetJudge*> {
    if (!fleet) {
      GPUWHY_CHECK(read_builds());
      fleet.emplace(context.catalog, targets.builds, options_for(context, targets));
    }
    for (Host& host : held) fleet->add(std::move(host));
    held.clear();
    return &*fleet;
  };
  const auto hold = [&](Host host) -> Result<void> {
    held.push_back(std::move(host));
    if (held.size() == kMostHeld) GPUWHY_CHECK(pass_on());
    return {};
  };
  GPUWHY_TRY(roll,
             context.each_machine(
                 needs_memory(context) ? AskTool::for_everything : AskTool::for_verdict, hold));
  if (!fleet && !roll.is_fleet && arguments.format != "exclude") {
    GPUWHY_CHECK(read_builds());
    return check_reply(context, targets, held);
  }
  GPUWHY_TRY(judged, pass_on());
  return fleet_reply(context, targets, judged->finish(roll.unchecked));
}

}  // namespace gpuwhy
