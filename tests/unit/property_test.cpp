// What must hold of any build on any machine, tried on seeded random ones.
#include <gtest/gtest.h>

#include <random>

#include "builds.h"
#include "model/inspection.h"

namespace gpuwhy::test {
namespace {

constexpr unsigned kSeeds = 400;
constexpr const char* kNvidia = "sm_61 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120";
constexpr const char* kAmd = "gfx906 gfx90a gfx942 gfx1030 gfx1031 gfx1036 gfx1100 gfx1103 gfx1201";

struct Sample {
  Build build;
  Host host;
};

Sample sample(unsigned seed) {
  std::mt19937 random(seed);
  const auto pick = [&](const char* choices) {
    return words(choices).at(random() % words(choices).size());
  };
  const auto some = [&](const char* choices, size_t most, const char* separator) {
    Strings picked;
    for (size_t count = 1 + random() % most; count > 0; --count) picked.push_back(pick(choices));
    return join(picked, separator);
  };
  const bool nvidia = random() % 2 == 0;
  const char* own = nvidia ? kNvidia : kAmd;
  Strings groups{some(own, 9, " ")};
  if (nvidia && random() % 3 == 0) groups[0] += " ptx:" + pick(own);
  if (random() % 3 == 0) groups.push_back(some(own, 5, " "));
  const std::string gpus = some(random() % 8 != 0 ? own : nvidia ? kAmd : kNvidia, 3, ",");
  StringMap variables;
  for (const auto& [name, values] : {std::pair("CUDA_VISIBLE_DEVICES", "0 1 1,0 7 -1"),
                                     {"HIP_VISIBLE_DEVICES", "0 1 1,0 7"},
                                     {"ROCR_VISIBLE_DEVICES", "0 1 1,0 7"},
                                     {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
                                     {"HSA_OVERRIDE_GFX_VERSION", "10.3.0 11.0.0 9.0.10 11"}})
    if (random() % 4 == 0) variables[name] = pick(values);
  return {torch_with(groups),
          machine(gpus.c_str(), pick("470.82 535.54 570.86 580.65").c_str(), variables)};
}

Verdict verdict_on(const Sample& one) { return report_on(one.build, one.host).verdict; }

/// `holds` gives false for a sample that it does not apply to. Enough must be left.
void for_samples(const std::function<bool(Sample)>& holds) {
  unsigned tried = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Sample one = sample(seed);
    SCOPED_TRACE(strf("seed {}: {} on {}", seed, outcome(one.build, one.host), one.host.name));
    tried += holds(one) ? 1 : 0;
  }
  EXPECT_GT(tried, kSeeds / 10);
}

TEST(Property, SavedFilesAreJudgedAsTheOriginals) {
  for_samples([](const Sample& one) {
    const Build build = read_manifest(write_manifest({one.build}, {}, {})).value().at(0);
    const Host host = read_snapshot(write_snapshot(one.host, {}, Layout::one_line)).value();
    EXPECT_EQ(write_report(report_on(build, host), {}),
              write_report(report_on(one.build, one.host), {}));
    return true;
  });
}

TEST(Property, EveryFailureHasAnErrorWithEvidenceAndAFix) {
  for_samples([](const Sample& one) {
    const CheckReport report = report_on(one.build, one.host);
    EXPECT_EQ(has_error(report.findings), report.verdict == Verdict::fails);
    if (report.verdict != Verdict::fails) return false;
    EXPECT_FALSE(report.findings.at(0).evidence.empty());
    EXPECT_NE(report.findings.at(0).fix.text, "");
    return true;
  });
}

TEST(Property, ANewerDriverBreaksNothing) {
  for_samples([](Sample one) {
    if (verdict_on(one) != Verdict::runs) return false;
    assume_driver(one.host, "580.95");
    EXPECT_EQ(verdict_on(one), Verdict::runs);
    return true;
  });
}

TEST(Property, KnowingLessNeverGivesRuns) {
  for_samples([](const Sample& one) {
    if (verdict_on(one) == Verdict::runs) return false;
    Sample less = one;
    for (Gpu& gpu : less.host.gpus) gpu.arch = {};
    EXPECT_NE(verdict_on(less), Verdict::runs);
    less = one;
    less.build.packages[0].libraries[0].damage = "truncated";
    EXPECT_NE(verdict_on(less), Verdict::runs);
    less = one;
    less.build.packages[0].backend = {};
    EXPECT_NE(verdict_on(less), Verdict::runs);
    return true;
  });
}

TEST(Property, FollowingFixesToVariablesNeverGoesInCircles) {
  for_samples([](Sample one) {
    std::vector<StringMap> seen;
    while (!has(seen, one.host.variables)) {
      seen.push_back(one.host.variables);
      const CheckReport report = report_on(one.build, one.host);
      const Remedy remedy = has_error(report.findings) ? report.findings[0].remedy : Remedy();
      if (const auto* set = remedy.as<change::SetVariables>())
        for (const auto& [name, value] : set->values) one.host.variables[name] = value;
      else if (const auto* unset = remedy.as<change::UnsetVariables>())
        for (const std::string& name : unset->names) one.host.variables.erase(name);
      else
        return seen.size() > 1;
    }
    ADD_FAILURE() << "the fixes lead back to " << testing::PrintToString(one.host.variables);
    return true;
  });
}

}  // namespace
}  // namespace gpuwhy::test
