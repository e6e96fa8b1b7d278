#include "base/escape.h"
#include "base/file.h"
#include "base/system.h"
#include "cli/commands.h"
#include "gather/paste/paste.h"
#include "judge/explain/explain.h"
#include "model/vendors.h"
#include "run/verify.h"

namespace gpuwhy {
namespace {

/// CPU-only packages that `check` does not count. No GPU test could pass on them.
Strings bystanders(const Build& build) {
  const bool any_gpu_build = std::ranges::any_of(build.packages, [](const Package& p) {
    return p.backend.known() && p.backend.value != Backend::cpu;
  });
  Strings names;
  for (const Package& package : build.packages)
    if (package.backend.is(Backend::cpu) && any_gpu_build) names.push_back(package.name);
  return names;
}

/// What the failed tests printed, explained, and then the rest of what the files show.
Findings causes_of(const Catalog& catalog, const std::string& printed, const Here& here,
                   const CheckReport& check) {
  Findings found;
  if (const auto paste = read_paste(catalog, printed))
    found = explain(catalog, *paste, &here).causes();
  for (Finding& finding : found)
    for (Evidence& evidence : finding.evidence)
      if (evidence.source.is(Source::Kind::line)) evidence.source = "a failed test's output";
  std::erase_if(found, [](const Finding& finding) { return finding.code == Code::no_gpu; });
  for (const Finding& finding : check.findings)
    if ((finding.severity <= Severity::warning || here.build.packages.empty()) &&
        std::ranges::count(found, finding.message, &Finding::message) == 0)
      found.push_back(finding);
  // What is established comes before what is only a candidate.
  std::ranges::stable_partition(found, [](const Finding& finding) {
    return finding.severity == Severity::error && finding.certainty == Certainty::established;
  });
  return found;
}

}  // namespace

Result<Reply> verify_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  GPUWHY_TRY(targets, read_targets(context.survey(Detail::for_verdict), arguments.operands));
  if (targets.builds.size() != 1) return fail("verify runs one environment at a time");
  const Build& build = targets.builds[0];
  if (build.os == Os::windows)
    return fail("{} is for Windows, where verify cannot run; run your own workload", build.target);
  if (build.python.executable.empty() || build.machine_id != machine_id(context.tree) ||
      info_of(build.kind).is_one_file)
    return fail("{}: verify needs a Python environment on this machine", build.target);
  GPUWHY_TRY(hosts, context.machines(AskTool::for_verdict));
  const CheckReport check = check_report(context, targets, hosts);

  const auto is_on_intel = [](const CheckResult& result) {
    return result.counted && vendor_of(result.backend.value_or(Backend::cpu)) == Vendor::intel;
  };
  if (arguments.device == "gpu" && std::ranges::any_of(check.results, is_on_intel))
    return fail("verify has no tests for Intel's GPUs; use check, or run your own workload");

  VerifyOptions options{.on_gpu = arguments.device == "gpu",
                        .model = arguments.model,
                        .time_limit = std::chrono::seconds(arguments.timeout),
                        .named = targets.named};
  if (targets.named.empty()) options.cpu_only = bystanders(build);
  const bool show_progress = is_terminal(kStandardError);
  if (show_progress)
    options.progress = [](const std::string& step) {
      (void)write_all(kStandardError, "\r\x1b[K" + printable(step));
    };
  std::string printed;
  options.on_failure = [&](const std::string& text) { printed += text; };
  GPUWHY_TRY(report, verify(build, options));
  if (show_progress) options.progress("");

  const bool failed = report.count(TestStatus::failed) > 0 || report.count(TestStatus::passed) == 0;
  if (failed) report.findings = causes_of(context.catalog, printed, {build, hosts[0]}, check);
  for (Finding& finding : report.findings) finding.results.clear();
  if (failed && options.on_gpu && hosts[0].gpus_listed.known() &&
      std::ranges::none_of(hosts[0].gpus, is_judged))
    report.findings.insert(
        report.findings.begin(),
        {.code = Code::no_gpu,
         .message = "this machine has no NVIDIA or AMD GPU",
         .evidence = {{"none is listed", hosts[0].gpus_listed.source}},
         .fix = {"Run it where the GPU is, or test the software on the CPU.",
                 {shell_line({"gpuwhy", "verify", "--device", "cpu", build.target})}}});
  const Exit status = failed ? Exit::fails : Exit::ok;
  if (context.json()) return Reply{write_report(report, context.stamp()), status};
  Page page = context.page();
  show_verification(page, report);
  return Reply{page.take(), status};
}

}  // namespace gpuwhy
