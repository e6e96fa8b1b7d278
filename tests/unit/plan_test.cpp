#include "judge/plan/plan.h"

#include <gtest/gtest.h>

#include <set>

#include "base/version.h"
#include "builds.h"
#include "catalog/releases.h"

namespace gpuwhy::test {
namespace {

PlanReport plan_for(const std::string& packages, const Host& host, const std::string& python) {
  const Catalog& catalog = Catalog::built_in();
  return make_plans(catalog, read_wishes(catalog, words(packages), nullptr, {}).value(), {host},
                    {.python = python, .cpu = "x86_64"});
}

const Release& row_of(const PlannedPackage& package) {
  return *std::ranges::find_if(Catalog::built_in().releases, [&](const Release& row) {
    return distribution_of(row) == package.name && row.version == package.version &&
           row.variant == package.variant && row.cpu == "x86_64";
  });
}

/// Counts the plans that were made, or explained as impossible.
void expect_plan_runs(const std::string& package, Host host, const std::string& python,
                      std::map<bool, int>& planned) {
  const PlanReport report = plan_for(package, host, python);
  SCOPED_TRACE(strf("{} on {} with driver {} and Python {}", package, host.name,
                    host.nvidia.module.version.value, python));
  ++planned[!report.plans.empty()];
  if (!report.findings.empty()) {
    EXPECT_EQ(report.plans.empty(), report.findings[0].severity == Severity::error);
    EXPECT_NE(report.findings[0].remedy.text, "");
    return;
  }
  const Release& release = row_of(report.plans.at(0).packages.at(0));
  EXPECT_GE(Version(python), Version(release.python_min));
  EXPECT_TRUE(release.python_max.empty() || Version(python) <= Version(release.python_max));
  host.variables = report.plans[0].env;
  // Few packages have a build for Intel's GPUs, and the plan says where one has none.
  const bool is_on_cpu = release.backend == Backend::cpu && host.gpus[0].vendor == Vendor::intel;
  EXPECT_EQ(is_on_cpu, contains(join(report.plans[0].notes, " "), "will run on the CPU"));
  const Verdict on_cpu = is_card(host.gpus[0]) ? Verdict::fails : Verdict::no_gpu;
  EXPECT_EQ(report_on(build_of(Catalog::built_in(), release), host).verdict,
            is_on_cpu ? on_cpu : Verdict::runs)
      << release.label();
}

// A GPU enters a plan only through its architecture, so each architecture stands for all its names.
TEST(Plan, EveryPlanPassesCheck) {
  std::set<Arch> archs;
  for (const GpuName& row : Catalog::built_in().gpu_names) archs.insert(row.arch);
  for (const AmdTarget& row : Catalog::built_in().amd_targets) archs.insert(row.arch);
  std::map<bool, int> planned;
  for (const Arch& arch : archs)
    for (const char* driver : arch.vendor == Vendor::nvidia
                                  ? std::vector{"470", "535", "570", "580"}
                                  : std::vector{"580"})
      for (const char* python : {"3.9", "3.12", "3.14"})
        for (const char* package :
             {"torch", "onnxruntime", "jax", "tensorflow", "cupy", "ctranslate2"})
          expect_plan_runs(package, machine(to_string(arch).c_str(), driver), python, planned);
  EXPECT_GT(planned[true], 500);
  EXPECT_GT(planned[false], 100);
}

TEST(Plan, NeverGivesAnRtx5090ABuildWithoutItsCode) {
  for (const char* limit : {"", "<2.9", "<2.7", "==2.5.1"}) {
    const PlanReport report =
        plan_for(std::string("torch") + limit, machine("5090", "580"), "3.12");
    EXPECT_EQ(report.plans.empty(), one_of(limit, {"<2.7", "==2.5.1"})) << limit;
    for (const Plan& plan : report.plans)
      EXPECT_TRUE(has(row_of(plan.packages[0]).archs, Arch::nvidia(120))) << limit;
  }
}

}  // namespace
}  // namespace gpuwhy::test
