#include "base/file.h"
#include "base/node_list.h"
#include "base/path.h"
#include "base/version.h"
#include "catalog/releases.h"
#include "cli/apply.h"
#include "cli/commands.h"
#include "gather/requirements_file.h"
#include "gather/software/read_build.h"
#include "judge/advice/launchers.h"
#include "judge/as_started.h"
#include "judge/fleet/sorter.h"
#include "judge/fleet/unchecked.h"
#include "judge/plan/plan.h"
#include "judge/plan/select.h"

namespace gpuwhy {
namespace {

Result<Wishes> wishes_of(const Context& context, const Catalog& catalog, const Build* existing,
                         Strings& notes) {
  Strings requirements = context.arguments.operands;
  for (const std::string& word : requirements) GPUWHY_CHECK(check_spelling(context.catalog, word));
  const auto read = [](const std::string& path) { return read_input(path, size_t{16} << 20); };
  for (const std::string& path : context.arguments.requirement_files) {
    GPUWHY_TRY(listed, read_requirements_file(path, read, notes));
    append(requirements, listed);
  }
  if (requirements.empty())
    return fail("name the packages to plan for, as in: gpuwhy plan torch torchvision");
  GPUWHY_TRY(wishes, read_wishes(catalog, requirements, existing,
                                 {context.arguments.python.empty() && existing
                                      ? existing->python.version.value
                                      : context.arguments.python,
                                  own_cpu(), catalog.system}));
  for (const Request& request : wishes.requests)
    GPUWHY_CHECK(check_known(catalog, request, own_cpu()));
  for (const std::string& line : catalog.system == Os::windows ? requirements : Strings()) {
    const Requirement wanted = parse_requirement(line).value_or(Requirement());
    if (profile_named(wanted.name).publishing.gpu_on_windows ||
        !marker_holds(wanted.marker, {.os = Os::windows}))
      continue;
    const std::string why = wanted.name + " has no GPU build for Windows";
    if (package_of(catalog, wanted.name).empty()) return fail("{}; plan it inside WSL2", why);
    notes.push_back(why + ". It has one in WSL2.");
  }
  return wishes;
}

/// The environment to install into. Nothing if none is active, or if --python describes another.
Result<std::optional<Build>> environment_of(const Context& context) {
  const Arguments& arguments = context.arguments;
  std::string path = arguments.environment;
  if (path.empty()) {
    const auto active =
        find_active_environment(context.tree, context.variables, context.working_folder);
    if (!active && (arguments.apply || !(active.error().not_found() || !arguments.python.empty())))
      return Failure(active.error());
    if (!active) return std::nullopt;
    path = active->path;
  }
  const auto environment = find_environment(
      context.tree, context.tree.tidy(path_join(context.working_folder, path)), context.variables);
  if (!environment) return fail("{}: not a Python environment", path);
  const Fact<std::string>& version = environment->python.version;
  if (!arguments.python.empty() && version.known() &&
      Version(version.value) != Version(arguments.python)) {
    if (arguments.apply || !arguments.environment.empty())
      return fail("{} has Python {}, not {}", path, version.value, arguments.python);
    return std::nullopt;
  }
  Build build = read_own_environment(context.survey(Detail::for_verdict), *environment,
                                     environment->python.prefix);
  build.target = path;
  build.machine_id = machine_id(context.tree);
  return build;
}

/// A plan names its groups. JSON lists their nodes one by one, and text folds them all together.
void name_nodes(PlanReport& report, const std::vector<LikeNodes>& groups, bool one_by_one) {
  for (Plan& plan : report.plans) {
    Strings nodes;
    for (const LikeNodes& group : groups)
      if (has(plan.hosts, group.host.name)) append(nodes, group.nodes);
    sort_nodes(nodes);
    plan.hosts = one_by_one ? nodes : Strings{fold_nodes(nodes)};
  }
}

}  // namespace

Result<Reply> plan_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  if (!arguments.python.empty() &&
      (!matches("3.[0-9]*", arguments.python) || Version(arguments.python).size() != 2))
    return fail("--python takes a version such as 3.12, not '{}'", arguments.python);
  if (arguments.apply && arguments.format == "pyproject")
    return fail(
        "--apply installs and --format pyproject only writes a fragment; give one of the two");
  GPUWHY_TRY(environment, environment_of(context));
  const Build* existing = environment ? &*environment : nullptr;
  const Os usual = existing && arguments.os.empty() ? existing->os : context.system();
  NodeSorter sorter([&](const Host& host) {
    const Machine machine = machine_for(context.catalog, host, own_cpu(), "");
    std::string kind = likeness(machine.host, {}) + machine.cpu + join(machine.notes, "\n");
    for (const auto& [name, value] : machine.env) kind += strf("\n{}={}", name, value);
    return kind + (host.gpus_listed.known() ? "" : "\nunlisted");
  });
  const auto sort = [&](Host host) -> Result<void> {
    auto adapted = with_system_of(usual, host);
    sorter.add(adapted ? std::move(*adapted) : std::move(host));
    return {};
  };
  GPUWHY_TRY(roll, context.each_machine(AskTool::for_verdict, sort));
  const std::vector<LikeNodes> groups = sorter.take();
  const std::vector<Host> hosts = hosts_of(groups);
  const bool for_windows = std::ranges::any_of(hosts, is_windows);
  if (for_windows && !std::ranges::all_of(hosts, is_windows))
    return fail("Windows and Linux take different builds, so plan for their machines apart");
  const Catalog& catalog = context.catalog.for_system(for_windows ? Os::windows : Os::linux);
  if (existing && existing->os != catalog.system &&
      (arguments.apply || !arguments.environment.empty()))
    return fail("{} is for another system than the machine; describe one with --gpu",
                existing->target);
  if (arguments.apply && for_windows)
    return fail("--apply does not install for Windows; run the commands that plan prints");
  if (existing && existing->os != catalog.system) existing = nullptr;
  Strings notes;
  GPUWHY_TRY(wishes, wishes_of(context, catalog, existing, notes));
  if (arguments.apply && existing) GPUWHY_CHECK(check_may_change(context, *existing));
  const bool grouped = roll.is_fleet || std::ranges::any_of(groups, [](const LikeNodes& group) {
                         return group.nodes.size() > 1;
                       });
  if (arguments.apply && (hosts.size() > 1 || grouped))
    return fail("--apply installs one plan, so it takes one machine");

