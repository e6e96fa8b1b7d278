// The system, its variables and its drivers, as far as a paste shows them.
#include "base/path.h"
#include "gather/paste/statements.h"

namespace gpuwhy {
namespace {

/// A container on Windows runs under WSL2, and so does whatever has Linux's paths there.
void read_wsl_by_signs(const Statements& statements, System& system) {
  const auto find = [&](const char* key, const char* value) {
    return std::ranges::find_if(statements,
                                [&](const Statement& one) { return contains(one[key], value); });
  };
  const auto says = [&](const char* key, const char* value) {
    return find(key, value) != statements.end();
  };
  const auto windows = says("os", "windows") ? find("os", "windows") : find("os_named", "windows");
  if (windows == statements.end() || says("os_hint", "windows") || says("os", "linux")) return;
  if (says("topic", "container") || system.container.known() || says("inside_wsl", "1") ||
      (says("wsl_mentioned", "1") && says("os_hint", "linux")))
    system.wsl.set(true, windows->source());
}

/// What a paste says outright counts before what its paths suggest, and those before its prose.
void read_operating_system(const Statements& statements, System& system) {
  read_wsl_by_signs(statements, system);
  for (const char* key : {"os", "os_hint", "os_named"}) {
    for (const Os os : {Os::linux, Os::windows, Os::macos}) {
      const auto found = std::ranges::find_if(
          statements, [&](const Statement& one) { return one[key] == to_string(os); });
      if (found == statements.end()) continue;
      system.os.set(system.wsl.is(true) ? Os::linux : os, found->source());
      if (!system.os.is(Os::linux)) system.distribution.set(to_string(os), found->source());
      return;
    }
  }
}

/// A value that is not in quotes ends where the sentence, list or log line around it goes on.
std::string_view without_punctuation(std::string_view value) {
  const auto belongs = [](char c) {
    return is_letter(c) || is_digit(c) || contains("_,.:/-", {&c, 1});
  };
  value = {value.begin(), std::ranges::find_if_not(value, belongs)};
  return value.substr(0, value.find_last_not_of(",.:") + 1);
}

void set_variable(const std::string& name, std::string_view value, const Statement& statement,
                  Paste& paste) {
  const std::string plain(trim(value, "\"'"));
  // The shell or the reader would have filled these in, with what the paste does not show.
  const bool unexpanded =
      plain.find_first_of("$%<{?") != std::string::npos || contains(plain, "..");
  const std::string_view bare = without_punctuation(value);
  if (is_device_variable(name) && !unexpanded)
    paste.host.variables[name] = bare.empty() ? plain : std::string(bare);
  else if (is_loader_variable(name))
    paste.build.variables[name] = plain;
  else
    return;
  paste.variables[name] = statement.quote();
}

void set_node(Host& host, const std::string& path, Access access) {
  if (!host.node(path)) host.nodes.push_back({.path = path, .access = access});
}

/// Of the copies in a listing, the driver's own is neither a stub nor a compatibility library.
void read_file_name(const Statement& statement, Paste& paste) {
  const std::string path = statement["file"];
  paste.files.push_back({path, Source::at_line(statement.sighting->line)});
  const std::string stem = library_stem(base_name(path));
  const std::string version = library_version(base_name(path));
  if (!one_of(stem, {"libcuda", "libnvidia-ml"}) || !contains(version, ".") ||
      contains(path, "/compat/") || contains(path, "/stubs/") || contains(path, "/wsl/"))
    return;
  NvidiaDriver& driver = paste.host.nvidia;
  (stem == "libcuda" ? driver.libcuda : driver.libnvml).set({path, version}, statement.source());
  paste.has_machine = true;
}

/// nvidia-smi answers only if it can open the driver's nodes, and has a CUDA version to show only
/// if libcuda is there.
void read_nvidia(const Statement& statement, Host& host) {
  NvidiaDriver& driver = host.nvidia;
  const Source source = statement.source();
  if (statement.says("driver")) driver.module.version.fill(statement["driver"], source);
  if (statement.says("open_module"))
    driver.open_module.fill(statement["open_module"].starts_with("Open"), source);
  if (statement.says("smi") || statement.says("open_module") || statement["module"] == "nvidia")
    driver.module.loaded.fill(true, source);
  if (statement["module"] == "nvidia_uvm") driver.uvm.loaded.fill(true, source);
  if (statement.says("smi") || statement.says("csv"))
    set_node(host, host.system.wsl.is(true) ? "/dev/dxg" : "/dev/nvidiactl", Access::ok);
  if (statement.says("cuda_max"))
    driver.libcuda.fill({"libcuda.so.1"},
                        Source::at_line(statement.sighting->line,
                                        "the driver supports CUDA " + statement["cuda_max"]));
  if (statement.says("nvswitch")) driver.nvswitch.fill(true, source);
  // DKMS lists every kernel that it has built the module for.
  if (statement.says("dkms")) driver.module.by_dkms.fill(true, source);
  if (statement.says("dkms") && host.system.kernel.known() && !driver.module.installed.is(true))
    driver.module.installed.set(host.system.kernel.is(statement["dkms"]), source);
}

void add_toolkit(Backend backend, const std::string& version, const Statement& statement,
                 Host& host) {
  if (version.empty() || std::ranges::count(host.toolkits, backend, &Toolkit::backend) > 0) return;
  host.toolkits.push_back({.backend = backend,
                           .version = {FactState::known, version, statement.source()},
                           .found_by = "the pasted text"});
}

/// A package that found a GPU proves the driver's side of it.
void credit_working_gpu(const Source& source, Host& host) {
  const bool wsl = host.system.wsl.is(true);
  if (host.has_gpu(Vendor::nvidia)) {
    host.nvidia.module.loaded.fill(true, source);
    host.nvidia.libcuda.fill({"libcuda.so.1"}, source);
    set_node(host, wsl ? "/dev/dxg" : "/dev/nvidiactl", Access::ok);
  } else if (host.has_gpu(Vendor::amd)) {
    set_node(host, wsl ? "/dev/dxg" : "/dev/kfd", Access::ok);
  }
}

}  // namespace

void read_system(const Statements& statements, Paste& paste) {
  System& system = paste.host.system;
  for (const Statement& statement : statements) {
    const Source source = statement.source();
    for (const auto& [key, fact] :
         {std::pair("kernel", &system.kernel), std::pair("cpu", &system.cpu),
          std::pair("glibc", &system.glibc), std::pair("container", &system.container),
          std::pair("jetson", &system.jetson)})
      if (statement.says(key)) fact->fill(statement[key], source);
    if (const std::string name = lower(statement["distribution"]); !name.empty() && name != "linux")
      system.distribution.fill(one_of(name, {"ubuntu", "pop"}) ? name + " ubuntu debian" : name,
                               source);
    // Under WSL the tool is Linux's and the driver is Windows', which has no third number.
    const std::string tool = statement["smi_version"];
    if (statement.says("wsl") || (!tool.empty() && tool != statement["driver"] &&
                                  words(statement["driver"], ".").size() == 2))
      system.wsl.fill(true, source);
    if (statement.says("wsl_mentioned")) paste.mentions_wsl.fill(true, source);
    if (statement.says("smi_failed")) paste.nvidia_smi_failed.fill(true, source);
    if (statement.says("secure_boot"))
      system.secure_boot.fill(statement["secure_boot"] == "enabled", source);
    if (statement.says("variable")) {
      set_variable(statement["variable"], statement["value"], statement, paste);
      for (const std::string& more : words(statement["more"]))
        set_variable(std::string(before(more, "=")), after(more, "="), statement, paste);
    }
    if (statement.says("sees")) paste.sees_gpu.try_emplace(statement["sees"], statement.quote());
  }
  if (system.distribution.value.starts_with("ubuntu")) system.distribution.value = "ubuntu debian";
  if (system.kernel.known() && !contains(lower(system.kernel.value), "microsoft"))
    system.wsl.fill(false, system.kernel.source);
  read_operating_system(statements, system);
}

void read_drivers(const Statements& statements, Paste& paste) {
  Host& host = paste.host;
  for (const Statement& statement : statements) {
    read_nvidia(statement, host);
    if (statement.says("file")) read_file_name(statement, paste);
    if (statement["module"] == "amdgpu" || statement["kfd"] == "ok")
      host.amd.module.loaded.fill(true, statement.source());
    if (statement["kfd"] == "ok")
      set_node(host, host.system.wsl.is(true) ? "/dev/dxg" : "/dev/kfd", Access::ok);
    add_toolkit(Backend::cuda, statement["cuda_toolkit"], statement, host);
    add_toolkit(Backend::rocm, statement["rocm_toolkit"], statement, host);
  }
  if (const Statement* seen = first_saying(statements, "sees"))
    credit_working_gpu(seen->source(), host);
  paste.has_machine = paste.has_machine || !host.gpus.empty() ||
                      host.nvidia.module.version.known() || host.nvidia.module.loaded.known() ||
                      host.amd.module.loaded.known() || host.system.jetson.known() ||
                      first_saying(statements, "os");
}

}  // namespace gpuwhy
