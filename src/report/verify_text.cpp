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

}  // namespace

void show_verification(Page& page, const VerifyReport& report) {
  const TestResult* previous = nullptr;
  for (const TestResult& test : report.tests) {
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
  for (const Finding& finding : report.findings) page.finding(finding);
  page.gap().line(strf("{} passed, {} failed, {} skipped in {}", report.count(TestStatus::passed),
                       report.count(TestStatus::failed), report.count(TestStatus::skipped),
                       report.target));
}

}  // namespace gpuwhy
