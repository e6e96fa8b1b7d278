// bitsandbytes ships a library per CUDA and ROCm version, and picks one by torch's.
#include "base/path.h"
#include "base/version.h"
#include "gather/software/frameworks/frameworks.h"

namespace gpuwhy {
namespace {

/// "128" is 12.8, but ROCm's "714" is 7.14.
Version version_of_tag(std::string_view tag, Backend backend) {
  if (tag.size() < 2) return {};
  const size_t major_digits = backend == Backend::cuda || tag[0] == '1' ? 2 : 1;
  return Version(strf("{}.{}", tag.substr(0, major_digits), tag.substr(major_digits)));
}

/// From 0.50 it settles for the nearest minor version, preferring an older one.
std::string nearest_binary(const Strings& binaries, const std::string& prefix,
                           const Version& wanted, Backend backend) {
  std::map<Version, std::string> same_major;
  for (const std::string& path : binaries)
    if (const Version version = version_of_tag(before(after(path, prefix), "."), backend);
        version.shares(wanted, 1))
      same_major[version] = path;
  if (same_major.empty()) return {};
  const auto above = same_major.upper_bound(wanted);
  return (above == same_major.begin() ? above : std::prev(above))->second;
}

}  // namespace

void read_bitsandbytes(Survey& survey) {
  const std::string folder = survey.site.module_folder("bitsandbytes");
  const Package* torch = survey.build.package("torch");
  if (folder.empty() || !torch) return;
  Package package = survey.new_package("bitsandbytes", Framework::bitsandbytes, folder,
                                       survey.site.find("bitsandbytes"));
  package.parent = "torch";
  package.also_for_cpu = true;
  const Backend backend = torch->backend.value;
  const Version runtime(Version(torch->runtime_version.value).head(2));
  Importer importer(survey, package);
  // On Intel's GPUs it falls back on torch's own operations.
  if (backend == Backend::cpu || backend == Backend::xpu) return importer.finish();

  const std::string prefix = "/libbitsandbytes_" + to_string(backend);
  const std::string suffix = survey.on_windows() ? ".dll" : ".so";
  const std::string forced = survey.variable(strf("BNB_{}_VERSION", upper(to_string(backend))));
  std::string path =
      folder + prefix + (forced.empty() ? replace_all(runtime.head(2), ".", "") : forced) + suffix;
  const Strings binaries = survey.tree.glob(folder, prefix + "*" + suffix);
  if (forced.empty() && Version(package.version) >= Version("0.50.dev0"))
    if (std::string near = nearest_binary(binaries, prefix, runtime, backend); !near.empty())
      path = std::move(near);

  const auto load = [&](const std::string& library) {
    if (importer.ok() && !importer.load(library, {.need = Need::gpu}) &&
        !survey.tree.exists(library))
      for (const std::string& other : binaries)
        survey.build.loads.back().alternatives.push_back({other});
    importer.add_own_library(library);
  };
  // Older releases have a second library, for the GPUs that cuBLASLt's 8-bit products leave out.
  constexpr int kTuring = 75;
  if (const std::string plain = path.substr(0, path.rfind(suffix)) + "_nocublaslt" + suffix;
      survey.tree.exists(plain)) {
    importer.add_variant({.backend = {FactState::known, backend, path}, .oldest_sm = kTuring},
                         [&] { load(path); });
    importer.add_variant({.backend = {FactState::known, backend, plain}}, [&] { load(plain); });
  } else {
    load(path);
  }
  importer.finish();
}

}  // namespace gpuwhy
