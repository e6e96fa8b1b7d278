// NVIDIA's kernel modules, their view of the GPUs, and the libraries that go with them.
#include "base/path.h"
#include "base/system.h"
#include "base/version.h"
#include "gather/host/parts.h"
#include "gather/loader/driver_library.h"
#include "gather/loader/search.h"

namespace gpuwhy {
namespace {

constexpr const char* kProc = "/proc/driver/nvidia";

void read_modules(const Tree& tree, Host& host) {
  NvidiaDriver& driver = host.nvidia;
  driver.module = read_kernel_module(tree, host, "nvidia",
                                     {"nvidia", "nvidia-current", "nvidia-*open", "nvidia-tesla",
                                      "nvidia-tesla-[0-9]??", "nvidia-legacy-*xx"});
  driver.uvm = read_kernel_module(tree, host, "nvidia_uvm", {"nvidia*uvm"});
  if (tree.is_folder(kProc)) driver.module.loaded.set(true, kProc);
  const std::string path = path_join(kProc, "version");
  const std::string banner(before(tree.text(path), "\n"));
  if (const std::string version = find_version(banner); !version.empty()) {
    driver.module.version.set(version, path);
    driver.open_module.set(contains(banner, "Open Kernel Module"), path);
  }
  if (tree.is_live() && own_user() == 0U) driver.can_create_nodes.set(true, "running as root");
  if (captured(tree, "/usr/bin"))
    driver.can_create_nodes.fill(tree.exists("/usr/bin/nvidia-modprobe"),
                                 "/usr/bin/nvidia-modprobe");
}

void read_gpus(const Tree& tree, Host& host) {
  for (const std::string& folder : tree.glob(kProc, "gpus/*")) {
    Gpu& gpu = gpu_at(host, Vendor::nvidia, lower(base_name(folder)));
    gpu.kernel_driver.fill("nvidia", folder);
    const std::string path = folder + "/information";
    const StringMap info = parse_pairs(tree.text(path), ':');
    if (const std::string model = lookup(info, "Model"); !model.empty() && model != "Unknown")
      gpu.name.set(model, path);
    if (const std::string uuid = lookup(info, "GPU UUID"); !contains(uuid, "?")) gpu.uuid = uuid;
    gpu.minor = parse_int(lookup(info, "Device Minor"));
    gpu.excluded = lookup(info, "GPU Excluded") == "Yes" || lookup(info, "Blacklisted") == "Yes";
    if (!gpu.minor) continue;
    const size_t instances =
        tree.glob(kProc, strf("capabilities/gpu{}/mig/gi*/ci*", *gpu.minor)).size();
    while (gpu.devices.size() < instances)
      gpu.devices.push_back({.index = static_cast<int>(gpu.devices.size())});
  }
  // Grace servers are of the Tegra family too, but have an ordinary GPU and driver.
  const auto on_chip = [](const Gpu& gpu) { return gpu.pci.empty(); };
  if (Fact<std::string>& jetson = host.system.jetson; jetson.is("Tegra") &&
                                                      host.has_gpu(Vendor::nvidia) &&
                                                      std::ranges::none_of(host.gpus, on_chip))
    jetson.set_absent("its GPU is on the PCI bus");
  if (host.has_gpu(Vendor::nvidia)) return;
  // Sandboxes such as gVisor show no bus and no GPU list, only the device nodes. Elsewhere, nodes
  // with no module behind them are left-overs.
  const bool stale = host.nvidia.module.loaded.is(false) && !host.system.gvisor.is(true);
  for (const std::string& node : stale ? Strings() : tree.glob("/dev", "nvidia[0-9]*")) {
    gpu_at(host, Vendor::nvidia, "").minor = parse_int(after(node, "/dev/nvidia"));
    host.nvidia.module.loaded.set(true, node);
  }
  if (host.system.jetson.known() && !host.has_gpu(Vendor::nvidia)) gpu_at(host, Vendor::nvidia, "");
}

/// The cache and default folders are the machine's own choice. Some platforms (NixOS, GKE,
/// Apptainer) supply the driver through LD_LIBRARY_PATH, so that counts where it does better.
void read_libraries(const Tree& tree, const StringMap& variables, Host& host) {
  if (!captured(tree, "/usr/lib") && !captured(tree, "/usr/lib64")) return;
  ObjectCache objects(tree);
  LoaderContext context{
      objects, {tree, host.system.cpu.known() ? host.system.cpu.value : "x86_64", ""}, {}, "/"};
  std::string fallback = lookup(variables, "LD_LIBRARY_PATH");
  // WSL puts its folder in the loader's cache, which a capture may lack.
  if (host.system.wsl.is(true) && !tree.is_live() && !tree.exists("/etc/ld.so.cache"))
    fallback = "/usr/lib/wsl/lib";
  const auto fits_module = [&](const Found& found) {
    return found.via != Via::none &&
           host.nvidia.module.version.is(classify_driver_library(objects, found.path).version);
  };
  for (const auto& [name, fact] : {std::pair("libcuda.so.1", &host.nvidia.libcuda),
                                   {"libnvidia-ml.so.1", &host.nvidia.libnvml}}) {
    Found found = search_library(context, name, {}, true);
    if (!fits_module(found)) {
      const Found other =
          search_library(context, name, {{Via::ld_library_path, fallback, ""}}, true);
      // A stub or compat copy there is the build's doing, and is judged with the build.
      const DriverKind kind = classify_driver_library(objects, other.path).kind;
      if (kind != DriverKind::stub && kind != DriverKind::compat &&
          (found.via == Via::none || fits_module(other)))
        found = other;
    }
    if (found.via != Via::none)
      fact->set(classify_driver_library(objects, found.path),
                strf("{}, through {}", found.path, to_string(found.via)));
    else
      fact->set_absent("the loader's cache and default folders");
  }
}

void read_wsl(const Tree& tree, Host& host) {
  host.gpus_listed.set_unknown("under WSL2 the GPUs belong to Windows, and no file lists them");
  const bool bridged = tree.exists("/usr/lib/wsl/lib/libcuda.so.1") ||
                       !tree.glob("/usr/lib/wsl/drivers", "nv*/libcuda.so*").empty();
  if (!bridged) return;
  if (!host.has_gpu(Vendor::nvidia)) gpu_at(host, Vendor::nvidia, "");
  host.nvidia.module.loaded.set(true, "/usr/lib/wsl");
}

void read_fabric_manager(const Tree& tree, Host& host) {
  NvidiaDriver& driver = host.nvidia;
  if (const Strings nodes = tree.glob("/dev", "nvidia-nvswitch[0-9]*"); !nodes.empty())
    driver.nvswitch.set(true, nodes[0]);
  if (!driver.nvswitch.is(true)) return;
  // With NVLink turned off, CUDA does not wait for the switches.
  if (const std::string path = path_join(kProc, "params");
      lookup(parse_pairs(tree.text(path), ':'), "NvLinkDisable") == "1")
    return driver.nvswitch.set(false, path);
  // Seeing the kernel's own thread shows that /proc lists the whole machine's processes.
  if (tree.text("/proc/2/comm") == "kthreadd")
    driver.fabric_manager_running.set(false, "/proc/*/comm");
  for (const std::string& path : tree.glob("/proc", "[0-9]*/comm"))
    if (tree.text(path).starts_with("nv-fabricmanage"))
      driver.fabric_manager_running.set(true, "/proc/*/comm");
  const char* database = "/var/lib/dpkg/status";
  const std::string packages = "\n" + tree.text(database);
  for (std::string_view rest = packages;
       !(rest = after(rest, "\nPackage: nvidia-fabricmanager")).empty();) {
    const StringMap fields = parse_pairs(before(rest, "\n\n"), ':');
    if (lookup(fields, "Status").ends_with(" installed") && !rest.starts_with("-dev"))
      driver.fabric_manager_version.fill(find_version(lookup(fields, "Version")), database);
  }
}

void read_container_mode(const Tree& tree, NvidiaDriver& driver) {
  const char* path = "/etc/nvidia-container-runtime/config.toml";
  const std::string mode = lookup(parse_pairs(tree.text(path), '='), "mode");
  if (contains(mode, "legacy")) driver.legacy_containers.set(true, path);
}

}  // namespace

void read_nvidia(const Tree& tree, const StringMap& variables, Host& host) {
  read_modules(tree, host);
  read_gpus(tree, host);
  if (host.system.wsl.is(true)) read_wsl(tree, host);
  read_libraries(tree, variables, host);
  read_fabric_manager(tree, host);
  read_container_mode(tree, host.nvidia);

  // Where the module's version is hidden, the library that a container runtime brought has it.
  NvidiaDriver& driver = host.nvidia;
  const DriverLibrary& library = driver.libcuda.value;
  if (host.system.gvisor.is(true) && library.kind == DriverKind::driver && !library.version.empty())
    driver.module.version.fill(library.version, library.path);
}

}  // namespace gpuwhy
