#include "run/verify.h"

#include "base/process.h"
#include "base/system.h"

namespace gpuwhy {
namespace {

struct Suite {
  const char* package;
  const char* script;
};

constexpr Suite kSuites[] = {{"torch", "torch_work.py"}, {"onnxruntime", "onnxruntime_work.py"},
                             {"jax", "jax_work.py"},     {"tensorflow", "tensorflow_work.py"},
                             {"cupy", "cupy_work.py"},   {"ctranslate2", "whisper_work.py"}};

/// Distributions whose import alone is tested, with their modules.
constexpr std::pair<const char*, const char*> kImports[] = {{"opencv-*", "cv2"},
                                                            {"transformers", "transformers"},
                                                            {"accelerate", "accelerate"},
                                                            {"numpy", "numpy"},
                                                            {"scipy", "scipy"}};

/// The scripts travel as arguments, so nothing is left behind however this ends. The working folder
/// comes off the search path, where a torch/ of the user's would hide the real one.
constexpr const char* kBootstrap =
    "import sys, types\n"
    "sys.path[:] = [p for p in sys.path if p]\n"
    "harness = sys.modules['harness'] = types.ModuleType('harness')\n"
    "exec(compile(sys.argv.pop(1), 'harness.py', 'exec'), vars(harness))\n"
    "exec(compile(sys.argv.pop(1), 'gpuwhy-verify', 'exec'), {'__name__': '__main__'})\n";

using Records = std::vector<Strings>;

/// The harness's lines, among whatever the framework printed.
Records records_in(std::string_view output) {
  Records records;
  for (const std::string_view line : split(output, '\n')) {
    const auto cells = split(after(line, "@gpuwhy\t"), '\t');
    if (cells.size() >= 2) records.emplace_back(cells.begin(), cells.end()).resize(5);
  }
  return records;
}

class Runner {
 public:
  Runner(const Build& build, const VerifyOptions& options) : build_(build), options_(options) {}

  /// Runs one test into `result`, and gives the records that it printed.
  Result<Records> run(const std::string& script, TestResult& result) const {
    if (options_.progress)
      options_.progress(strf("{}: {} on {}", result.package, result.name, result.device));
    const EmbeddedFiles scripts = embedded_scripts();
    const Command command{
        .arguments = {build_.python.executable, "-B", "-c", kBootstrap,
                      std::string(scripts.at("harness.py")), std::string(scripts.at(script)),
                      script == "import_work.py" ? "import" : result.name, result.device,
                      script == "import_work.py" ? result.package : options_.model},
        .time_limit = options_.time_limit};
    const auto outcome = run_command(command);
    if (!outcome)
      return fail("cannot run {}: {}", build_.python.executable, outcome.error().message);
    Records records = records_in(outcome->out);
    const auto verdict =
        std::ranges::find_if(records, [](const Strings& record) { return record[0] == "result"; });

    result.status = TestStatus::failed;
    if (outcome->timed_out) {
      result.fault = Fault::hang;
      result.detail = strf("no result within {} s", options_.time_limit.count());
    } else if (!outcome->succeeded() || verdict == records.end()) {
      result.fault = Fault::crash;
      const std::string how =
          outcome->signal
              ? strf("killed by signal {} ({})", outcome->signal, signal_name(outcome->signal))
              : strf("exited with status {} and no result", outcome->status);
      result.detail = last_line(outcome->err).empty() ? how : how + ": " + last_line(outcome->err);
    } else {
      const Strings& record = *verdict;
      result.status = parse_enum<TestStatus>(record[1]).value_or(TestStatus::failed);
      result.fault = parse_enum<Fault>(record[2]).value_or(Fault::none);
      if (const auto microseconds = parse_number(record[3]))
        result.seconds = static_cast<double>(*microseconds) / 1e6;
      result.detail = record[4];
    }
    if (result.status == TestStatus::failed && options_.on_failure)
      options_.on_failure(strf("{}\n{}\n", outcome->err, result.detail));
    return records;
  }

  Result<void> run_suite(const Suite& suite, VerifyReport& report) const {
    const std::string package =
        std::string(suite.package) == "ctranslate2" && build_.package("faster-whisper")
            ? "faster-whisper"
            : suite.package;
    TestResult probe{"devices", package, options_.on_gpu ? "gpu" : "cpu"};
    if (options_.on_gpu && has(options_.cpu_only, suite.package)) {
      probe.detail = "a CPU-only build, beside others that use the GPU";
      report.tests.push_back(probe);
      return {};
    }
    GPUWHY_TRY(records, run(suite.script, probe));
    if (probe.status != TestStatus::passed) {
      report.tests.push_back(probe);
      return {};
    }
    for (const Strings& device : records) {
      if (device[0] != "device") continue;
      report.devices.push_back({package, device[1], device[2], parse_number(device[3]), device[4]});
      for (const Strings& test : records) {
        if (test[0] != "test") continue;
        GPUWHY_CHECK(
            run(suite.script, report.tests.emplace_back(TestResult{test[1], package, device[1]})));
      }
    }
    return {};
  }

 private:
  const Build& build_;
  const VerifyOptions& options_;
};

}  // namespace

Result<VerifyReport> verify(const Build& build, const VerifyOptions& options) {
  VerifyReport report{build.target};
  const Runner runner(build, options);
  for (const Suite& suite : kSuites)
    if (build.package(suite.package)) GPUWHY_CHECK(runner.run_suite(suite, report));
  // An import is no proof that a GPU works, so imports alone must not make a run pass.
  if (!options.named.empty() ||
      (options.on_gpu && report.count(TestStatus::skipped) == report.tests.size()))
    return report;
  for (const auto& [pattern, module] : kImports) {
    const auto installed = [wanted = pattern](const Distribution& distribution) {
      return matches(wanted, distribution.name);
    };
    if (std::ranges::any_of(build.distributions, installed))
      GPUWHY_CHECK(runner.run("import_work.py",
                              report.tests.emplace_back(TestResult{"import", module, "cpu"})));
  }
  return report;
}

}  // namespace gpuwhy
