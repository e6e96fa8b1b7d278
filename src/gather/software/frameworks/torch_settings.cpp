// PyTorch's build settings. Upper-case keys are those of "Build settings:" in
// torch.__config__.show(); lower-case keys stand for its other lines.
#include "base/path.h"
#include "base/version.h"
#include "formats/c_header.h"
#include "formats/string_pointers.h"
#include "gather/software/frameworks/frameworks.h"

namespace gpuwhy {
namespace {

std::string header(const Survey& survey, const Strings& roots, const char* name) {
  for (const std::string& root : roots)
    if (std::string text = survey.tree.text(strf("{}/include/{}", root, name));
        !root.empty() && !text.empty())
      return text;
  return {};
}

void read_headers(const Survey& survey, const Strings& roots, StringMap& settings) {
  settings.merge(parse_build_strings(header(survey, roots, "caffe2/core/macros.h")));
  StringMap defines = parse_defines(header(survey, roots, "ATen/Config.h"));
  defines.merge(parse_defines(header(survey, roots, "ATen/cuda/CUDAConfig.h")));
  defines.merge(parse_defines(header(survey, roots, "ATen/hip/HIPConfig.h")));
  const std::pair<const char*, const char*> switches[] = {
      {"AT_BUILD_WITH_LAPACK", "lapack"}, {"AT_MKL_ENABLED", "mkl"},
      {"AT_MKLDNN_ENABLED", "onednn"},    {"AT_NNPACK_ENABLED", "nnpack"},
      {"AT_PARALLEL_OPENMP", "openmp"},   {"AT_CUDNN_ENABLED", "cudnn"},
      {"AT_MAGMA_ENABLED", "magma"},      {"AT_CUSPARSELT_ENABLED", "cusparselt"}};
  for (const auto& [macro, key] : switches)
    if (const std::string value = lookup(defines, macro); one_of(value, {"0", "1"}))
      settings[key] = value == "1" ? "ON" : "OFF";
  if (const std::string flags = lookup(defines, "NVCC_FLAGS_EXTRA"); !flags.empty())
    settings["nvcc_flags"] = flags;
}

/// The newest of the compilers that left their name: the others built the C library's start files.
Result<std::string> compiler_of(const Elf& elf) {
  const Section* section = elf.section(".comment");
  if (!section) return fail("no .comment section");
  GPUWHY_TRY(text, elf.contents(*section));
  if (contains(text, "clang version"))
    return fail("GCC's and Clang's names cannot be told apart by role");
  Version newest;
  for (const std::string& entry : words(text, std::string_view("\0", 1)))
    if (entry.starts_with("GCC: "))
      newest = std::max(newest, Version(find_version(after(entry, ") "))));
  if (newest.empty()) return fail("no compiler is named");
  return "GCC " + newest.head(2);
}

/// oneDNN's version is three integers, followed by a pointer to its commit. The header that is
/// installed beside the library can be of another version.
Result<std::string> onednn_version(const Elf& elf) {
  Strings found;
  GPUWHY_CHECK(visit_string_pointers(elf, [&](uint64_t address, std::string_view text) {
    if (text.size() != 40 || text.find_first_not_of("0123456789abcdef") != std::string_view::npos)
      return;
    const auto numbers = read_at_address<std::array<uint32_t, 4>>(elf, address - 16);
    if (numbers && (*numbers)[0] > 0 && (*numbers)[0] < 20 && (*numbers)[1] < 100 &&
        (*numbers)[2] < 100)
      found.push_back(strf("{}.{}.{}", (*numbers)[0], (*numbers)[1], (*numbers)[2]));
  }));
  if (found.size() != 1) return fail("not found");
  return found[0];
}

bool is_arch_list(const std::string& text) {
  return std::ranges::all_of(words(text), [](const std::string& word) {
    return !contains(word, ".") && parse_arch(word).has_value();
  });
}

void read_from_libraries(const Survey& survey, const std::string& cpu_library,
                         const std::string& python_library, Package& package) {
  StringMap& settings = package.settings;
  if (const auto compiler = with_elf(survey.tree, cpu_library, compiler_of))
    settings["compiler"] = *compiler;
  if (const auto version = with_elf(survey.tree, cpu_library, onednn_version))
    settings["onednn_version"] = *version;
  // Short settings are compiled into instructions. This long one survives as a string.
  if (!settings.contains("CXX_FLAGS"))
    if (const Strings flags = strings_in(survey.tree, cpu_library, "-fvisibility-inlines-hidden");
        flags.size() == 1)
      settings["CXX_FLAGS"] = flags[0];

  std::string longest;
  for (const std::string& text :
       strings_in(survey.tree, python_library, package.backend.is(Backend::rocm) ? "gfx" : "sm_"))
    if (is_arch_list(text) && text.size() > longest.size()) longest = text;
  if (!longest.empty()) settings["arch_list"] = longest;
}

}  // namespace

void read_torch_settings(Survey& survey, const Strings& roots, const Process& process,
                         Package& package) {
  read_headers(survey, roots, package.settings);
  const auto locate = [&](const char* stem) {
    const Mapped* mapped = process.find(strf("{}.so*", stem));
    return mapped ? mapped->path : strf("{}/lib/{}.so", roots[0], stem);
  };
  const std::string cpu_library = locate("libtorch_cpu");
  if (const auto object = survey.objects.get(cpu_library)) {
    const auto& symbols = survey.objects.symbols(**object);
    if (symbols && symbols->defines("_ZN2at11show_configB5cxx11Ev"))
      package.settings["cxx11_abi"] = "1";
    if (symbols && symbols->defines("_ZN2at11show_configEv")) package.settings["cxx11_abi"] = "0";
  }
  // Images often have their headers removed. A build without LAPACK holds its own complaint.
  if (!package.settings.contains("lapack") &&
      !strings_in(survey.tree, cpu_library, "LAPACK library not found in compilation").empty())
    package.settings["lapack"] = "OFF";
  if (survey.detail == Detail::full)
    read_from_libraries(survey, cpu_library, locate("libtorch_python"), package);
}

}  // namespace gpuwhy
