#include "base/file.h"
#include "base/node_list.h"
#include "base/path.h"
#include "base/version.h"
#include "catalog/releases.h"
#include "cli/apply.h"
#include "cli/commands.h"
#include "cli/resolved_plan.h"
#include "gather/project/project.h"
#include "gather/software/read_build.h"
#include "judge/advice/launchers.h"
#include "judge/advice/powershell_fixes.h"
#include "judge/as_started.h"
#include "judge/fleet/sorter.h"
#include "judge/fleet/unchecked.h"
#include "judge/plan/plan.h"
#include "judge/plan/select.h"

namespace gpuwhy {
namespace {

Result<Strings> requirements_in(const Context& context, const std::string& path, Strings& notes) {
  ProjectFiles files = own_project_files(context.variables);
  GPUWHY_TRY(file, files.open(path));
  Project project;
  GPUWHY_CHECK(read_requirements(files, file, project));
  append(notes, project.notices);
  if (contains(file.text(), "--hash"))
    notes.push_back(strf("The hashes in {} are not checked: they name particular builds.", path));
  Strings requirements;
  for (const Listed& listed : project.entries) {
    for (const PackageIndex& index : listed.indexes)
      add_once(notes, strf("The {} in {} is left out, as the plan chooses its own indexes.",
                           index.line.text.starts_with('-')
                               ? index.line.text.substr(0, index.line.text.find_first_of(" ="))
                               : "index",
                           index.line.place()));
    const auto is_asked_for = [&](const Listed& other) {
      return !other.is_constraint && other.wanted.name == listed.wanted.name;
    };
    if (!listed.is_constraint || (!package_of(context.catalog, listed.wanted.name).empty() &&
                                  std::ranges::any_of(project.entries, is_asked_for)))
      requirements.push_back(listed.text);
    else
      add_once(notes,
               strf("Add -c {} to the last command to keep its other limits.", listed.line.file));
  }
  return requirements;
}

Result<Strings> requirements_of(const Context& context, const Catalog& catalog, Strings& notes) {
  Strings requirements = context.arguments.operands;
  for (const std::string& word : requirements) GPUWHY_CHECK(check_spelling(context.catalog, word));
  for (const std::string& path : context.arguments.requirement_files) {
    GPUWHY_TRY(listed, requirements_in(context, path, notes));
    append(requirements, listed);
  }
  if (requirements.empty())
    return fail("name the packages to plan for, as in: gpuwhy plan torch torchvision");
  for (const std::string& line : catalog.system == Os::windows ? requirements : Strings()) {
    const Requirement wanted = parse_requirement(line).value_or(Requirement());
    if (profile_named(wanted.name).publishing.gpu_on_windows ||
        !marker_holds(wanted.marker, {.os = Os::windows}))
      continue;
    const std::string why = wanted.name + " has no GPU build for Windows";
    if (package_of(catalog, wanted.name).empty()) return fail("{}; plan it inside WSL2", why);
    notes.push_back(why + ". It has one in WSL2.");
  }
  return requirements;
}

/// An environment's own installer knows its indexes. Otherwise uv is the faster, and can answer for
/// any system.
Resolver resolver_for(const Context& context, const Build* existing, const Platform& platform) {
  const Installer usual =
      existing && context.arguments.apply && existing->python.installer != Installer::uv
          ? Installer::pip
          : Installer::uv;
  return {parse_enum<Installer>(context.arguments.installer).value_or(usual),
          existing && existing->os != Os::windows ? existing->python.executable : "", platform,
          mirror_of(context)};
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
  if (!arguments.mirror.empty() && !arguments.apply && !arguments.resolve)
    return fail("--mirror requires --apply or --resolve");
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
  Strings notes;
  const Catalog& known = context.catalog.for_system(for_windows ? Os::windows : Os::linux);
  GPUWHY_TRY(requirements, requirements_of(context, known, notes));
  const Catalog catalog = with_siblings(known, requirements);
  if (existing && existing->os != catalog.system &&
      (arguments.apply || !arguments.environment.empty()))
    return fail("{} is for another system than the machine; describe one with --gpu",
                existing->target);
  if (arguments.apply && for_windows)
    return fail("--apply does not install for Windows; run the commands that plan prints");
  if (existing && existing->os != catalog.system) existing = nullptr;
  const Platform platform{
      arguments.python.empty() && existing ? existing->python.version.value : arguments.python,
      hosts.size() == 1 && hosts[0].system.cpu.known() ? hosts[0].system.cpu.value : own_cpu(),
      catalog.system};
  GPUWHY_TRY(wishes, read_wishes(catalog, requirements, existing, platform));
  for (const Request& request : wishes.requests)
    GPUWHY_CHECK(check_known(catalog, request, own_cpu()));
  if (arguments.apply && existing) GPUWHY_CHECK(check_may_change(context, *existing));
  const bool grouped = roll.is_fleet || std::ranges::any_of(groups, [](const LikeNodes& group) {
                         return group.nodes.size() > 1;
                       });
  if (arguments.apply && (hosts.size() > 1 || grouped))
    return fail("--apply installs one plan, so it takes one machine");

  const bool for_uv = arguments.format == "pyproject";
  const PlanOptions options{for_uv ? nullptr : existing, platform.python, own_cpu(),
                            parse_enum<Installer>(arguments.installer)};
  if (arguments.resolve && kOnWindows)
    return not_on_windows("--resolve", "lock the project with uv, and check the lock file");
  const bool resolves = arguments.resolve || arguments.apply;
  GPUWHY_TRY(report, resolves ? resolved_plans(catalog, requirements, hosts, options,
                                               resolver_for(context, existing, platform))
                              : make_plans(catalog, wishes, hosts, options));
  if (!resolves && !wishes.others.empty())
    for (Finding& finding : report.findings)
      if (is_error(finding))
        finding.remedy.text += " --resolve looks for older releases of the other packages.";
  if (const std::string age = context.catalog_age(); !age.empty()) notes.push_back(age);
  for (Plan& plan : report.plans) {
    Fix shell{"", shell_commands(plan)};
    if (for_windows) name_the_shell(shell);
    append(plan.notes, notes);
    if (!shell.text.empty()) plan.notes.push_back(shell.text);
  }
  if (grouped) name_nodes(report, groups, context.json());
  append(report.findings, unchecked_findings(roll.unchecked));
  if (for_uv) tell_unchecked(roll.unchecked);
  if (for_uv && report.plans.size() > 1)
    tell(strf("gpuwhy: these are {} fragments, each for a pyproject.toml of its own",
              report.plans.size()));
  for (Finding& finding : report.findings) finding.fix = write_down(finding.remedy);
  const bool failed = has_error(report.findings);
  if (failed && arguments.apply) tell("gpuwhy: there is no plan, so nothing was changed");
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
