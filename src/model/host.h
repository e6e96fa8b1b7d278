// A machine, as far as it bears on using a GPU. It holds true architectures and raw variables;
// visible_devices() works out what a process would see.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/arch.h"
#include "model/fact.h"
#include "model/intel.h"
#include "model/toolkit.h"
#include "model/vulkan.h"

namespace gpuwhy {

/// What a runtime enumerates: a KFD node (a whole AMD GPU or one partition), or a MIG instance.
struct Device {
  int index = 0;  ///< the KFD node, or the MIG device
  std::optional<int> render_minor;
  std::optional<int> compute_units;
  std::optional<uint64_t> memory_bytes;
  std::string uuid;
};

/// One physical GPU.
struct Gpu {
  Vendor vendor = Vendor::other;
  Fact<std::string> name;
  Fact<Arch> arch;
  std::string pci;          ///< "0000:03:00.0"; empty if it is not on a visible bus
  std::string pci_id;       ///< "1002:73bf"
  std::string graphics_ip;  ///< AMD's version of the graphics block, which is not the gfx number
  Fact<std::string> kernel_driver;  ///< absent if none is bound
  Fact<uint64_t> memory_bytes;
  Fact<uint64_t> shared_memory_bytes;  ///< system memory that it may map (GTT)
  uint64_t largest_memory_bytes =
      0;  ///< where only its name is known, and that is sold in several sizes
  std::optional<uint64_t> free_bytes;  ///< of its memory just now, which is not saved
  Fact<bool> integrated;
  Fact<bool> pcie_atomics;
  Fact<uint64_t> bar_bytes;  ///< Intel: how much of its memory the CPU can address at once
  Fact<bool> sram_ecc;       ///< AMD: code can be built for either mode
  std::string uuid;
  std::optional<int> minor;         ///< N of /dev/nvidiaN
  std::optional<int> render_minor;  ///< where no device of its own gives one
  bool excluded = false;            ///< the NVIDIA module was told to leave it alone
  std::vector<Device> devices;

  // On Windows only, where `kernel_driver` is the name of the driver's service.
  Fact<std::string> driver_version;  ///< as Device Manager spells it: "32.0.15.6094"
  Fact<int> problem;                 ///< Device Manager's code; 0 if the device has started
  Fact<bool> offers_vulkan;          ///< its driver registers a Vulkan driver
};

/// "NVIDIA GeForce RTX 4090 (sm_89)".
std::string describe(const Gpu& gpu);
/// Whether any software for GPUs is expected to use it. Intel's integrated graphics are not.
bool is_judged(const Gpu& gpu);

/// A judged GPU that is not known to be the processor's own graphics.
inline bool is_card(const Gpu& gpu) { return is_judged(gpu) && !gpu.integrated.is(true); }

enum class Access {
  unknown,
  ok,
  missing,
  denied,   ///< by the node's owner, group and mode
  blocked,  ///< by a device cgroup: a container or a batch job was not given it
};
GPUWHY_ENUM_NAMES(Access, "unknown", "ok", "missing", "denied", "blocked")

struct DeviceNode {
  std::string path;
  Access access = Access::unknown;
  std::string group;
  std::string mode;           ///< octal
  Strings users;              ///< the numbers of those whom its owner or access list lets in
  bool joined_later = false;  ///< the user is listed in the group, but this login predates that
};

enum class DriverKind { driver, stub, compat, wsl };
GPUWHY_ENUM_NAMES(DriverKind, "driver", "stub", "compat", "wsl")

/// A user-space half of the NVIDIA driver.
struct DriverLibrary {
  std::string path;  ///< with links resolved
  std::string version;
  DriverKind kind = DriverKind::driver;
};

struct KernelModule {
  Fact<bool> loaded;
  Fact<bool> installed;  ///< for the running kernel
  Fact<std::string> version;
  Fact<bool> by_dkms;  ///< DKMS builds it for each kernel
};

struct NvidiaDriver {
  KernelModule module;
  KernelModule uvm;
  Fact<bool> open_module;
  Fact<bool> can_create_nodes;  ///< root, or the setuid nvidia-modprobe, makes them on first use
  Fact<DriverLibrary> libcuda;
  Fact<DriverLibrary> libnvml;
  Fact<bool> legacy_containers;  ///< the container toolkit is set to its legacy mode
  Fact<bool> nvswitch;
  Fact<bool> fabric_manager_running;
  Fact<std::string> fabric_manager_version;
};

struct AmdDriver {
  KernelModule module;
  Fact<int> cpu_nodes;          ///< in the KFD topology; absent if there is no topology
  int hidden_nodes = 0;         ///< KFD nodes that a device cgroup keeps us from reading
  Fact<std::string> librocdxg;  ///< the bridge to the Windows driver under WSL2
  /// The HIP runtimes in Windows' System32, in lower case: "amdhip64_7.dll". That there is none is
  /// known only where `module.installed` is true.
  Strings hip_runtimes;
  Fact<std::string> adrenalin;  ///< the release of AMD's software for Windows: "26.2.2"
};

enum class Os { linux, windows, macos };
GPUWHY_ENUM_NAMES(Os, "linux", "windows", "macos")

struct System {
  Fact<Os> os;
  Fact<std::string> cpu;  ///< "x86_64", "aarch64"
  Fact<std::string> kernel;
  Fact<std::string> distribution;  ///< ID and ID_LIKE of os-release
  Fact<std::string> glibc;
  Fact<std::string> container;  ///< its kind; absent outside one
  Fact<bool> wsl;
  Fact<bool> gvisor;
  Fact<std::string> jetson;
  Fact<bool> secure_boot;

  /// Whether the distribution is, or derives from, the one with this ID.
  bool is_like(std::string_view id) const { return has(words(distribution.value), id); }
};

struct Host {
  std::string name;
  std::string machine_id;  ///< equal to Build::machine_id where both were read on one machine
  std::string scheduler;   ///< "slurm", if it was read from inside a job
  bool described = false;  ///< made from --gpu, so all but the GPUs is assumed
  bool pasted = false;     ///< read from text, which may leave anything out
  System system;
  Fact<bool> gpus_listed;  ///< whether `gpus` can be taken as complete
  std::vector<Gpu> gpus;
  NvidiaDriver nvidia;
  AmdDriver amd;
  IntelRuntimes intel;
  std::vector<DeviceNode> nodes;
  StringMap variables;  ///< only those that is_device_variable() allows
  std::vector<Toolkit> toolkits;
  std::optional<Part> opencl;
  std::optional<VulkanDrivers> vulkan;  ///< none if they were not looked for
  Strings notes;

  /// Null if the node was not looked at.
  const DeviceNode* node(std::string_view path) const;
  Access access(std::string_view path) const;
  bool has_gpu(Vendor vendor) const;
};

/// The machine is known by what someone says of it, not by its files.
inline bool is_account(const Host& host) { return host.described || host.pasted; }

inline bool is_windows(const Host& host) { return host.system.os.is(Os::windows); }
inline bool is_macos(const Host& host) { return host.system.os.is(Os::macos); }

/// Windows shows it to have no driver, or not to have started.
inline bool is_out_of_service(const Host& host, const Gpu& gpu) {
  return is_windows(host) && (gpu.kernel_driver.absent() || gpu.problem.value != 0);
}

/// NVIDIA's own number for a Windows driver: "560.94" of 32.0.15.6094. Empty for any other text.
std::string nvidia_driver_number(std::string_view windows_version);

/// The variables that a snapshot may hold.
bool is_device_variable(std::string_view name);

std::string render_node(int minor);
std::string nvidia_node(int minor);

}  // namespace gpuwhy
