// alidist's gpu-system package: which GPU features the machine can build, for both vendors at once.
#include "base/version.h"
#include "judge/configure/choose.h"
#include "judge/configure/configure.h"

namespace gpuwhy {
namespace {

constexpr const char* kForce = "ALIBUILD_O2_FORCE_GPU";

/// With 0 for padding, as a package's version cannot hold "=".
std::string base32(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  std::string out;
  for (size_t bit = 0; bit < bytes.size() * 8; bit += 5) {
    const auto byte = [&](size_t at) {
      return at < bytes.size() ? static_cast<unsigned>(static_cast<unsigned char>(bytes[at])) : 0U;
    };
    out += kDigits[(byte(bit / 8) << 8 | byte(bit / 8 + 1)) >> (11 - bit % 8) & 31];
  }
  out.resize((out.size() + 7) / 8 * 8, '0');
  return out;
}

class Features {
 public:
  Features(const ConfigureInputs& inputs, AliMode mode, Configuration& out)
      : inputs_(inputs), mode_(mode), out_(out) {}

  /// `variable` ends the name of the override, and `exported` that of the result.
  Result<bool> decide(const std::string& name, const std::string& variable,
                      const std::string& exported, const Candidate& found, bool has_auto) {
    const std::string overriding = strf("{}_{}", kForce, variable);
    GPUWHY_TRY(forced, inputs_.flag(overriding));
    const bool probing = mode_ == AliMode::detect || mode_ == AliMode::force;
    const bool on = mode_ != AliMode::disable && forced.value_or(probing && found.usable());
    const bool later = mode_ == AliMode::on_the_fly && has_auto && !on;
    std::pair<std::string, std::string> state{"0", "off"};  // as exported, and in words
    if (later) state = {"auto", "left to O2"};
    if (on) state = {"1", "on"};
    out_.exports[strf("O2_GPU_{}_AVAILABLE", exported)] = state.first;
    const bool flagged = probing && found.targets.by_flag;
    const bool demanded = (mode_ == AliMode::force || flagged) && forced != false;
    const char* demanded_by = flagged ? "--arch" : kForce;
    if (!found.usable() && (demanded || (probing && !forced && found.toolkit)))
      out_.findings.push_back(cannot_build(name, found, demanded ? demanded_by : ""));
    if (!found.usable() && demanded) out_.unbuildable.push_back(name);
    std::string decided_by = probing ? "detection" : kForce;
    if (forced && mode_ != AliMode::disable) decided_by = overriding;
    out_.decisions.push_back({strf("{}: {}", name, state.second), decided_by});
    if (on) key_.push_back(lower(exported));
    return on;
  }

  void add_details(const std::string& exported, const Candidate& found) {
    const bool probed = mode_ <= AliMode::force && found.usable();
    if (probed) key_.back() += "_" + found.toolkit->version.value;
    if (probed || found.targets.asked_for) {
      const std::string archs = for_cmake(found.targets.targets);
      out_.exports[strf("O2_GPU_{}_AVAILABLE_ARCH", exported)] = archs;
      key_.back() += strf("_arch@{}@", replace_all(replace_all(archs, ";", "#"), "-", "_"));
    }
    if (!probed) return;
    note_choice(found, out_);
    out_.exports[strf("O2_GPU_{}_HOME", exported)] = found.toolkit->path;
    key_.back() += "_home_" + base32(found.toolkit->path + "\n");
  }

  std::string key() const {
    Strings parts = key_;
    if (mode_ == AliMode::on_the_fly) parts.insert(parts.begin(), "auto");
    return parts.empty() ? "none" : join(parts, "-");
  }

