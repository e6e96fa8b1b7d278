#include "judge/advise_other_systems.h"

#include "base/path.h"
#include "catalog/messages.h"

namespace gpuwhy {
namespace {

bool has_own_index(const Release& release) {
  return profile_named(release.package).publishing.tags_versions;
}

/// PyTorch's index has its CUDA builds for Windows too, and PyPI has none of them.
Catalog windows_catalog(const Catalog& catalog) {
  Catalog windows = catalog;
  std::erase_if(windows.releases, [](const Release& release) {
    return release.backend == Backend::rocm ||
           !profile_named(release.package).publishing.on_windows;
  });
  const auto cpu = std::ranges::find_if(windows.releases, [](const Release& release) {
    return has_own_index(release) && release.index.ends_with("/cpu");
  });
  const std::string index(cpu == windows.releases.end() ? "" : before(cpu->index, "/cpu"));
  for (Release& release : windows.releases)
    if (has_own_index(release) && release.index.empty())
      release.index = path_join(index, release.variant);
  return windows;
}

/// The cause's own words for this system.
Fix general_fix(const Cause* cause, const Host& host) {
  if (cause && cause->arises_elsewhere && (is_windows(host) || cause->windows_fix.empty()))
    return {cause->windows_fix.empty() ? cause->fix : cause->windows_fix};
  if (is_macos(host)) return {"Install the package again, in its build for this Mac."};
  return {
      "If this came from WSL or a container, run gpuwhy in there: it does not arise on Windows."};
}

}  // namespace

Fix fix_without_linux(const Catalog& catalog, const Finding& finding, const Host& host,
                      bool has_linux_files, const std::function<Fix(const Catalog&)>& fix_with) {
  const Remedy& remedy = finding.remedy;
  const Cause* cause = find_cause(finding.code);
  if (is_macos(host) &&
      has(std::array{Code::cpu_only_build, Code::no_gpu, Code::wrong_vendor_build}, finding.code))
    return {R"(A Mac has no CUDA. Have the program use the "mps" device, or the CPU.)"};
  // The catalog knows only CUDA builds to exist for Windows.
  const bool has_builds = is_windows(host) && host.has_gpu(Vendor::nvidia);
  const auto without_commands = [&] {
    const bool names_the_target = is_windows(host) && finding.code == Code::arch_not_in_build;
    return names_the_target ? Fix{remedy.text} : general_fix(cause, host);
  };
  if (remedy.linux_only) return general_fix(cause, host);
  if (remedy.installs() && (!has_builds || has_linux_files)) return without_commands();
  Fix fix = remedy.installs() ? fix_with(windows_catalog(catalog)) : fix_with(catalog);
  if (remedy.installs() && fix.commands.empty()) return without_commands();
  // Both of Windows' shells take double quotes.
  if (is_windows(host))
    for (std::string& command : fix.commands) command = replace_all(command, "'", "\"");
  return fix;
}

}  // namespace gpuwhy
