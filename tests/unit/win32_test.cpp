// The calls to Windows itself.
#include <gtest/gtest.h>

#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "base/windows/win32.h"
#include "gather/host/windows_host.h"
#include "tree/tree.h"

namespace gpuwhy {
namespace {

using namespace std::string_view_literals;

/// Wine's SetupAPI lists whatever the registry has.
class MadeUpKey {
 public:
  explicit MadeUpKey(const std::wstring& path) : path_(LR"(SYSTEM\CurrentControlSet\)" + path) {}
  ~MadeUpKey() { ::RegDeleteTreeW(HKEY_LOCAL_MACHINE, path_.c_str()); }

  void set(const wchar_t* name, std::wstring_view text, DWORD type = REG_SZ) {
    set_bytes(name, type, text.data(), (text.size() + 1) * sizeof(wchar_t));
  }
  void set_bytes(const wchar_t* name, DWORD type, const void* data, DWORD size) {
    EXPECT_EQ(::RegSetKeyValueW(HKEY_LOCAL_MACHINE, path_.c_str(), name, type, data, size), 0);
  }

 private:
  std::wstring path_;
};

TEST(Win32, ListsADeviceWithItsDriversValues) {
  if (!::GetProcAddress(::GetModuleHandleW(L"ntdll.dll"), "wine_get_version"))
    GTEST_SKIP() << "it writes a made-up device into the registry, so it needs Wine";
  const std::wstring display = L"{4d36e968-e325-11ce-bfc1-08002be10318}";
  MadeUpKey model(LR"(Enum\PCI\VEN_10DE&DEV_2684)");
  MadeUpKey device(LR"(Enum\PCI\VEN_10DE&DEV_2684\1)");
  device.set(L"ClassGUID", display);
  device.set(L"HardwareID", L"PCI\\VEN_10DE&DEV_2684\0PCI\\VEN_10DE&DEV_2684&CC_0300\0"sv,
             REG_MULTI_SZ);
  device.set(L"DeviceDesc", L"NVIDIA GeForce RTX 4090");
  device.set(L"Service", L"nvlddmkm");
  device.set(L"Driver", display + LR"(\0042)");
  MadeUpKey driver(LR"(Control\Class\)" + display + LR"(\0042)");
  driver.set(L"DriverVersion", L"32.0.15.6094");
  driver.set(L"VulkanDriverName", L"C:\\nv-vk64.json\0"sv, REG_MULTI_SZ);
  const uint64_t memory = uint64_t{24} << 30;
  for (const DWORD type : {REG_QWORD, REG_BINARY}) {
    driver.set_bytes(L"HardwareInformation.qwMemorySize", type, &memory, sizeof(memory));
    Host host;
    read_windows_host(ask_windows(), host);
    ASSERT_EQ(host.gpus.size(), 1U);
    const Gpu& gpu = host.gpus[0];
    EXPECT_EQ(gpu.pci_id + " " + gpu.name.value, "10de:2684 NVIDIA GeForce RTX 4090");
    EXPECT_EQ(gpu.memory_bytes.value, memory);
    EXPECT_TRUE(gpu.offers_vulkan.is(true));
    EXPECT_EQ(host.nvidia.module.version.value, "560.94");
    EXPECT_TRUE(gpu.problem.unknown()) << "Wine gives no status, which must not pass for 'started'";
  }
}

TEST(Win32, TellsFilesApartWhateverTheirSpelling) {
  const auto live = open_folder_tree("/");
  const std::string folder = ask_windows().system_folder;
  const auto id_of = [&](const char* name) {
    return live->stat(path_join(folder, name)).value().id;
  };
  EXPECT_EQ(id_of("kernel32.dll"), id_of("../SYSTEM32/Kernel32.DLL"));
  EXPECT_NE(id_of("kernel32.dll"), id_of("ntdll.dll"));
  EXPECT_EQ(live->real_path(folder + "/./drivers/..").value(), folder);
  EXPECT_TRUE(live->list(std::string(root_of(folder))).has_value());
  EXPECT_TRUE(live->list(folder + "/kernel32.dll").error().not_found());
}

TEST(Win32, ATreeIsNotLeftByABackslashNorEnteredByALinuxPath) {
  const std::string folder = ask_windows().system_folder;
  const auto drivers = open_folder_tree(folder + "/drivers");
  EXPECT_TRUE(drivers->is_folder("/etc"));
  EXPECT_FALSE(drivers->exists(R"(/..\kernel32.dll)"));
  EXPECT_FALSE(drivers->exists("/../kernel32.dll"));
  EXPECT_FALSE(open_folder_tree("/")->exists("/"));
  EXPECT_EQ(typed_path(R"(\x)"), path_join(root_of(working_folder()), "x"));
}

TEST(Win32, VariablesHaveUpperCaseNamesAndUtf8Values) {
  ::SetEnvironmentVariableW(L"Gpuwhy_Test", L"\u0416=1");
  EXPECT_EQ(lookup(process_variables(), "GPUWHY_TEST"), "Ж=1");
}

}  // namespace
}  // namespace gpuwhy
