// A running process, from /proc. See proc(5) and the kernel's drm-usage-stats.
#include "base/path.h"
#include "base/system.h"
#include "gather/host/accounts.h"
#include "gather/host/probe.h"
#include "gather/launch/start.h"

namespace gpuwhy {
namespace {

constexpr std::string_view kEndOfWord("\0", 1);

std::string file_of(int pid, std::string_view name) { return strf("/proc/{}/{}", pid, name); }

/// Counted as proc(5) does. Its name, the second, may hold anything.
uint64_t stat_field(const Tree& tree, int pid, size_t number) {
  const std::string text = tree.text(file_of(pid, "stat"));
  const Strings fields = words(text.substr(text.rfind(')') + 1));
  return number - 3 < fields.size() ? parse_number(fields[number - 3]).value_or(0) : 0;
}

bool is_gpu_library(const std::string& name) {
  return starts_with_any(
      name, {"libcuda.so", "libcudart", "libamdhip64", "libvulkan", "libggml-cuda", "libggml-hip",
             "libggml-vulkan", "libggml-sycl", "libze_intel_gpu", "libigdrcl", "koboldcpp_cublas",
             "koboldcpp_hipblas", "koboldcpp_vulkan"});
}

/// Several descriptors may be of one client, so its memory is kept under its id.
void add_drm_memory(const std::string& info, std::map<std::string, uint64_t>& by_client) {
  const StringMap fields = parse_pairs(info, ':');
  uint64_t bytes = 0;
  for (const char* region : {"vram", "gtt", "vram0", "local0"}) {
    const std::string resident = lookup(fields, strf("drm-resident-{}", region));
    const std::string size =
        resident.empty() ? lookup(fields, strf("drm-memory-{}", region)) : resident;
    bytes += parse_number(before(size, " ")).value_or(0) << (size.ends_with("MiB")   ? 20
                                                             : size.ends_with("KiB") ? 10
                                                                                     : 0);
  }
  if (fields.contains("drm-client-id"))
    by_client[lookup(fields, "drm-pdev") + lookup(fields, "drm-client-id")] = bytes;
}

}  // namespace

std::vector<int> all_processes(const Tree& tree) {
  std::vector<int> pids;
  for (const std::string& name : tree.list("/proc").value_or(Strings()))
    if (const auto pid = parse_int(name)) pids.push_back(*pid);
  return pids;
}

std::vector<int> family_of(const Tree& tree, int pid) {
  constexpr size_t kParent = 4;
  constexpr size_t kMostInFamily = 256;
  std::multimap<uint64_t, int> children;
  for (const int other : all_processes(tree))
    if (other != own_pid()) children.emplace(stat_field(tree, other, kParent), other);
  std::vector<int> family{pid};
  for (size_t i = 0; i < family.size(); ++i)
    for (auto [child, end] = children.equal_range(static_cast<uint64_t>(family[i]));
         child != end && family.size() < kMostInFamily; ++child)
      family.push_back(child->second);
  return family;
}

Strings command_of(const Tree& tree, int pid) {
  return words(tree.read(file_of(pid, "cmdline")).value_or(""), kEndOfWord);
}

uint64_t age_of(const Tree& tree, int pid) {
  constexpr size_t kStartTime = 22;
  constexpr uint64_t kTicksPerSecond = 100;
  const uint64_t now = parse_number(before(tree.text("/proc/uptime"), ".")).value_or(0);
  return now - std::min(now, stat_field(tree, pid, kStartTime) / kTicksPerSecond);
}

std::string unit_of(const Tree& tree, int pid) {
  std::string unit;
  for (const std::string& part : words(tree.text(file_of(pid, "cgroup")), "/\n"))
    if (part.ends_with(".service") && !part.starts_with("user@")) unit = part;
  return unit;
}

Strings files_mapped_by(const Tree& tree, int pid) {
  Strings files;
  for (const std::string& line : words(tree.text(file_of(pid, "maps")), "\n"))
    if (const size_t path = line.find('/'); path != std::string::npos && contains(line, ".so") &&
                                            (files.empty() || files.back() != line.substr(path)))
      files.push_back(line.substr(path));
  return files;
}

Result<Start> read_process(const Tree& tree, int pid) {
  const StringMap status = parse_pairs(tree.text(file_of(pid, "status")), ':');
  const Strings users = words(lookup(status, "Uid"));
  if (users.size() < 2) return fail("there is no such process, or this user may not see it");
  Start start{.command = command_of(tree, pid)};
  Launch& launch = start.launch;
  launch.pid = pid;
  run_as(tree, users[1], words(lookup(status, "Gid") + " " + lookup(status, "Groups")), launch);
  if (const auto account = find_user(tree, users[1])) {
    Launch next;
    run_as(tree, users[1], groups_of(tree, *account), next);
    std::ranges::copy_if(next.groups, std::back_inserter(launch.later_groups),
                         [&](const std::string& group) { return !has(launch.groups, group); });
  }
  const auto environment = tree.read(file_of(pid, "environ"));
  const auto folder = tree.read_link(file_of(pid, "cwd"));
  if (!folder && folder.error().not_found())
    return fail("it has ended, or is a part of the kernel");
  if (!environment || !folder) {
    launch.variables_unread =
        strf("only {} and root may read those of process {}", launch.user, pid);
    return start;
  }
  start.folder = *folder;
  for (const std::string& entry : words(*environment, kEndOfWord))
    start.variables.emplace(before(entry, "="), after(entry, "="));
  return start;
}

Observed observe(const Tree& tree, const std::vector<int>& pids) {
  Observed observed;
  std::map<std::string, uint64_t> by_client;
  uint64_t by_kfd = 0;
  for (const int pid : pids) {
    for (const std::string& path : files_mapped_by(tree, pid))
      if (is_gpu_library(base_name(path))) add_once(observed.libraries, path);
    for (const std::string& number : tree.list(file_of(pid, "fd")).value_or(Strings())) {
      const std::string path = tree.read_link(file_of(pid, "fd/" + number)).value_or("");
      if (!starts_with_any(path, {"/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/dxg", "/dev/nvgpu",
                                  "/dev/nvhost"}))
        continue;
      add_once(observed.devices, path);
      add_drm_memory(tree.text(file_of(pid, "fdinfo/" + number)), by_client);
    }
    for (const std::string& path : tree.glob(strf("/sys/class/kfd/kfd/proc/{}", pid), "vram_*"))
      by_kfd += parse_number(tree.text(path)).value_or(0);
  }
  uint64_t by_drm = 0;
  for (const auto& entry : by_client) by_drm += entry.second;
  // The two count the same memory.
  if (by_drm + by_kfd > 0) observed.gpu_bytes = std::max(by_drm, by_kfd);
  if (tree.is_live() && has(observed.devices, "/dev/nvidiactl"))
    if (const auto bytes = nvidia_memory_of(pids))
      observed.gpu_bytes = observed.gpu_bytes.value_or(0) + *bytes;
  return observed;
}

}  // namespace gpuwhy
