#include "judge/diff/traits.h"

#include <set>

namespace gpuwhy {
namespace {

using enum Trait::Kind;

/// CMake's spellings of true and false.
std::string as_switch(const std::string& value) {
  const std::string word = upper(value);
  return one_of(word, {"1", "ON", "TRUE", "YES"})    ? "ON"
         : one_of(word, {"0", "OFF", "FALSE", "NO"}) ? "OFF"
                                                     : value;
}

/// Hands each setting out once, so that those which are left can be listed as they are.
class Settings {
 public:
  explicit Settings(StringMap all) : all_(std::move(all)) {}

  /// The first of these that is set.
  std::string take(std::initializer_list<const char*> keys) {
    std::string value;
    for (const char* key : keys) {
      if (value.empty()) value = lookup(all_, key);
      all_.erase(key);
    }
    return value;
  }
  const StringMap& rest() const { return all_; }

 private:
  StringMap all_;
};

/// "none", "yes", or the version.
std::string feature(const std::string& state, const std::string& version) {
  if (as_switch(state) == "OFF") return kNone;
  if (!version.empty()) return version;
  return as_switch(state) == "ON" ? "yes" : "";
}

std::string abi_name(const std::string& flag) {
  if (flag.empty()) return {};
  return flag == "1" ? "C++11" : "pre-C++11";
}

std::string blas_of(Settings& settings) {
  const std::string name = lower(settings.take({"BLAS_INFO"}));
  const std::string mkl = as_switch(settings.take({"mkl", "USE_MKL"}));
  const std::string version = settings.take({"mkl_version"});
  if (as_switch(settings.take({"USE_EIGEN_FOR_BLAS"})) == "ON") return "none (Eigen)";
  if (name == "mkl" || (name.empty() && mkl == "ON"))
    return version.empty() ? "MKL" : "MKL " + version;
  return name == "open" ? "OpenBLAS" : name;
}

std::string runtime_of(const Package& package) {
  if (package.backend.is(Backend::cpu)) return kNone;
  if (!package.backend.known() || !package.runtime_version.known()) return {};
  return strf("{} {}", package.backend.is(Backend::rocm) ? "HIP" : "CUDA",
              before(package.runtime_version.value, "-"));
}

std::string archs_of(const Package& package, CodeKind kind) {
  if (package.backend.is(Backend::cpu)) return kNone;
  const auto groups = baseline(package.libraries, vendor_of(package.backend.value));
  if (!is_fully_read(package) || groups.empty()) return {};
  const Strings archs = arch_names(common_archs(groups, kind));
  return archs.empty() ? kNone : join(archs, " ");
}

bool is_warning_flag(std::string_view flag) {
  return (flag.starts_with("-W") && !starts_with_any(flag, {"-Wl,", "-Wa,", "-Wp,"})) ||
         one_of(flag, {"-w", "-pedantic"}) || flag.starts_with("-fdiagnostics");
}

std::string flags_of(const std::string& text, bool warnings) {
  if (text.empty()) return {};
  std::set<std::string> flags;
  for (const std::string& flag : words(text))
    if (is_warning_flag(flag) == warnings) flags.insert(flag);
  return flags.empty() ? kNone : join({flags.begin(), flags.end()}, " ");
}

}  // namespace

std::vector<Trait> traits_of(const Catalog& catalog, const Build& build, const Package& package) {
  Settings settings(package.settings);
  // These repeat what the version, the backend and the code itself show.
  settings.take({"TORCH_VERSION", "CUDA_VERSION", "USE_CUDA", "USE_ROCM", "arch_list", "nvcc_flags",
                 "build_info", "cuda_must_match", "LAPACK_INFO"});
  const std::string flags = settings.take({"CXX_FLAGS"});
  const std::string abi = settings.take({"cxx11_abi"});
  const std::string python =
      package.python_tag.known() ? package.python_tag.value : build.python.version.value;
  const bool cuda = package.backend.is(Backend::cuda);
  const std::string not_cuda = package.backend.known() ? kNone : "";
  const auto part = [&](std::initializer_list<const char*> state, const char* version) {
    return feature(settings.take(state), settings.take({version}));
  };

  std::vector<Trait> traits{
      {"version", "version", package.version, refinable},
      {"python", "Python", python},
      {"commit", "commit", settings.take({"COMMIT_SHA", "git_version"}), refinable},
      {"cpu", "CPU", build.cpu.value},
      {"backend", "backend", package.backend.known() ? title(package.backend.value) : ""},
      {"runtime", "runtime", runtime_of(package), refinable},
      {"compiler", "compiler", settings.take({"compiler"}), refinable},
      {"cxx11_abi", "C++ ABI", abi_name(abi)},
      {"blas", "BLAS", blas_of(settings), refinable},
      {"lapack", "LAPACK", feature(settings.take({"lapack"}), "")},
      {"magma", "MAGMA", part({"magma"}, "magma_version"), refinable},
      {"onednn", "oneDNN", part({"onednn", "USE_MKLDNN"}, "onednn_version"), refinable},
      {"cudnn", "cuDNN", part({"cudnn", "USE_CUDNN"}, "CUDNN_VERSION"), refinable},
      {"miopen", "MIOpen", part({"miopen"}, "miopen_version"), refinable},
      {"archs", "GPU code", archs_of(package, CodeKind::native), set},
      {"ptx", "PTX", cuda ? archs_of(package, CodeKind::ptx) : not_cuda, set},
      {"driver", "NVIDIA driver",
       cuda ? catalog.driver_for_cuda(package.runtime_version.value) : not_cuda},
      {"glibc", "lowest glibc", settings.take({"lowest_glibc"})},
      {"providers", "providers", join(package.providers, " "), set},
      {"CXX_FLAGS", "compiler flags", flags_of(flags, false), set},
      {"warning_flags", "warning flags", flags_of(flags, true), folded}};
  for (const auto& [line, key] : {std::pair("nnpack", "USE_NNPACK"),
                                  {"openmp", "USE_OPENMP"},
                                  {"cusparselt", "USE_CUSPARSELT"}})
    traits.push_back({key, key, as_switch(settings.take({key, line}))});
  for (const auto& [key, value] : settings.rest()) traits.push_back({key, key, as_switch(value)});
  return traits;
}

std::string trait(const std::vector<Trait>& traits, std::string_view key) {
  const auto found = std::ranges::find(traits, key, &Trait::key);
  return found == traits.end() ? "" : found->value;
}

}  // namespace gpuwhy
