// The one vendor tool that is ever run, for what no file holds.
#include "base/process.h"
#include "base/version.h"
#include "gather/host/parts.h"

namespace gpuwhy {
namespace {

constexpr const char* kSource = "nvidia-smi";

/// "00000000:3B:00.0" to "0000:3b:00.0".
std::string short_address(std::string_view bus_id) {
  const auto domain = parse_number(before(bus_id, ":"), 16);
  return domain ? strf("{:04x}:{}", *domain, lower(after(bus_id, ":"))) : "";
}

Gpu& gpu_for(Host& host, const std::string& pci) {
  const auto known = std::ranges::find(host.gpus, pci, &Gpu::pci);
  if (known != host.gpus.end() && !pci.empty()) return *known;
  for (Gpu& gpu : host.gpus) {
    if (gpu.vendor != Vendor::nvidia || !gpu.pci.empty()) continue;
    gpu.pci = pci;
    return gpu;
  }
  return gpu_at(host, Vendor::nvidia, pci);
}

Result<std::string> query(const std::string& program, const char* fields, const char* of = "gpu") {
  constexpr std::chrono::seconds kTimeLimit{5};
  GPUWHY_TRY(outcome, run_command({.arguments = {program, strf("--query-{}={}", of, fields),
                                                 "--format=csv,noheader,nounits"},
                                   .time_limit = kTimeLimit}));
  if (outcome.timed_out)
    return Failure(Error{strf("no answer within {} seconds", kTimeLimit.count()), ETIMEDOUT});
  const std::string said(before(trim(outcome.out + outcome.err), "\n"));
  if (!outcome.succeeded()) return fail("{}", said.empty() ? "it failed without a message" : said);
  return outcome.out;
}

}  // namespace

Result<void> read_nvidia_smi_answer(std::string_view csv, Host& host) {
  bool any = false;
  for (const std::string& line : words(csv, "\n")) {
    Strings cells;
    for (const std::string_view cell : split(line, ',')) cells.emplace_back(trim(cell));
    if (cells.size() < 5 || Version(cells[3]).empty()) continue;
    any = true;
    Gpu& gpu = gpu_for(host, short_address(cells[0]));
    if (gpu.name.state != FactState::known) gpu.name.set(cells[1], kSource);
    if (gpu.uuid.empty() && cells[2].starts_with("GPU-")) gpu.uuid = cells[2];
    host.nvidia.module.version.fill(cells[3], kSource);
    if (const auto mebibytes = parse_number(cells[4]))
      gpu.memory_bytes.fill(*mebibytes << 20, kSource);
    if (const auto arch = cells.size() > 5 ? parse_arch(cells[5]) : std::nullopt)
      gpu.arch.set(*arch, kSource);
    if (const auto mebibytes = cells.size() > 6 ? parse_number(cells[6]) : std::nullopt)
      gpu.free_bytes = *mebibytes << 20;
  }
  if (!any) return fail("its answer lists no GPU");
  // A sandbox may have more device nodes than GPUs.
  std::erase_if(host.gpus, [](const Gpu& gpu) {
    return gpu.vendor == Vendor::nvidia && gpu.pci.empty() && !gpu.name.known();
  });
  return {};
}

std::optional<uint64_t> nvidia_memory_of(const std::vector<int>& pids) {
  std::optional<uint64_t> bytes;
  for (const std::string& line :
       words(query("nvidia-smi", "pid,used_memory", "compute-apps").value_or(""), "\n"))
    if (const auto mebibytes = parse_number(after(line, ","));
        mebibytes && has(pids, parse_int(before(line, ",")).value_or(0)))
      bytes = bytes.value_or(0) + (*mebibytes << 20);
  return bytes;
}

void ask_fabric_state(Host& host) {
  NvidiaDriver& driver = host.nvidia;
  if (!driver.nvswitch.is(true) || driver.fabric_manager_running.known() ||
      !driver.module.loaded.is(true))
    return;
  // Before Hopper the answer is N/A either way, so only this one settles anything.
  const auto is_set_up = [](const std::string& line) { return trim(line) == "Completed, Success"; };
  const Strings lines = words(query("nvidia-smi", "fabric.state,fabric.status").value_or(""), "\n");
  if (!lines.empty() && std::ranges::all_of(lines, is_set_up))
    driver.fabric_manager_running.set(true, "nvidia-smi, which shows the fabric as set up");
}

Result<void> ask_nvidia_smi(Host& host) {
  const auto ask = [](const std::string& program) {
    auto answer =
        query(program, "pci.bus_id,name,uuid,driver_version,memory.total,compute_cap,memory.free");
    // Drivers before 510 do not know compute_cap, and refuse the whole query.
    if (!answer && answer.error().number == 0)
      answer = query(program, "pci.bus_id,name,uuid,driver_version,memory.total");
    return answer;
  };
  auto answer = ask("nvidia-smi");
  if (!answer && answer.error().not_found() && host.system.wsl.is(true))
    answer = ask("/usr/lib/wsl/lib/nvidia-smi");
  if (!answer) return Failure(answer.error());
  return read_nvidia_smi_answer(*answer, host);
}

}  // namespace gpuwhy
