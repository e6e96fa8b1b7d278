#include "base/escape.h"
#include "base/format.h"
#include "base/path.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

std::string toml_string(std::string_view text) {
  return "\"" + replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"") + "\"";
}

/// "torch 2.10.0+cu128 will use the GPU, and faster-whisper will run on the CPU only".
std::string outcome_of(const Plan& plan) {
  Strings on_gpu;
  Strings on_cpu;
  for (const PlannedPackage& package : plan.packages) {
    if (!package.backend) continue;
    std::string label = strf("{} {}+{}", package.name, package.version, package.variant);
    if (profile_named(package.name).tie == Tie::released_with) label = package.name;
    for (const PlannedPackage& other : plan.packages)
      if (!other.backend && other.works_through == package.name) label = other.name;
    (package.backend == Backend::cpu ? on_cpu : on_gpu).push_back(label);
  }
  Strings parts;
  if (!on_gpu.empty()) parts.push_back(prose_list(on_gpu) + " will use the GPU");
  if (!on_cpu.empty()) parts.push_back(prose_list(on_cpu) + " will run on the CPU only");
  return parts.empty() ? "gpuwhy does not know whether these use a GPU" : join(parts, "; ");
}

void show_plan(Page& page, const Plan& plan, const Findings& warnings) {
  page.gap().line(
      strf("For {}{}: {}", prose_list(plan.hosts, 6),
           plan.python_version.empty() ? "" : ", Python " + plan.python_version, outcome_of(plan)),
      Tone::strong);
  std::vector<Strings> rows;
  Strings unknown;
  for (const PlannedPackage& package : plan.packages) {
    rows.push_back({package.name, package.version, package.variant});
    if (!package.backend && package.works_through.empty()) unknown.push_back(package.name);
  }
  if (page.verbose()) page.gap().table(rows, 2).line();
  for (const Finding& finding : warnings) {
    show_message(page, finding);
    page.paragraph("  ", finding.fix.text);
  }
  Strings notes = plan.notes;
  if (!unknown.empty() && !plan.is_resolved)
    notes.push_back(
        strf("Not checked, and installed as given: {}. --resolve checks what that brings.",
             prose_list(unknown, 8)));
  if (page.verbose()) append(notes, plan.background);
  for (const std::string& note : notes) page.paragraph("", note);
  page.gap();
  for (const Strings& commands : {shell_commands(plan), plan.exports})
    for (const std::string& command : commands) page.put("    ").line(command, Tone::strong);
}

}  // namespace

void show_plans(Page& page, const PlanReport& report, bool applying) {
  Findings warnings;
  Findings errors;
  for (const Finding& finding : report.findings)
    (is_error(finding) ? errors : warnings).push_back(finding);
  if (!errors.empty())
    show_verdict(page, Verdict::fails,
                 report.plans.empty() ? "there is nothing to install that would run"
                                      : "some of the machines have no plan");
  for (const Plan& plan : report.plans)
    show_plan(page, plan, page.verbose() ? Findings() : std::exchange(warnings, {}));
  append(errors, warnings);
  show_findings(page, errors);
  if (applying || has_error(errors)) return;
  const bool for_intel = std::ranges::any_of(report.plans, [](const Plan& plan) {
    return std::ranges::any_of(plan.packages, [](const PlannedPackage& package) {
      return vendor_of(package.backend.value_or(Backend::cpu)) == Vendor::intel;
    });
  });
  page.line(strf("Then {}.{}",
                 for_intel ? "'gpuwhy check' looks for Intel's compute runtime, which it needs too"
                           : "'gpuwhy verify' tries it on the GPU",
                 page.verbose() ? "" : " -v says why these builds."),
            Tone::faint);
}

std::string pyproject_fragment(const Plan& plan) {
  std::string text = strf("# For {}\n", printable(prose_list(plan.hosts, 6)));
  for (const auto& [name, value] : plan.env)
    text += strf("# Run with {}={}\n", printable(name), printable(value));
  Strings requirements;
  std::string sources;
  std::string indexes;
  for (const InstallStep& step : plan.changes.steps) {
    if (!step.remove_first.empty()) continue;
    for (const std::string& line : step.requirements) {
      add_once(requirements, "    " + toml_string(line) + ",\n");
      const std::string name = parse_requirement(line).value_or(Requirement()).name;
      if (!step.index.empty() && !contains("\n" + sources, "\n" + name + " = "))
        sources += strf("{} = {{ index = {} }}\n", name, toml_string(index_name(step.index)));
    }
    // ROCm builds depend on packages that only their own index has, or that are placeholders on
    // PyPI.
    if (!step.index.empty())
      indexes +=
          strf("\n[[tool.uv.index]]\nname = {}\nurl = {}\n{}", toml_string(index_name(step.index)),
               toml_string(step.index), contains(step.index, "rocm") ? "" : "explicit = true\n");
  }
  text += strf("[project]\ndependencies = [\n{}]\n", join(requirements, ""));
  return sources.empty() ? text : text + "\n[tool.uv.sources]\n" + sources + indexes;
}

}  // namespace gpuwhy
