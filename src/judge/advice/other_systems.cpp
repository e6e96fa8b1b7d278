#include "judge/advice/other_systems.h"

#include "catalog/messages.h"
#include "catalog/releases.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

/// PyPI's torch is a CUDA build on Linux alone, and its own index has that for Windows too.
Catalog with_own_indexes(const Catalog& catalog) {
  Catalog named = catalog;
  for (Release& release : named.releases) release = from_own_index(catalog, release);
  return named;
}

/// Windows' two shells take double quotes, as the others do.
Fix for_any_shell(Fix fix) {
  for (std::string& command : fix.commands)
    if (command.find_first_of("$`\\\"") == std::string::npos)
      command = replace_all(command, "'", "\"");
  return fix;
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
  // The catalog knows no ROCm builds to exist for Windows.
  const Gpu* main = main_gpu(host);
  const bool has_builds =
      is_windows(host) && (host.has_gpu(Vendor::nvidia) || (main && main->vendor == Vendor::intel));
  const auto without_commands = [&] {
    const bool names_the_target = is_windows(host) && finding.code == Code::arch_not_in_build;
    return names_the_target ? Fix{remedy.text} : general_fix(cause, host);
  };
  if (remedy.linux_only) return general_fix(cause, host);
  if (remedy.installs() && (!has_builds || has_linux_files)) return without_commands();
  Fix fix = remedy.installs() ? fix_with(catalog.for_system(Os::windows)) : fix_with(catalog);
  if (remedy.installs() && fix.commands.empty()) return without_commands();
  if (!is_windows(host)) return fix;
  if (!fix.commands.empty() && fix.place == Place::shell) fix.place = Place::powershell;
  return for_any_shell(std::move(fix));
}

Fix fix_for_any_system(const Catalog& catalog, const Remedy& remedy,
                       const std::function<Fix(const Catalog&)>& fix_with) {
  if (!remedy.linux_only)
    return for_any_shell(remedy.installs() ? fix_with(with_own_indexes(catalog))
                                           : fix_with(catalog));
  Fix fix = fix_with(catalog);
  if (!fix.commands.empty()) fix.add({"The commands are for Linux."});
  return fix;
}

}  // namespace gpuwhy
