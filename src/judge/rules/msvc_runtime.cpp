// Microsoft's C++ runtime, which is no part of Windows.
#include "base/path.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"
#include "model/powershell.h"

namespace gpuwhy {
namespace {

Remedy install_redistributable() {
  return steps(
      "Install the newest Visual C++ Redistributable, from https://aka.ms/vc14/vc_redist.x64.exe "
      "or as here.",
      {{"winget", "install", "--exact", "--id", "Microsoft.VCRedist.2015+.x64"}});
}

/// A copy beside the program or the package comes before Windows' own.
Remedy replace_runtime(const Case& c, const std::string& path) {
  Remedy remedy = install_redistributable();
  if (lower(base_name(parent_of(path))) == "system32") return remedy;
  if (c.build.distribution("vc14-runtime"))
    return steps("Update the conda environment's own.",
                 {{"conda", "update", "-y", "-p", c.build.python.prefix, "-c", "conda-forge",
                   "vc14_runtime"}});
  remedy.text +=
      strf(" Then rename {}, which is found before it.", windows_spelling(path, c.build.drives));
  return remedy;
}

Answer msvc_runtime(const Case& c) {
  if (!c.has_files()) return unknown();
  for (const LoadStatus status : {LoadStatus::missing, LoadStatus::unresolved})
    for (const Load* load : failures(c, status)) {
      if (!is_msvc_runtime(load->soname)) continue;
      const bool is_missing = status == LoadStatus::missing;
      Finding finding = load_finding(c, *load,
                                     strf("the Visual C++ runtime's {} is {}", load->soname,
                                          is_missing ? "not installed" : "too old"));
      finding.evidence = {is_missing
                              ? Evidence{base_name(load->requester) + " needs it", load->requester}
                              : unresolved_evidence(*load)};
      finding.remedy = is_missing ? install_redistributable() : replace_runtime(c, load->winner);
      return holds(std::move(finding));
    }
  for (const Outdated& copy : c.package.outdated)
    if (is_msvc_runtime(base_name(copy.path)))
      return holds(
          {.severity = Severity::warning,
           .message = strf("{} may crash: it was built for Visual C++ {}, and the runtime is {}",
                           c.package.installed_as(), copy.oldest, copy.version),
           .evidence = {{"the runtime is " + copy.path, copy.path}},
           .remedy = replace_runtime(c, copy.path)});
  return refuted();
}

}  // namespace

Rules msvc_rules() {
  return {{{Code::msvc_runtime, Severity::error,
            "On Windows, a DLL of the Visual C++ runtime is missing, or lacks a function. It is a "
            "warning where the runtime is older than 14.40 and the build is not, which crashes "
            "some programs.",
            "Install the newest Visual C++ Redistributable, and remove any old copy of its DLLs "
            "that is found first."},
           msvc_runtime}};
}

}  // namespace gpuwhy