  const bool for_uv = arguments.format == "pyproject";
  const PlanOptions options{
      for_uv ? nullptr : existing,
      arguments.python.empty() && existing ? existing->python.version.value : arguments.python,
      own_cpu(), parse_enum<Installer>(arguments.installer)};
  PlanReport report = make_plans(catalog, wishes, hosts, options);
  if (const std::string age = context.catalog_age(); !age.empty()) notes.push_back(age);
  for (Plan& plan : report.plans) append(plan.notes, notes);
  if (grouped) name_nodes(report, groups, context.json());
  append(report.findings, unchecked_findings(roll.unchecked));
  if (for_uv) tell_unchecked(roll.unchecked);
  if (for_uv && report.plans.size() > 1)
    tell(strf("gpuwhy: these are {} fragments, each for a pyproject.toml of its own",
              report.plans.size()));
  for (Finding& finding : report.findings) finding.fix = write_down(finding.remedy);
  const bool failed = has_error(report.findings);
  if (arguments.apply && existing && !failed) return apply_plan(context, report, *existing, hosts);

  Reply reply{"", failed ? Exit::fails : Exit::ok};
  Page page = context.page();
  if (context.json())
    reply.text = write_report(report, context.stamp());
  else if (for_uv && !failed)
    for (const Plan& plan : report.plans) reply.text += pyproject_fragment(plan);
  else
    show_plans(page, report);
  reply.text += page.take();
  return reply;
}

}  // namespace gpuwhy
