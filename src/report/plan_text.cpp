#include "base/escape.h"
#include "base/format.h"
#include "base/path.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

std::string toml_string(std::string_view text) {
  return "\"" + replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"") + "\"";
}

std::string index_name(const std::string& url) {
  for (const Profile& profile : all_profiles())
    if (const std::string& site = profile.publishing.index_name;
        !site.empty() && contains(url, site))
      return site + "-" + join(words(base_name(trim(url, "/")), "."), "-");
  return join(words(after(url, "://"), "/.:"), "-");
}

}  // namespace

void show_plans(Page& page, const PlanReport& report) {
  for (const Plan& plan : report.plans) {
    page.gap()
        .line(strf("For {}{}:", prose_list(plan.hosts, 6),
                   plan.python_version.empty() ? "" : ", Python " + plan.python_version),
              Tone::strong)
        .line();
    std::vector<Strings> rows;
    for (const PlannedPackage& package : plan.packages)
      rows.push_back({package.name, package.version,
                      package.backend ? package.variant : "(not in the catalog; passed through)"});
    page.table(rows, 2).line();
    for (const Strings& command : commands_for(plan.changes))
      page.line("  " + shell_line(command), Tone::strong);
    for (const auto& [name, value] : plan.env)
      page.line("  " + export_line(name, value), Tone::strong);
    if (!plan.notes.empty()) page.line();
    for (const std::string& note : plan.notes) page.field("note", note);
  }
  for (const Finding& finding : report.findings) page.finding(finding);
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
      if (!step.index.empty())
        sources +=
            strf("{} = {{ index = {} }}\n", parse_requirement(line).value_or(Requirement()).name,
                 toml_string(index_name(step.index)));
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
