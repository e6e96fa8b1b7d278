#include "base/format.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

void show_heading(Page& page, const VerifyReport& report, const TestResult& test) {
  page.gap().put(strf("{} on {}", test.package, test.device), Tone::strong);
  Strings parts;
  for (const TestedDevice& device : report.devices) {
    if (device.package != test.package || device.device != test.device) continue;
    parts = {device.name, device.memory_bytes ? byte_size(*device.memory_bytes) : "",
             device.runtime};
    std::erase(parts, "");
  }
  page.line(parts.empty() ? "" : ": " + join(parts, ", "));
}

void show_outcome(Page& page, const VerifyReport& report) {
  const size_t passed = report.count(TestStatus::passed);
  const size_t failed = report.count(TestStatus::failed);
  Strings packages;
  Strings devices;
  for (const TestResult& test : report.tests)
    if (test.status == (failed ? TestStatus::failed : TestStatus::passed))
      add_once(packages, test.package);
  for (const TestedDevice& device : report.devices)
    add_once(devices, device.device == "cpu"
                          ? "the CPU"
                          : "the " + (device.name.empty() ? "GPU" : device.name));
  if (failed)
    show_verdict(
        page, Verdict::fails,
        strf("{} failed {} of {}", prose_list(packages), failed, counted(passed + failed, "test")));
  else if (!passed)
    show_verdict(page, Verdict::fails, "no test could be run");
  else
    show_verdict(page, Verdict::runs,
                 strf("{} passed {} on {}", prose_list(packages), counted(passed, "test"),
                      prose_list(devices, 3)));
}

}  // namespace

void show_verification(Page& page, const VerifyReport& report) {
  show_outcome(page, report);
  const TestStatus of_note = report.count(TestStatus::passed) + report.count(TestStatus::failed) > 0
                                 ? TestStatus::failed
                                 : TestStatus::skipped;
  const TestResult* previous = nullptr;
  for (const TestResult& test : report.tests) {
    if (!page.verbose() && test.status != of_note) continue;
    if (!previous || previous->package != test.package || previous->device != test.device)
      show_heading(page, report, test);
    previous = &test;
    Tone tone = test.status == TestStatus::passed ? Tone::good : Tone::caution;
    if (test.status == TestStatus::failed) tone = Tone::bad;
    const std::string time = test.seconds ? strf("{:.1f} ms", *test.seconds * 1000) : "";
    const std::string fault =
        test.fault == Fault::none || test.fault == Fault::error ? "" : to_string(test.fault) + ": ";
    page.put(strf("  {:<8}", to_string(test.status)), tone)
        .line(trim(strf("{:<16}{:>11}  {}{}", test.name, time, fault, test.detail)));
  }
  const Shown shown = show_findings(page, report.findings);
  (page.verbose() ? page.gap() : page)
      .line(strf("{} passed, {} failed, {} skipped in {}.{}", report.count(TestStatus::passed),
                 report.count(TestStatus::failed), report.count(TestStatus::skipped), report.target,
                 page.verbose() ? "" : " " + more_in_verbose(report.findings, shown, "each test")),
            Tone::faint);
}

}  // namespace gpuwhy
