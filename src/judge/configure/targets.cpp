#include "judge/configure/targets.h"

#include "base/version.h"
#include "catalog/gpu_names.h"

namespace gpuwhy {
namespace {

std::optional<Target> parse_target(const std::string& word) {
  using Form = Target::Form;
  std::string text = lower(word);
  Form form = text.starts_with("compute_") ? Form::ptx : Form::plain;
  for (const auto& [ending, meaning] :
       {std::pair("-real", Form::machine_code), {"-virtual", Form::ptx}, {"+ptx", Form::both}}) {
    if (!text.ends_with(ending)) continue;
    text = before(text, ending);
    form = meaning;
  }
  auto arch = parse_arch(text);
  if (!arch) arch = parse_arch("sm_" + text);
  if (!arch || (arch->vendor == Vendor::amd && form != Form::plain)) return std::nullopt;
  return Target{*arch, form};
}

std::vector<Target> of_vendor(std::vector<Target> targets, Vendor vendor) {
  std::erase_if(targets, [&](const Target& target) { return target.arch.vendor != vendor; });
  return targets;
}

std::vector<Target> gpu_targets(const ConfigureInputs& inputs) {
  std::vector<Target> targets;
  for (const Arch& arch : inputs.gpus) add_once(targets, Target{arch});
  std::ranges::sort(targets, {}, &Target::arch);
  return targets;
}

bool can_compile_sm(const Catalog& catalog, const Version& cuda, const Arch& arch) {
  const CudaToolkit* row = nullptr;
  for (const CudaToolkit& each : catalog.cuda_toolkits)
    if (each.newest_sm > 0 && Version(each.cuda) <= cuda) row = &each;
  if (!row || arch.sm < row->oldest_sm || (arch.suffix && arch.sm < 90)) return false;
  if (arch.sm > row->newest_sm) return cuda > Version(catalog.cuda_toolkits.back().cuda);
  // The numbers have gaps, and some that lie inside the range came later or were renamed.
  if (catalog.came_later(arch.sm, *row)) return false;
  if (std::ranges::find(catalog.cuda_toolkits, arch.sm, &CudaToolkit::adds_sm) !=
      catalog.cuda_toolkits.end())
    return true;
  if (arch.sm == 101) return cuda < Version("13");
  if (arch.sm == 110 || arch.sm == 88) return cuda >= Version("13");
  if ((arch.sm == 103 || arch.suffix == 'f') && (cuda < Version("12.9") || arch.sm < 100))
    return false;
  return std::ranges::any_of(catalog.gpu_names,
                             [&](const GpuName& gpu) { return gpu.arch.sm == arch.sm; });
}

/// CMake's "all" and "all-major": machine code for what the toolkit knows, and PTX for the newest.
std::vector<Target> all_of_toolkit(const ConfigureInputs& inputs, bool only_major) {
  const auto toolkit = std::ranges::find(inputs.toolkits, Backend::cuda, &Toolkit::backend);
  const Version cuda(toolkit == inputs.toolkits.end() ? inputs.catalog.cuda_toolkits.back().cuda
                                                      : toolkit->version.value);
  std::vector<Target> targets;
  for (const GpuName& gpu : inputs.catalog.gpu_names)
    if (gpu.arch.vendor == Vendor::nvidia && can_compile_sm(inputs.catalog, cuda, gpu.arch))
      add_once(targets, Target{gpu.arch, Target::Form::machine_code});
  std::ranges::sort(targets, {}, &Target::arch);
  if (targets.empty()) return targets;
  const int oldest = targets[0].arch.sm;
  std::erase_if(targets, [&](const Target& target) {
    return only_major && target.arch.sm % 10 != 0 && target.arch.sm != oldest;
  });
  targets.back().form = Target::Form::plain;
  return targets;
}

/// The names that TORCH_CUDA_ARCH_LIST takes.
std::string spell_out_generations(const std::string& field) {
  static const StringMap generations{{"maxwell", "5.0 5.2+PTX"},
                                     {"pascal", "6.0 6.1+PTX"},
                                     {"volta", "7.0+PTX"},
                                     {"turing", "7.5+PTX"},
                                     {"ampere", "8.0 8.6+PTX"},
                                     {"ampere+tegra", "8.7"},
                                     {"ada", "8.9+PTX"},
                                     {"hopper", "9.0+PTX"},
                                     {"blackwell", "10.0 10.3 12.0 12.1+PTX"}};
  Strings parts = words(field);
  for (std::string& part : parts) {
    const std::string targets = lookup(generations, lower(part));
    if (targets.empty() && !parse_target(part)) return field;  // a GPU's name, such as RTX 6000 Ada
    if (!targets.empty()) part = targets;
  }
  return join(parts, " ");
}

}  // namespace

Result<std::optional<bool>> read_switch(const StringMap& settings, std::string_view name) {
  const std::string value = lower(trim(lookup(settings, name)));
  if (value.empty()) return std::nullopt;
  if (one_of(value, {"1", "on", "true", "yes"})) return true;
  if (one_of(value, {"0", "off", "false", "no"})) return false;
  return fail("{} is '{}'; it takes 1, ON, true or yes, or 0, OFF, false or no", name,
              lookup(settings, name));
}

Result<std::vector<Target>> parse_targets(const ConfigureInputs& inputs, const std::string& text,
                                          const std::string& source) {
  std::vector<Target> targets;
  for (const std::string& typed : words(text, ",;")) {
    const std::string field = spell_out_generations(typed);
    std::vector<Target> found;
    for (const std::string& word : words(field))
      if (const auto target = parse_target(word)) found.push_back(*target);
    if (lower(trim(field)) == "native") {
      found = gpu_targets(inputs);
      if (found.empty())
        return fail("{} is 'native', and there is no GPU here; name the architectures", source);
    } else if (one_of(lower(trim(field)), {"all", "all-major"})) {
      found = all_of_toolkit(inputs, contains(field, "-"));
    } else if (found.size() != words(field).size()) {
      const auto gpu = find_gpu(inputs.catalog, field);
      if (!gpu)
        return fail(
            "{} has '{}'; it takes a list such as sm_86,sm_89 or 8.6;9.0+PTX or 80-real;75-virtual "
            "or gfx90a, GPU names, or native",
            source, trim(field));
      found = {{gpu->arch}};
    }
    for (const Target& target : found) add_once(targets, target);
  }
  return targets;
}

Result<TargetList> choose_targets(const ConfigureInputs& inputs, Vendor vendor,
                                  const Strings& variables, const std::string& fallback) {
  GPUWHY_TRY(flagged, parse_targets(inputs, inputs.archs, "--arch"));
  if (auto own = of_vendor(flagged, vendor); !own.empty())
    return TargetList{own, "--arch", true, true};
  const std::vector<Target> gpus = of_vendor(gpu_targets(inputs), vendor);
  if (inputs.gpus_named && !gpus.empty())
    return TargetList{gpus, "the machines that were named", true};
  for (const std::string& name : variables) {
    GPUWHY_TRY(listed, parse_targets(inputs, inputs.variable(name), name));
    if (listed.empty()) continue;
    if (auto own = of_vendor(listed, vendor); !own.empty()) return TargetList{own, name, true};
    return fail("{} is '{}'; it takes {}", name, inputs.variable(name),
                vendor == Vendor::amd ? "AMD targets such as gfx90a"
                                      : "NVIDIA architectures such as sm_86 or 8.6");
  }
  if (!gpus.empty()) return TargetList{gpus, "this machine's GPUs"};
  GPUWHY_TRY(assumed, parse_targets(inputs, fallback, "the default"));
  return TargetList{assumed, "the default, as there is no such GPU here"};
}

std::string for_cmake(const std::vector<Target>& targets) {
  Strings entries;
  for (const auto& [arch, form] : targets) {
    std::string entry = replace_all(to_string(arch), "sm_", "");
    if (form == Target::Form::machine_code) entry += "-real";
    if (form == Target::Form::ptx) entry += "-virtual";
    add_once(entries, entry);
  }
  return join(entries, ";");
}

std::string for_torch(const std::vector<Target>& targets) {
  Strings entries;
  for (const auto& [arch, form] : targets) {
    std::string entry = strf("{}.{}", arch.sm / 10, arch.sm % 10);
    if (arch.suffix) entry += arch.suffix;
    if (form >= Target::Form::ptx) entry += "+PTX";
    add_once(entries, arch.vendor == Vendor::amd ? to_string(arch) : entry);
  }
  return join(entries, ";");
}

std::string cannot_compile(const Catalog& catalog, const Toolkit& toolkit, const Arch& arch) {
  const bool able = [&] {
    if (toolkit.backend == Backend::cuda)
      return !toolkit.version.known() ||
             can_compile_sm(catalog, Version(toolkit.version.value), arch);
    const Part* hip = toolkit.part("HIP compiler");
    if (!hip || arch.gfx == "amdgcnspirv") return true;
    if (hip->traits.empty()) return catalog.amd_target(arch) || contains(arch.gfx, "generic");
    return has(hip->traits, arch.gfx);
  }();
  return able ? ""
              : strf("{} {} cannot compile for {}", title(toolkit.backend), toolkit.version.value,
                     to_string(arch));
}

}  // namespace gpuwhy