 private:
  const ConfigureInputs& inputs_;
  AliMode mode_;
  Configuration& out_;
  Strings key_;
};

/// A library that is of use only on top of something else that is on.
Candidate on_top(const Candidate& base, bool base_on, const std::string& base_name,
                 const Strings& parts) {
  Candidate candidate{base.backend, base_on ? base.toolkit : nullptr};
  if (!candidate.toolkit) return {.backend = base.backend, .missing = {"it needs " + base_name}};
  for (const std::string& name : parts)
    if (!candidate.toolkit->part(name)) candidate.missing.push_back("it lacks " + name);
  return candidate;
}

}  // namespace

Result<AliMode> ali_mode(const ConfigureInputs& inputs) {
  const std::string value = lower(inputs.variable(kForce));
  if (one_of(value, {"", "0", "off", "false", "no", "auto", "fullauto"})) return AliMode::detect;
  if (one_of(value, {"1", "on", "true", "yes", "force", "ci"})) return AliMode::force;
  if (value == "onthefly") return AliMode::on_the_fly;
  if (value == "manual") return AliMode::manual;
  if (value == "disable") return AliMode::disable;
  return fail("{} is '{}'; it takes 0, auto, fullauto, onthefly, 1, force, ci, manual or disable",
              kForce, inputs.variable(kForce));
}

void expand_ali_archs(ConfigureInputs& inputs) {
  const AliMode mode = ali_mode(inputs).value_or(AliMode::detect);
  for (const auto& [name, list] : {std::pair("CUDA", "80-real;86-real;89-real;120-real;75-virtual"),
                                   {"HIP", "gfx906;gfx908"}}) {
    const std::string variable = strf("{}_{}_ARCH", kForce, name);
    const bool implied = inputs.variable(variable).empty() && mode == AliMode::force &&
                         inputs.project == "gpu-system";
    if (implied || inputs.variable(variable) == "default") inputs.variables[variable] = list;
    if (mode == AliMode::disable) inputs.variables.erase(variable);
  }
}

Result<void> configure_gpu_system(const ConfigureInputs& inputs, Configuration& out) {
  if (!inputs.backend.empty())
    return fail(
        "gpu-system reports on every backend, so it takes no --backend; set {}_CUDA or {}_HIP "
        "instead",
        kForce, kForce);
  GPUWHY_TRY(mode, ali_mode(inputs));
  GPUWHY_TRY(cuda, examine(inputs, {Backend::cuda,
                                    "12.8",
                                    {"nvcc", "cudart", "Thrust"},
                                    {strf("{}_CUDA_ARCH", kForce)},
                                    "75-virtual"}));
  GPUWHY_TRY(rocm, examine(inputs, {Backend::rocm,
                                    "6.3",
                                    {"HIP compiler", "HIP", "hipcub", "rocprim", "rocthrust",
                                     "hipcc", "hipify-perl"},
                                    {strf("{}_HIP_ARCH", kForce)},
                                    "gfx906;gfx908"}));

  Features features(inputs, mode, out);
  GPUWHY_TRY(has_cuda, features.decide("CUDA", "CUDA", "CUDA", cuda, true));
  if (has_cuda) features.add_details("CUDA", cuda);
  GPUWHY_TRY(has_rocm, features.decide("ROCm", "HIP", "ROCM", rocm, true));
  if (has_rocm) features.add_details("ROCM", rocm);
  GPUWHY_CHECK(features.decide(
      "OpenCL", "OPENCL", "OPENCL",
      {.missing =
           inputs.opencl ? Strings() : Strings{"its headers and libOpenCL.so were not found"}},
      true));

  GPUWHY_TRY(
      has_miopen,
      features.decide(
          "MIOpen", "MIOPEN", "MIOPEN",
          on_top(rocm, has_rocm, "ROCm",
                 words("MIOpen hipblaslt hiprand hipblas hipsparse hipfft rocblas rocrand rccl")),
          false));
  Candidate migraphx = on_top(rocm, has_miopen, "MIOpen", {"MIGraphX"});
  if (migraphx.usable() && !has(migraphx.toolkit->part("MIGraphX")->traits, "fp4x2"))
    migraphx.missing = {"its MIGraphX lacks the fp4x2 type, which came with ROCm 7.1"};
  GPUWHY_CHECK(features.decide("MIGraphX", "MIGRAPHX", "MIGRAPHX", migraphx, false));
  GPUWHY_TRY(has_cudnn, features.decide("cuDNN", "CUDNN", "CUDNN",
                                        on_top(cuda, has_cuda, "CUDA", {"cuDNN"}), false));
  GPUWHY_CHECK(features.decide("TensorRT", "TENSORRT", "TENSORRT",
                               on_top(cuda, has_cudnn, "cuDNN", {"TensorRT"}), false));

  // Older aliBuild cannot make a version out of a key.
  const std::string alibuild = inputs.variable("ALIBUILD_VERSION");
  out.alibuild_key =
      !alibuild.empty() && Version(alibuild) < Version("1.17.40") ? "none" : features.key();
  out.env = out.exports;
  return {};
}

}  // namespace gpuwhy
