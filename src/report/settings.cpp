#include "report/settings.h"

#include "base/escape.h"
#include "model/vendors.h"
#include "report/answer.h"

namespace gpuwhy {
namespace {

Result<void> check_printable(const StringMap& values) {
  for (const auto& [name, value] : values)
    if (printable(value) != value)
      return fail("{} is {}, and this format cannot hold its control characters", name, value);
  return {};
}

Result<void> check_for_cmake(const StringMap& values) {
  for (const auto& [name, value] : values)
    if (value.starts_with('/') && contains(value, ";"))
      return fail("{} is {}, and CMake would split that path at its ';'", name, value);
  return check_printable(values);
}

Result<std::string> shell_file(const StringMap& values) {
  GPUWHY_CHECK(check_printable(values));
  std::string text = "# shellcheck shell=sh disable=SC2016,SC2089,SC2090,SC1003\n";
  for (const auto& [name, value] : values) text += export_line(name, value) + "\n";
  return text;
}

/// Bracket arguments take everything literally, up to a closing bracket with as many "=".
Result<std::string> cmake_cache(const StringMap& values) {
  GPUWHY_CHECK(check_for_cmake(values));
  std::string text;
  for (const auto& [name, value] : values) {
    std::string fence = "=";
    while (contains(value + "]", "]" + fence + "]")) fence += "=";
    text +=
        strf("set({} [{}[{}]{}] CACHE STRING \"From gpuwhy\" FORCE)\n", name, fence, value, fence);
  }
  return text;
}

}  // namespace

Result<Strings> cmake_arguments(const Configuration& configuration) {
  GPUWHY_CHECK(check_for_cmake(configuration.cmake));
  Strings arguments;
  for (const auto& [name, value] : configuration.cmake)
    arguments.push_back(strf("-D{}={}", name, value));
  return arguments;
}

Result<std::string> write_settings(const Configuration& configuration, const std::string& format) {
  if (one_of(format, {"cmake-args", "cmake-cache"}) && configuration.cmake.empty())
    return fail("{} is configured through the environment; use --format env",
                configuration.project);
  if (format == "cmake-cache") return cmake_cache(configuration.cmake);
  if (format == "alibuild-key")
    return "alibuild_system_replace: " + configuration.alibuild_key + "\n";
  if (one_of(format, {"ort-init", "gpu-features"})) return shell_file(configuration.exports);
  if (format == "env") {
    // CMake reads these from the environment too.
    StringMap values = configuration.env;
    for (const auto& [setting, variable] : {std::pair("CMAKE_CUDA_COMPILER", "CUDACXX"),
                                            {"CMAKE_CUDA_HOST_COMPILER", "CUDAHOSTCXX"},
                                            {"CMAKE_CUDA_ARCHITECTURES", "CUDAARCHS"},
                                            {"CUDAToolkit_ROOT", "CUDAToolkit_ROOT"},
                                            {"CMAKE_HIP_COMPILER", "HIPCXX"}})
      if (configuration.cmake.contains(setting))
        values[variable] = lookup(configuration.cmake, setting);
    values.insert(configuration.exports.begin(), configuration.exports.end());
    return shell_file(values);
  }
  GPUWHY_TRY(arguments, cmake_arguments(configuration));
  return shell_line(format == "build-args" ? configuration.build_arguments : arguments) + "\n";
}

std::string alibuild_error(std::string_view message) {
  std::string plain(message);
  std::ranges::replace_if(
      plain, [](char c) { return !is_letter(c) && !is_digit(c) && c != '.'; }, ' ');
  return "alibuild_system_replace: error-" + join(words(plain), "_") + "\n";
}

void show_configuration(Page& page, const Configuration& configuration) {
  const std::string name =
      configuration.project + (configuration.version.empty() ? "" : " " + configuration.version);
  const std::optional<Backend>& backend = configuration.backend;
  if (configuration.failed())
    show_verdict(page, Verdict::fails, name + " cannot be configured as asked");
  else if (!backend)
    page.line(strf("{} finds these GPU features here", name), Tone::strong);
  else
    page.line(strf("{} will be built for {}", name,
                   backend == Backend::cpu ? strf("the CPU only ({})", configuration.why_cpu)
                                           : title(*backend)),
              Tone::strong);
  for (const Evidence& decision : configuration.decisions)
    page.put("  " + decision.fact)
        .line(page.verbose() ? strf("  ({})", to_string(decision.source)) : "", Tone::faint);
  for (const auto& [label, values] :
       {std::pair("cmake", &configuration.cmake), {"env", &configuration.env}}) {
    std::string_view shown = label;
    if (!values->empty()) page.gap();
    for (const auto& [key, value] : *values)
      page.verbatim(std::exchange(shown, ""), strf("{}={}", key, value));
  }
  Shown shown;
  for (const Finding& finding : configuration.findings) shown.push_back(&finding);
  if (page.verbose())
    show_findings(page, configuration.findings);
  else
    show_faults(page, shown);
}

}  // namespace gpuwhy
