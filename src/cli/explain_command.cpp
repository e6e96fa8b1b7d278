#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "cli/share.h"
#include "gather/paste/paste.h"
#include "judge/configure/configure.h"
#include "judge/engine.h"
#include "judge/explain/explain.h"
#include "judge/plan/plan.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

std::vector<Manual> all_manuals() {
  std::vector<Manual> manuals;
  for (const Rule& rule : all_rules()) manuals.push_back(rule.manual);
  append(manuals, plan_manuals());
  append(manuals, configure_manuals());

  std::ranges::sort(manuals, {}, [](const Manual& manual) { return to_string(manual.code); });
  return manuals;
}

/// This is docs/findings.md.
std::string as_markdown(const std::vector<Manual>& manuals) {
  std::string text =
      "# Findings\n\nEach code is stable: scripts and `--ignore` can rely on it. `gpuwhy explain "
      "CODE` prints the same text, and\n"
      "`gpuwhy explain --format markdown` writes this page from the rules' source.\n";
  for (const Manual& manual : manuals)
    text += strf("\n## {}\n\nUsually {} {}. {}\n\nFix: {}\n", to_string(manual.code),
                 manual.severity == Severity::error ? "an" : "a", to_string(manual.severity),
                 manual.meaning, manual.fix);
  return text;
}

Reply show_manuals(const Context& context, const Strings& wanted) {
  std::vector<Manual> manuals = all_manuals();
  if (!wanted.empty())
    std::erase_if(manuals,
                  [&](const Manual& manual) { return !has(wanted, to_string(manual.code)); });
  if (context.arguments.format == "markdown") return {as_markdown(manuals)};
  if (context.json()) {
    CheckReport report;
    for (const Manual& manual : manuals)
      report.findings.push_back({.code = manual.code,
                                 .severity = manual.severity,
                                 .message = std::string(manual.meaning),
                                 .fix = {std::string(manual.fix)}});
    return {write_explanation(report, {}, context.stamp())};
  }
  Page page = context.page();
  for (const Manual& manual : manuals) {
    if (wanted.empty())
      page.line(strf("{:<28}{}", to_string(manual.code), to_string(manual.severity)));
    else
      page.gap()
          .put(to_string(manual.code), Tone::strong)
          .line(strf(" ({})", to_string(manual.severity)))
          .field("meaning", manual.meaning)
          .field("fix", manual.fix);
  }
  return {page.take()};
}

/// Several words that name no file, and do not end as a log's name does.
bool is_message(const Context& context, const std::string& word) {
  return contains(word, " ") &&
         !context.tree.exists(path_join(context.working_folder, typed_path(word))) &&
         !one_of(word.substr(word.rfind('.') + 1),
                 {"txt", "log", "out", "err", "md", "json", "ipynb"});
}

Result<Explanation> explain_here(const Context& context, const Paste& paste) {
  const std::string& named = context.arguments.environment;
  GPUWHY_TRY(hosts, context.machines(AskTool::for_verdict));
  // A bare word would be taken for a package.
  const auto targets = read_targets(
      context.survey(Detail::for_verdict),
      named.empty() ? Strings() : Strings{contains(named, "/") ? named : "./" + named});
  if (!targets && !named.empty()) return Failure(targets.error());
  // A program needs no Python to fail.
  const Here here{targets ? targets->builds[0] : paste.build, hosts[0]};
  Explanation explanation = explain(context.catalog, paste, &here);
  explanation.report.assumptions.push_back(targets ? "the text is from this machine and from " +
                                                         describe(here.build)
                                                   : "the text is from this machine");
  return explanation;
}

Result<Reply> explain_paste(const Context& context, const Paste& paste) {
  GPUWHY_TRY(explanation, context.arguments.here ? explain_here(context, paste)
                                                 : explain(context.catalog, paste, nullptr));
  const CheckReport& report = explanation.report;
  Exit status = explanation.answered ? Exit::ok : Exit::unknown;
  if (report.verdict == Verdict::fails) status = Exit::fails;
  if (context.json()) {
    Strings topics;
    for (const auto& [topic, source] : paste.topics) topics.push_back(topic);
    return Reply{write_explanation(report, topics, context.stamp()), status};
  }
  if (context.arguments.format == "markdown")
    return Reply{write_sheet(context, sheet::of_explanation(explanation.summary, report),
                             {paste.build}, {}, {}, paste.prompts),
                 status};
  Page page = context.page();
  show_explanation(page, explanation.summary, report);
  return Reply{page.take(), status};
}

}  // namespace

Result<void> check_finding_code(std::string_view code) {
  Strings codes;
  for (const Manual& manual : all_manuals()) codes.emplace_back(to_string(manual.code));
  if (has(codes, code)) return {};
  const Strings near = nearest(code, codes);
  return fail("no finding has the code '{}'; {}", code,
              near.empty() ? "'gpuwhy explain' lists them" : "the nearest: " + join(near, ", "));
}

Result<Reply> explain_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  if (arguments.operands.size() == 1 && is_message(context, arguments.operands[0])) {
    GPUWHY_TRY(paste, read_paste(context.catalog, arguments.operands[0]));
    return explain_paste(context, paste);
  }
  Strings codes;
  Strings paths;
  for (const std::string& operand : arguments.operands) {
    const std::string word = typed_path(operand);
    const auto known = check_finding_code(word);
    const bool is_path = word == "-" || word.find_first_of("/.") != std::string::npos ||
                         context.tree.is_file(path_join(context.working_folder, word));
    if (!known && !is_path)
      return fail("there is no such file, and {}{}", known.error().message,
                  arguments.operands.size() > 1 ? ". Put a message in quotes" : "");
    (known ? codes : paths).push_back(word);
  }
  if (!codes.empty() && (!paths.empty() || arguments.here))
    return fail("give either a finding's code or text to explain, not both");
  const bool piped = arguments.operands.empty() && !is_terminal(kStandardInput);
  if (piped || !paths.empty()) {
    GPUWHY_TRY(paste, stream_paste(context.catalog, piped ? Strings{"-"} : paths));
    if (paste) return explain_paste(context, *paste);
    if (!piped) return fail("{}: it is empty", paths[0] == "-" ? "standard input" : paths[0]);
  }
  if (arguments.here) return fail("--here needs text to explain, in a file or on standard input");
  return show_manuals(context, codes);
}

}  // namespace gpuwhy
