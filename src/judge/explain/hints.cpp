#include "judge/explain/hints.h"

#include "base/path.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

using Lean = std::optional<Hint>;

Lean likely_if(bool condition, std::string fact, Source source) {
  return condition ? Lean({true, Evidence{std::move(fact), std::move(source)}}) : std::nullopt;
}

Lean unlikely_if(bool condition) { return condition ? Lean(Hint()) : std::nullopt; }

Lean nvidia_smi_failed(const Case& c) {
  const Fact<bool>& failed = c.paste->nvidia_smi_failed;
  return likely_if(failed.known() && c.backend.is(Backend::cuda),
                   "nvidia-smi is missing, or failed", failed.source);
}

Lean secure_boot_is_on(const Case& c) {
  const Fact<bool>& on = c.host.system.secure_boot;
  return likely_if(on.is(true), "Secure Boot is on", on.source);
}

Lean in_container(const Case& c) {
  const Fact<std::string>& container = c.host.system.container;
  return likely_if(container.known(), "this is a container", container.source);
}

/// Prose counts only for a message that names its backend, and has this among its usual causes.
Lean by_prose(const Case& c, const char* topic, Code cause, const char* fact) {
  const auto line = c.paste->topics.find(topic);
  if (line == c.paste->topics.end() || !c.symptom->backend || !c.symptom->usually_means(cause))
    return std::nullopt;
  return likely_if(true, fact, line->second);
}

Lean speaks_of_container(const Case& c) {
  return by_prose(c, "container", Code::container_no_gpu, "the text speaks of a container");
}

Lean speaks_of_amd(const Case& c) {
  if (!c.gpu_supposed || !c.backend.is(Backend::cuda)) return std::nullopt;
  return by_prose(c, "amd", Code::wrong_vendor_build, "the text speaks of an AMD GPU, or of ROCm");
}

Lean under_wsl(const Case& c) {
  if (c.backend.is(Backend::rocm) ? c.backend_supposed() && !c.gpu_supposed
                                  : c.is_reachable() && c.symptom->vague)
    return std::nullopt;
  const Fact<bool>& wsl = c.host.system.wsl;
  const Fact<bool>& mention = c.paste->mentions_wsl;
  if (wsl.known()) return likely_if(true, "this is WSL2", wsl.source);
  return likely_if(mention.known(), "the text speaks of WSL", mention.source);
}

Lean masks_first_gpu(const Case& c) {
  for (const auto& [name, value] : c.host.variables)
    if (name.ends_with("_VISIBLE_DEVICES") && name != "NVIDIA_VISIBLE_DEVICES" &&
        !value.starts_with('0'))
      return Hint{true, c.variable_evidence(name)};
  return std::nullopt;
}

/// Nearly all that is published is for CUDA 12 or later.
Lean driver_is_old(const Case& c) {
  const Fact<std::string>& driver = c.host.nvidia.module.version;
  return likely_if(
      driver.known() && Version(driver.value) < Version(c.catalog.driver_for_cuda("12", c.host)),
      "the driver is " + driver.value, driver.source);
}

Lean compat_is_searched(const Case& c) {
  if (!contains(lookup(c.build.variables, "LD_LIBRARY_PATH"), "/compat")) return std::nullopt;
  return Hint{true, c.variable_evidence("LD_LIBRARY_PATH")};
}

Lean module_without_libcuda(const Case& c) {
  const Fact<bool>& loaded = c.host.nvidia.module.loaded;
  return likely_if(loaded.is(true) && c.detail("library").starts_with("libcuda"),
                   "the kernel module is loaded", loaded.source);
}

Lean has_nvswitch(const Case& c) {
  const Fact<bool>& nvswitch = c.host.nvidia.nvswitch;
  return likely_if(nvswitch.is(true), "there is an NVSwitch", nvswitch.source);
}

/// What PyPI gives is for CUDA.
Lean by_usual_build(const Case& c) {
  if (c.gpu_supposed || !c.gpu)
    return unlikely_if(!c.backend.is(Backend::cuda) || c.backend_supposed());
  return Hint{c.gpu->vendor != Vendor::nvidia};
}

Lean by_catalog_or_system(const Case& c) {
  if (c.package.backend.known()) return unlikely_if(!c.package.backend.is(Backend::cpu));
  return likely_if(is_windows(c.host), "this is Windows", c.host.system.os.source);
}

/// Turing came with CUDA 10 and Ampere with 11. Older builds start on them through PTX, and then
/// fail in cuBLAS or cuDNN.
Lean cuda_predates_gpu(const Case& c) {
  const Fact<std::string>& cuda = c.package.runtime_version;
  const int sm = c.arch().value_or(Arch()).sm;
  const int major = Version(cuda.value).part(0);
  const bool older = (sm >= 80 && major < 11) || (sm >= 75 && major < 10);
  return likely_if(c.package.backend.is(Backend::cuda) && cuda.known() && older,
                   strf("CUDA {} is older than this GPU", cuda.value), cuda.source);
}

/// What is missing of a version that is still shipped is more often just out of reach.
Lean is_current_or_unversioned(const Case& c) {
  const std::string name = base_name(c.detail("library"));
  const int major = Version(library_version(name)).part(0);
  return unlikely_if(!name.empty() && (major == 0 || (name.starts_with("libcudnn") && major >= 9)));
}

Lean is_system_library(const Case& c) {
  const std::string name = c.detail("library");
  return unlikely_if(!name.empty() && !c.catalog.vendor_library(base_name(name)));
}

Lean nodes_are_open_to_all(const Case& c) {
  return unlikely_if(info_of(vendor_of(c.backend.value)).usual_groups.empty());
}

Lean no_override_is_shown(const Case& c) {
  return unlikely_if(!c.host.variables.contains("HSA_OVERRIDE_GFX_VERSION"));
}

Lean no_overlap_is_shown(const Case& c) { return unlikely_if(c.symptom->causes.size() > 1); }

/// The first of a cause's rows that applies is its hint.
constexpr std::pair<Code, Lean (*)(const Case&)> kHints[] = {
    {Code::arch_not_in_build, cuda_predates_gpu},
    {Code::conflicting_packages, no_overlap_is_shown},
    {Code::container_no_gpu, in_container},
    {Code::container_no_gpu, speaks_of_container},
    {Code::container_no_gpu, nvidia_smi_failed},
    {Code::cpu_only_build, by_catalog_or_system},
    {Code::device_permission, nodes_are_open_to_all},
    {Code::driver_library_mismatch, compat_is_searched},
    {Code::driver_library_missing, module_without_libcuda},
    {Code::driver_not_loaded, nvidia_smi_failed},
    {Code::driver_too_old, driver_is_old},
    {Code::fabric_manager, has_nvswitch},
    {Code::hsa_override_wrong, no_override_is_shown},
    {Code::library_not_on_path, is_system_library},
    {Code::no_gpu, nvidia_smi_failed},
    {Code::runtime_version_mismatch, is_current_or_unversioned},
    {Code::secure_boot, secure_boot_is_on},
    {Code::visible_devices, masks_first_gpu},
    {Code::wrong_vendor_build, speaks_of_amd},
    {Code::wrong_vendor_build, by_usual_build},
    {Code::wsl_runtime, under_wsl}};

}  // namespace

std::optional<Hint> hint_on(Code cause, const Case& subject) {
  for (const auto& [code, lean] : kHints)
    if (Lean hint = code == cause ? lean(subject) : std::nullopt) return hint;
  return std::nullopt;
}

}  // namespace gpuwhy
