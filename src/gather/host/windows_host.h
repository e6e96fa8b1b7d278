// A Windows machine. win32/ asks the system and decides nothing, so that all else runs anywhere.
#pragma once

#include "base/result.h"
#include "model/host.h"

namespace gpuwhy {

/// One PCI device that is present. What Windows did not give is empty.
struct WindowsDevice {
  Strings ids;  ///< hardware and compatible: "PCI\VEN_10DE&DEV_2684&CC_0300"
  std::string name;
  std::string service;              ///< of its driver: "nvlddmkm"
  std::optional<uint32_t> bus;      ///< with the PCI segment above its low byte
  std::optional<uint32_t> address;  ///< the device in the high half, the function in the low
  std::optional<int> problem;       ///< 0 if it has started

  // From its driver's key in the registry.
  std::string driver_version;
  std::string adrenalin;
  std::optional<uint64_t> memory_bytes;
  bool offers_vulkan = false;
};

struct WindowsMachine {
  std::string cpu;    ///< "AMD64", "ARM64"
  std::string build;  ///< of Windows: "26100"
  Result<std::vector<WindowsDevice>> devices;
  std::string system_folder;
  Result<Strings> system_files;
};

/// Fills in the system, the GPUs and their drivers.
void read_windows_host(const WindowsMachine& machine, Host& host);

// These exist only in the Windows build.
WindowsMachine ask_windows();
std::string windows_computer_name();
std::string windows_machine_guid();

}  // namespace gpuwhy
