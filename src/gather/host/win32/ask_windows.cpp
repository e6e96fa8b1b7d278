// SetupAPI and the registry. Neither loads a vendor's code, nor wakes a GPU that sleeps.
#include <array>

#include "base/file_system.h"
#include "base/path.h"
#include "base/windows/win32.h"
#include "gather/host/windows_host.h"

// They need windows.h first.
#include <cfgmgr32.h>
#include <setupapi.h>

namespace gpuwhy {
namespace {

using Buffer = std::array<wchar_t, 4096>;

std::string registry_text(HKEY key, const wchar_t* below, const wchar_t* name) {
  Buffer text{};
  DWORD size = sizeof(text);
  const bool found = ::RegGetValueW(key, below, name, RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, nullptr,
                                    text.data(), &size) == ERROR_SUCCESS;
  return found ? narrow(text.data()) : "";
}

/// Drivers write it as a number or as bytes.
std::optional<uint64_t> registry_number(HKEY key, const wchar_t* name) {
  uint64_t number = 0;
  DWORD size = sizeof(number);
  const bool found = ::RegGetValueW(key, nullptr, name, RRF_RT_REG_QWORD | RRF_RT_REG_BINARY,
                                    nullptr, &number, &size) == ERROR_SUCCESS;
  return found ? std::optional(number) : std::nullopt;
}

struct DeviceEntry {
  HDEVINFO list;
  SP_DEVINFO_DATA data{.cbSize = sizeof(SP_DEVINFO_DATA)};

  template <class Value>
  std::optional<Value> property(DWORD which) {
    Value value{};
    const bool found = ::SetupDiGetDeviceRegistryPropertyW(
        list, &data, which, nullptr, reinterpret_cast<BYTE*>(&value), sizeof(value), nullptr);
    return found ? std::optional(value) : std::nullopt;
  }

  Strings texts(DWORD which) {
    const Buffer text = property<Buffer>(which).value_or(Buffer());
    return words(narrow({text.data(), text.size()}), std::string_view("\0", 1));
  }

  std::optional<int> problem() const {
    ULONG status = 0;
    ULONG code = 0;
    if (::CM_Get_DevNode_Status(&status, &code, data.DevInst, 0) != CR_SUCCESS) return std::nullopt;
    if (status & DN_HAS_PROBLEM) return static_cast<int>(code);
    return status & DN_STARTED ? std::optional(0) : std::nullopt;
  }
};

void read_driver_key(DeviceEntry& entry, WindowsDevice& device) {
  const HKEY key =
      ::SetupDiOpenDevRegKey(entry.list, &entry.data, DICS_FLAG_GLOBAL, 0, DIREG_DRV, KEY_READ);
  if (key == INVALID_HANDLE_VALUE) return;
  device.driver_version = registry_text(key, nullptr, L"DriverVersion");
  device.adrenalin = registry_text(key, nullptr, L"RadeonSoftwareVersion");
  device.memory_bytes = registry_number(key, L"HardwareInformation.qwMemorySize");
  device.offers_vulkan = !registry_text(key, nullptr, L"VulkanDriverName").empty();
  ::RegCloseKey(key);
}

WindowsDevice read_entry(DeviceEntry& entry) {
  WindowsDevice device{.ids = entry.texts(SPDRP_HARDWAREID),
                       .name = join(entry.texts(SPDRP_DEVICEDESC), " "),
                       .service = join(entry.texts(SPDRP_SERVICE), " "),
                       .bus = entry.property<uint32_t>(SPDRP_BUSNUMBER),
                       .address = entry.property<uint32_t>(SPDRP_ADDRESS),
                       .problem = entry.problem()};
  append(device.ids, entry.texts(SPDRP_COMPATIBLEIDS));
  read_driver_key(entry, device);
  return device;
}

/// Of every class, as a card with no driver is not among the display adapters.
Result<std::vector<WindowsDevice>> pci_devices() {
  DeviceEntry entry{
      ::SetupDiGetClassDevsW(nullptr, L"PCI", nullptr, DIGCF_ALLCLASSES | DIGCF_PRESENT)};
  if (entry.list == INVALID_HANDLE_VALUE) return fail_win32(::GetLastError());
  std::vector<WindowsDevice> devices;
  for (DWORD index = 0; ::SetupDiEnumDeviceInfo(entry.list, index, &entry.data); ++index)
    devices.push_back(read_entry(entry));
  const DWORD code = ::GetLastError();
  ::SetupDiDestroyDeviceInfoList(entry.list);
  if (code != ERROR_NO_MORE_ITEMS) return fail_win32(code);
  return devices;
}

}  // namespace

WindowsMachine ask_windows() {
  const std::string folder = from_windows(narrow(filled_by(::GetSystemDirectoryW)));
  return {
      .cpu = registry_text(HKEY_LOCAL_MACHINE,
                           LR"(SYSTEM\CurrentControlSet\Control\Session Manager\Environment)",
                           L"PROCESSOR_ARCHITECTURE"),
      .build = registry_text(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)",
                             L"CurrentBuildNumber"),
      .devices = pci_devices(),
      .system_folder = folder,
      .system_files = names_in(folder)};
}

std::string windows_computer_name() {
  Buffer name{};
  DWORD size = name.size();
  return ::GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) ? narrow(name.data())
                                                                           : "";
}

std::string windows_machine_guid() {
  return registry_text(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\Microsoft\Cryptography)", L"MachineGuid");
}

}  // namespace gpuwhy
