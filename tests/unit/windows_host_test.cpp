// From what Windows says of its devices, through a snapshot, to a verdict.
#include "gather/host/windows_host.h"

#include <gtest/gtest.h>

#include "builds.h"
#include "catalog/gpu_names.h"
#include "model/documents.h"

namespace gpuwhy::test {
namespace {

WindowsDevice adapter(const std::string& id, const char* service, const char* version,
                      int problem = 0) {
  return {.ids = {"PCI\\" + id + "&SUBSYS_00000000&REV_A1", "PCI\\" + id + "&CC_030000"},
          .service = service,
          .bus = 1,
          .address = 0,
          .problem = problem,
          .driver_version = version};
}

WindowsDevice rtx_4090(const char* version = "32.0.15.6094", int problem = 0) {
  return adapter("VEN_10DE&DEV_2684", "nvlddmkm", version, problem);
}

WindowsDevice radeon(const char* model, int problem = 0) {
  return adapter(strf("VEN_1002&DEV_{}", model), "amdwddmg", "32.0.21025.10016", problem);
}

constexpr const char* kRx7900 = "744C";
constexpr const char* kRx6700 = "73DF";
constexpr const char* kRaphael = "164E";

Host windows_with(Result<std::vector<WindowsDevice>> devices, StringMap variables = {},
                  Result<Strings> files = Strings{"nvcuda.dll", "amdhip64_7.dll"}) {
  Host host{.name = "pc", .variables = std::move(variables)};
  read_windows_host({"AMD64", "26100", std::move(devices), "C:/Windows/System32", std::move(files)},
                    host);
  Host saved = read_snapshot(write_snapshot(host, {}, Layout::one_line)).value();
  complete_from_catalog(Catalog::built_in(), saved);
  return saved;
}

using Adapters = std::vector<WindowsDevice>;

TEST(WindowsDriver, HasNvidiasNumberInItsLastFiveDigits) {
  const std::pair<const char*, const char*> cases[] = {
      {"32.0.15.6094", "560.94"}, {"27.21.14.5239", "452.39"}, {"32.0.16.1043", "610.43"},
      {"31.0.15.3605", "536.05"}, {"30.0.15.152", "501.52"},   {"32.0.21025.10016", ""},
      {"31.0.101.5186", ""},      {"10.0.19041.868", ""},      {"550.54.14", ""},
      {"32.0.15.", ""},           {"550.54.14.1", ""}};
  for (const auto& [spelt, number] : cases) EXPECT_EQ(nvidia_driver_number(spelt), number) << spelt;
}

TEST(WindowsHost, HoldsTheGpusAndNothingElseOnTheBus) {
  WindowsDevice card = rtx_4090();
  card.bus = 0x12b;
  card.address = 0x30001;
  card.memory_bytes = uint64_t{24} << 30;
  WindowsDevice amd = radeon(kRx7900);
  amd.adrenalin = "26.2.2";
  const WindowsDevice audio{.ids = {R"(PCI\VEN_10DE&DEV_22BA&CC_0403)"}};
  const Host host =
      windows_with(Adapters{card, audio, adapter("VEN_15AD&DEV_0405", "vm3dmp", "9.17"), amd}, {},
                   Strings{"NVCUDA.DLL", "amdhip64_7.dll", "AmdHip64_6.dll", "amdhip64_7.dll.bak"});
  ASSERT_EQ(host.gpus.size(), 2U);
  EXPECT_TRUE(is_windows(host) && host.system.cpu.is("x86_64") && host.gpus_listed.known());
  EXPECT_EQ(describe(host.gpus[0]), "NVIDIA GeForce RTX 4090 (sm_89)");
  EXPECT_EQ(host.gpus[0].pci, "0001:2b:03.1");
  EXPECT_EQ(host.gpus[0].memory_bytes.value, card.memory_bytes);
  EXPECT_EQ(host.nvidia.module.version.value, "560.94");
  EXPECT_EQ(host.nvidia.libcuda.value.path, "C:/Windows/System32/NVCUDA.DLL");
  EXPECT_EQ(host.amd.module.version.value + " " + host.amd.adrenalin.value,
            "32.0.21025.10016 26.2.2");
  EXPECT_EQ(host.amd.hip_runtimes, (Strings{"amdhip64_6.dll", "amdhip64_7.dll"}));
}

TEST(WindowsHost, TakesNothingFromTheBasicDriver) {
  WindowsDevice card = adapter("VEN_10DE&DEV_2684", "BasicDisplay", "10.0.15.1000");
  card.name = "Microsoft Basic Display Adapter";
  const Host host = windows_with(Adapters{card});
  EXPECT_EQ(describe(host.gpus.at(0)), "NVIDIA GeForce RTX 4090 (sm_89)");
  EXPECT_TRUE(host.gpus[0].kernel_driver.absent() && host.nvidia.module.version.unknown());
}

Build windows_torch(const char* code) {
  Build build = torch_with({code});
  build.os = Os::windows;
  return build;
}

TEST(WindowsHost, FindsIntelsLoaders) {
  const Host host = windows_with(Adapters{adapter("VEN_8086&DEV_56A0", "igfxn", "32.0.101.6790")},
                                 {}, Strings{"OpenCL.dll"});
  EXPECT_TRUE(is_card(host.gpus.at(0)));
  EXPECT_EQ(host.intel.opencl.value_or(ComputeRuntime()).loader, "C:/Windows/System32/OpenCL.dll");
  EXPECT_EQ(host.intel.level_zero.value_or(ComputeRuntime{"not read"}).loader, "");
}

TEST(WindowsRules, JudgeTheNvidiaDriver) {
  WindowsDevice silent = rtx_4090();
  silent.problem.reset();
  const WindowsDevice bridge{.ids = {R"(PCI\VEN_8086&DEV_7A04&CC_0601)"}};
  const char* stopped = "fails error:driver-not-loaded";
  const char* open = "unknown note:not-checked";
  const struct {
    const char* why;
    Host host;
    const char* expected;
  } cases[] = {
      {"healthy", windows_with(Adapters{rtx_4090()}), "runs"},
      {"the first for CUDA 12", windows_with(Adapters{rtx_4090("31.0.15.2833")}), "runs"},
      {"enough only on Linux", windows_with(Adapters{rtx_4090("31.0.15.2698")}),
       "fails error:driver-too-old"},
      {"disabled", windows_with(Adapters{rtx_4090("32.0.15.6094", 22)}), stopped},
      {"stopped", windows_with(Adapters{rtx_4090("32.0.15.6094", 43)}), stopped},
      {"a code of no words of its own", windows_with(Adapters{rtx_4090("32.0.15.6094", 31)}),
       stopped},
      {"no driver", windows_with(Adapters{adapter("VEN_10DE&DEV_2684", "", "", 28)}, {}, Strings()),
       stopped},
      {"the basic driver",
       windows_with(Adapters{adapter("VEN_10DE&DEV_2684", "BasicDisplay", "10.0.26100.1")}, {},
                    Strings()),
       stopped},
      {"a spare that has stopped, with an old driver",
       windows_with(Adapters{rtx_4090("30.0.14.7141", 43), rtx_4090()}), "runs"},
      {"stopped, beside AMD's graphics",
       windows_with(Adapters{radeon(kRaphael), rtx_4090("32.0.15.6094", 43)}), stopped},
      {"no nvcuda.dll", windows_with(Adapters{rtx_4090()}, {}, Strings()),
       "fails error:driver-library-missing"},
      {"System32 cannot be read", windows_with(Adapters{rtx_4090()}, {}, fail("no")), open},
      {"no status", windows_with(Adapters{silent}), open},
      {"a version of another form", windows_with(Adapters{rtx_4090("1.2")}), open},
      {"no GPU", windows_with(Adapters{bridge}), "no-gpu"},
      {"no bus", windows_with(Adapters{}), open},
      {"no answer", windows_with(fail("no")), open},
      {"a GPU lent by Hyper-V",
       windows_with(Adapters{bridge, adapter("VEN_1414&DEV_008E", "VirtualRender", "10.0")}), open},
      {"masked", windows_with(Adapters{rtx_4090()}, {{"CUDA_VISIBLE_DEVICES", "-1"}}),
       "fails error:visible-devices"},
      {"an empty variable is none",
       windows_with(Adapters{rtx_4090()}, {{"CUDA_VISIBLE_DEVICES", ""}}), "runs"}};
  for (const auto& c : cases)
    EXPECT_EQ(outcome(windows_torch("sm_86"), c.host), c.expected) << c.why;
}

TEST(WindowsRules, KnowWhatHipDoesThere) {
  const Adapters card{radeon(kRx7900)};
  const Adapters both{radeon(kRx7900), radeon(kRaphael)};
  const struct {
    const char* why;
    const char* code;
    Host host;
    const char* expected;
  } cases[] = {
      {"healthy", "gfx1100", windows_with(card), "runs"},
      {"stopped", "gfx1100", windows_with(Adapters{radeon(kRx7900, 43)}),
       "fails error:driver-not-loaded"},
      {"HIP's mask", "gfx1100", windows_with(card, {{"HIP_VISIBLE_DEVICES", "1"}}),
       "fails error:visible-devices"},
      {"ROCr's mask", "gfx1100", windows_with(card, {{"ROCR_VISIBLE_DEVICES", "1"}}), "runs"},
      {"a wrong override", "gfx1100", windows_with(card, {{"HSA_OVERRIDE_GFX_VERSION", "10.3.0"}}),
       "runs"},
      {"no sibling will do", "gfx1030",
       windows_with(Adapters{radeon(kRx6700)}, {{"HSA_OVERRIDE_GFX_VERSION", "10.3.0"}}),
       "fails error:arch-not-in-build"},
      {"either may be first", "gfx1100", windows_with(both), "unknown warning:igpu-selected"},
      {"a number does not say which", "gfx1100", windows_with(both, {{"HIP_VISIBLE_DEVICES", "1"}}),
       "unknown warning:igpu-selected"},
      {"code for both", "gfx1100 gfx1036", windows_with(both), "runs"},
      {"the integrated one is disabled", "gfx1100",
       windows_with(Adapters{radeon(kRaphael, 22), radeon(kRx7900)}), "runs"},
      {"two unlike cards", "gfx1100", windows_with(Adapters{radeon(kRx6700), radeon(kRx7900)}),
       "unknown warning:arch-not-in-build warning:default-gpu-unknown"}};
  for (const auto& c : cases) {
    const Build build = windows_torch(c.code);
    EXPECT_EQ(outcome(build, c.host), c.expected) << c.why;
    for (const Finding& finding : report_on(build, c.host).findings)
      for (const char* word : {"HSA_", "ROCR_", "CUDA_DEVICE_ORDER", "sudo", "does not arise"})
        EXPECT_FALSE(contains(finding.fix.text + join(finding.fix.commands, " "), word)) << c.why;
  }
}

}  // namespace
}  // namespace gpuwhy::test
