// The operating system, and what it runs inside.
#include "base/path.h"
#include "gather/host/parts.h"
#include "gather/loader/system.h"

namespace gpuwhy {
namespace {

void read_container(const Tree& tree, const StringMap& variables, System& system) {
  const std::pair<const char*, const char*> markers[] = {
      {"/run/.containerenv", "podman"},
      {"/.singularity.d", "apptainer"},
      {"/var/run/secrets/kubernetes.io", "kubernetes"},
      {"/.dockerenv", "docker"}};
  for (const auto& [path, kind] : markers)
    if (tree.exists(path)) system.container.fill(kind, path);
  if (variables.contains("KUBERNETES_SERVICE_HOST"))
    system.container.fill("kubernetes", "KUBERNETES_SERVICE_HOST");
  if (variables.contains("ENROOT_PID")) system.container.fill("enroot", "ENROOT_PID");
  // systemd counts WSL as a container, but its devices are not passed in as a container's are.
  if (const std::string kind = tree.text("/run/systemd/container"); !kind.empty() && kind != "wsl")
    system.container.fill(kind, "/run/systemd/container");
  const std::string groups = tree.text("/proc/1/cgroup");
  for (const auto& [word, kind] :
       {std::pair("kubepods", "kubernetes"), {"/docker/", "docker"}, {"/lxc/", "lxc"}})
    if (contains(groups, word)) system.container.fill(kind, "/proc/1/cgroup");
  if (!system.container.known() && (tree.is_live() || captured(tree, "/dev")))
    system.container.set_absent("no container markers");
}

void read_jetson(const Tree& tree, Host& host) {
  Fact<std::string>& jetson = host.system.jetson;
  const std::string release = tree.text("/etc/nv_tegra_release");
  if (!release.empty())
    jetson.set(std::string(trim(before(before(release, "\n"), "("), "# ")),
               "/etc/nv_tegra_release");
  if (tree.text("/sys/devices/soc0/family") == "Tegra")
    jetson.fill("Tegra", "/sys/devices/soc0/family");

  const std::tuple<const char*, const char*, int> chips[] = {{"tegra210", "Jetson Nano or TX1", 53},
                                                             {"tegra186", "Jetson TX2", 62},
                                                             {"tegra194", "Jetson Xavier", 72},
                                                             {"tegra234", "Jetson Orin", 87}};
  for (const char* path :
       {"/proc/device-tree/compatible", "/sys/firmware/devicetree/base/compatible"}) {
    const std::string compatible = tree.text(path);
    for (const auto& [chip, name, sm] : chips) {
      if (!contains(compatible, chip) || host.has_gpu(Vendor::nvidia)) continue;
      jetson.fill(chip, path);
      Gpu& gpu = gpu_at(host, Vendor::nvidia, "");
      gpu.name.set(name, path);
      gpu.arch.set(Arch::nvidia(sm), path);
    }
  }
  if (!jetson.known() && captured(tree, "/etc")) jetson.set_absent("/etc/nv_tegra_release");
}

void read_secure_boot(const Tree& tree, System& system) {
  constexpr size_t kValueByte = 4;  // after the variable's attributes
  for (const std::string& path : tree.glob("/sys/firmware/efi/efivars", "SecureBoot-*"))
    if (const auto bytes = tree.read(path); bytes && bytes->size() > kValueByte)
      system.secure_boot.set((*bytes)[kValueByte] == 1, path);
  const char* lockdown = "/sys/kernel/security/lockdown";
  if (const std::string modes = tree.text(lockdown); !modes.empty())
    system.secure_boot.fill(!contains(modes, "[none]"), lockdown);
}

void read_c_library(const Tree& tree, System& system) {
  if (tree.is_live()) system.cpu.set(own_cpu(), "uname");
  if (const std::string cpu = tree.text("/proc/sys/kernel/arch"); !cpu.empty())
    system.cpu.fill(cpu, "/proc/sys/kernel/arch");
  for (const auto& [path, cpu] : {std::pair("/lib64/ld-linux-x86-64.so.2", "x86_64"),
                                  {"/lib/ld-linux-aarch64.so.1", "aarch64"}})
    if (tree.exists(path)) system.cpu.fill(cpu, path);
  if (!system.cpu.known()) return;
  const LoaderSystem loader(tree, system.cpu.value, "");
  if (!loader.glibc().empty()) system.glibc.set(loader.glibc(), loader.interpreter());
  if (loader.is_musl()) system.glibc.set_absent(loader.interpreter());
}

/// Each line of modules.dep starts with the path of one module.
bool lists_module(std::string_view index, const Strings& patterns) {
  return std::ranges::any_of(split(index, '\n'), [&](std::string_view line) {
    const std::string name(base_name(before(line, ".ko")));
    return std::ranges::any_of(patterns,
                               [&](const std::string& pattern) { return matches(pattern, name); });
  });
}

}  // namespace

void read_platform(const Tree& tree, const StringMap& variables, Host& host) {
  System& system = host.system;
  system.os.set(Os::linux, "its files");
  const std::string banner = tree.text("/proc/version");
  if (const std::string release = tree.text("/proc/sys/kernel/osrelease"); !release.empty())
    system.kernel.set(release, "/proc/sys/kernel/osrelease");
  if (const Strings parts = words(banner); parts.size() > 2)
    system.kernel.fill(parts[2], "/proc/version");
  if (system.kernel.known()) {
    system.wsl.set(contains(lower(system.kernel.value), "microsoft"), system.kernel.source);
    // gVisor gives every sandbox this same made-up build date.
    system.gvisor.set(
        contains(banner, "Sun Jan 10 15:06:54 PST 2016") || contains(system.kernel.value, "gvisor"),
        "/proc/version");
  }
  if (tree.exists("/dev/dxg")) system.wsl.set(true, "/dev/dxg");

  const StringMap os = parse_pairs(tree.text("/etc/os-release"), '=');
  const Strings ids = words(lookup(os, "ID") + " " + lookup(os, "ID_LIKE"), " \"'");
  if (!ids.empty()) system.distribution.set(join(ids, " "), "/etc/os-release");

  read_c_library(tree, system);
  read_container(tree, variables, system);
  read_jetson(tree, host);
  read_secure_boot(tree, system);
}

KernelModule read_kernel_module(const Tree& tree, const Host& host, const std::string& name,
                                const Strings& files) {
  KernelModule module;
  const std::string folder = "/sys/module/" + name;
  if (captured(tree, "/sys/module")) module.loaded.set(tree.is_folder(folder), folder);
  if (const std::string version = tree.text(folder + "/version"); !version.empty())
    module.version.set(version, folder + "/version");
  if (module.loaded.is(true)) {
    module.installed.set(true, folder);
  } else if (host.system.kernel.known() && !host.gpus.empty()) {
    const std::string index = strf("/lib/modules/{}/modules.dep", host.system.kernel.value);
    const auto text =
        tree.read(index).or_else([&](const Error&) { return tree.read("/usr" + index); });
    if (text) module.installed.set(lists_module(*text, files), index);
  }
  return module;
}

}  // namespace gpuwhy
