#include <gtest/gtest.h>

#include "builds.h"

namespace gpuwhy::test {
namespace {

TEST(GpuCode, IsJudgedByItsBaseline) {
  const struct {
    const char* why;
    Strings groups;
    const char* gpu;
    const char* expected;
  } cases[] = {
      {"a later minor", {"sm_70 sm_86"}, "4090", "runs"},
      {"too old", {"sm_70 sm_86"}, "1080", "fails error:arch-not-in-build"},
      {"a fast path does not make a GPU work",
       {"sm_70 sm_80", "sm_90a"},
       "H100",
       "fails error:arch-not-in-build"},
      {"nor stop another from working", {"sm_70 sm_80", "sm_90a"}, "A100", "runs"},
      {"on a tie the oldest reach wins", {"sm_70 sm_80", "sm_75 sm_80"}, "V100", "runs"},
      {"a split baseline",
       {"sm_70 sm_80", "sm_70 sm_90"},
       "A100",
       "unknown warning:arch-partly-in-build"},
      {"PTX", {"sm_80 ptx:sm_80"}, "H100", "runs warning:ptx-jit"},
      {"a stub without PTX does not spoil it",
       {"sm_80 ptx:sm_80", "sm_80 stub"},
       "H100",
       "runs warning:ptx-jit"},
      {"only stubs", {"sm_52 stub"}, "H100", "unknown note:not-checked"},
      {"the other vendor", {"sm_80"}, "RX 6800 XT", "fails error:wrong-vendor-build"},
      {"and the reverse", {"gfx1030"}, "A100", "fails error:wrong-vendor-build"},
      {"no backend", {}, "A100", "fails error:cpu-only-build"},
      {"a sibling", {"gfx1030"}, "gfx1031", "fails error:hsa-override-needed"},
      {"no sibling across generations", {"gfx1030"}, "gfx1100", "fails error:arch-not-in-build"},
      {"native code beside the sibling's", {"gfx1030 gfx1031"}, "gfx1031", "runs"},
      {"both ECC modes", {"gfx942:sramecc+ gfx942:sramecc-"}, "MI300X", "runs"}};
  for (const auto& c : cases)
    EXPECT_EQ(outcome(torch_with(c.groups), machine(c.gpu)), c.expected) << c.why;
}

TEST(GpuCode, FollowsTheVariablesThatControlPtx) {
  const Build build = torch_with({"sm_80 ptx:sm_80"});
  EXPECT_EQ(outcome(build, machine("H100", "580", {{"CUDA_DISABLE_PTX_JIT", "1"}})),
            "fails error:arch-not-in-build");
  EXPECT_EQ(outcome(build, machine("A100", "580", {{"CUDA_DISABLE_PTX_JIT", "1"}})), "runs");
  EXPECT_EQ(outcome(torch_with({"sm_80"}), machine("A100", "580", {{"CUDA_FORCE_PTX_JIT", "1"}})),
            "fails error:arch-not-in-build");
}

TEST(Driver, MustBeOfTheBuildsSeriesAndKnowItsPtx) {
  const Build build = torch_with({"sm_80 ptx:sm_80"});
  EXPECT_EQ(outcome(build, machine("A100", "470")), "fails error:driver-too-old");
  EXPECT_EQ(outcome(build, machine("A100", "525.60.12")), "fails error:driver-too-old");
  EXPECT_EQ(outcome(build, machine("A100", "525")), "runs");
  EXPECT_EQ(outcome(build, machine("H100", "565.57")), "fails error:ptx-too-new");
  EXPECT_EQ(outcome(build, machine("H100", "570.26")), "runs warning:ptx-jit");
  EXPECT_EQ(outcome(torch_with({"sm_120"}), machine("5090", "550")), "fails error:driver-too-old");
}

TEST(Driver, ForAToolkitNewerThanTheCatalogIsUnknown) {
  Build build = torch_with({"sm_80"});
  build.packages[0].runtime_version.set("99.0", "a test");
  EXPECT_EQ(outcome(build, machine("A100", "580")), "unknown note:not-checked");
}

TEST(ComputeLibraries, EachNeedsKernelsForTheGpu) {
  Build build = torch_with({"sm_60 sm_80"});
  auto& libraries = build.packages[0].libraries;
  libraries.push_back(library_of({"sm_90"}, "/lib/libcufile.so.0", Role::other));
  libraries.push_back(library_of({"sm_75 sm_80"}, "/lib/libcudnn_ops.so.9", Role::compute));
  EXPECT_EQ(outcome(build, machine("A100")), "runs");
  EXPECT_EQ(outcome(build, machine("1080")), "fails error:arch-not-in-build");
  libraries.push_back(library_of({"sm_60 sm_80"}, "/lib/libcudnn_cnn.so.9", Role::compute));
  EXPECT_EQ(outcome(build, machine("1080")), "fails error:arch-not-in-build");
}

TEST(KernelFiles, OnlyRocblasCannotDoWithout) {
  Build build = torch_with({"gfx906 gfx1030"});
  Library blas{.path = "/lib/librocblas.so.4", .role = Role::compute};
  blas.kernel_files = {{"rocBLAS", "/lib/rocblas/library", {Arch::amd("gfx1030")}},
                       {"hipBLASLt", "/lib/hipblaslt", {Arch::amd("gfx942")}}};
  build.packages[0].libraries.push_back(blas);
  EXPECT_EQ(outcome(build, machine("gfx906")), "fails error:blas-kernels-missing");
  EXPECT_EQ(outcome(build, machine("gfx1030")), "runs");
}

TEST(Features, LinalgKnownBadAndHeaders) {
  Build build = torch_with({"gfx1100"});
  build.packages[0].settings = {{"lapack", "ON"}, {"magma", "ON"}};
  EXPECT_EQ(outcome(build, machine("gfx1100")), "runs");
  build.packages[0].settings["lapack"] = "OFF";
  build.gcc_without_headers.set("14", "a test");
  EXPECT_EQ(outcome(build, machine("gfx1100")),
            "runs warning:linalg-not-in-build warning:jit-headers-missing");

  Build cuda = torch_with({"sm_80"});
  cuda.packages[0].settings["magma"] = "OFF";
  cuda.gcc_without_headers.set("14", "a test");
  EXPECT_EQ(outcome(cuda, machine("A100")), "runs");

  Build flow =
      build_of({package_with("tensorflow-rocm", Backend::rocm, {library_of({"gfx90a gfx1100"})})});
  EXPECT_EQ(outcome(flow, machine("gfx1100")), "runs");
  flow.packages[0].version = "2.14.0.600";
  EXPECT_EQ(outcome(flow, machine("gfx1100")), "fails error:known-bad-release");
  EXPECT_EQ(outcome(flow, machine("gfx90a")), "runs");
}

TEST(Verdicts, ACpuOnlyBystanderCountsOnlyIfNamed) {
  const Build build = build_of({package_with("torch", Backend::cuda, {library_of({"sm_80"})}),
                                package_with("onnxruntime", Backend::cpu, {})});
  EXPECT_EQ(outcome(build, machine("A100")), "runs note:cpu-only-build");
  EXPECT_EQ(outcome(build, machine("A100"), {.all_count = true}), "fails error:cpu-only-build");
}

TEST(Verdicts, OneCauseIsOneFindingOverPackagesAndGpus) {
  Build build = torch_with({"sm_80"});
  build.packages.push_back(package_with("torchvision", Backend::cuda, {library_of({"sm_80"})}));
  build.packages[1].parent = "torch";
  const CheckReport report = report_on(build, machine("H100,H100"));
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.findings[0].results, (std::vector{0, 1, 2, 3}));
  EXPECT_TRUE(report.results[2].counted);
}

TEST(Verdicts, OnlyTheDefaultGpuCounts) {
  const Build build = torch_with({"sm_80"});
  const StringMap by_bus{{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}};
  EXPECT_EQ(outcome(build, machine("A100,1080", nullptr, by_bus)),
            "runs warning:arch-not-in-build");
  EXPECT_EQ(outcome(build, machine("1080,A100", nullptr, by_bus)), "fails error:arch-not-in-build");
  EXPECT_EQ(outcome(build, machine("A100,1080")),
            "unknown warning:arch-not-in-build warning:default-gpu-unknown");
  EXPECT_EQ(outcome(build, machine("A100,4090")), "runs");
}

TEST(Verdicts, IgnoreTakesACodeOrACodeAndPackage) {
  const Build build = torch_with({"sm_80"});
  EXPECT_EQ(outcome(build, machine("1080"), {.ignore = {{Code::arch_not_in_build, "torch"}}}),
            "runs");
  EXPECT_EQ(outcome(build, machine("1080"), {.ignore = {{Code::arch_not_in_build, "jax"}}}),
            "fails error:arch-not-in-build");
}

TEST(Verdicts, DamageLeavesOnlyWhatDependsOnItUnknown) {
  Build build = torch_with({"sm_80"});
  build.packages[0].libraries[0].damage = "corrupt fatbin entry at offset 0x40";
  EXPECT_EQ(outcome(build, machine("1080")), "unknown warning:unreadable-file");
  EXPECT_EQ(outcome(build, machine("A100", "470")),
            "fails error:driver-too-old warning:unreadable-file");
}

}  // namespace
}  // namespace gpuwhy::test
