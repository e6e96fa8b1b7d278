// What keeps a verdict from being given.
#include "base/path.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

struct BadFile {
  std::string path;
  std::string problem;
  bool denied = false;
  std::string owner;
};

Finding could_not_read(const Case& c, const BadFile& file) {
  Finding finding{
      .severity = Severity::warning,
      .message = strf("{} could not be read: {}", base_name(file.path), file.problem),
      .evidence = {{file.problem, file.path}},
      .remedy = reinstall(c,
                          "Install again the package that the file belongs to. A full disk or an "
                          "interrupted download leaves files like this.",
                          file.owner),
      .leaves_unknown = true};
  if (file.denied)
    finding.remedy =
        steps("Run gpuwhy as the user who runs the software, or make the file readable.");
  return finding;
}

Answer unreadable(const Case& c) {
  if (!c.has_files()) return unknown();
  Findings found;
  Strings reported;
  for (const Load* load : failures(c, LoadStatus::unreadable)) {
    if (has(reported, load->winner)) continue;
    reported.push_back(load->winner);
    found.push_back(could_not_read(c, {load->winner, load->problem, load->denied, load->owner}));
    found.back().leaves_unknown = load->need < Need::feature;
  }
  for (const Library& library : c.package.libraries) {
    if (library.damage.empty() || library.role == Role::other || has(reported, library.path))
      continue;
    const auto load = std::ranges::find(c.loads, library.path, &Load::winner);
    found.push_back(could_not_read(c, {library.path, library.damage, library.denied,
                                       load == c.loads.end() ? "" : (*load)->owner}));
  }
  return holds_if_any(std::move(found), refuted());
}

}  // namespace

Rules unreadable_rules() {
  return {
      {{Code::unreadable_file, Severity::warning,
        "A file is truncated, corrupt or not readable by this user. The finding gives the offset. "
        "Verdicts that depend on the file are `unknown`, and the rest stand.",
        "Install again the package that it belongs to."},
       unreadable},
      {{Code::default_gpu_unknown, Severity::warning,
        "The machine has unlike NVIDIA GPUs, the package runs on only some, and CUDA puts the "
        "fastest first by a measure that files do not show. On Windows, neither do they show "
        "the order of AMD GPUs.",
        "Set CUDA_DEVICE_ORDER=PCI_BUS_ID and choose with CUDA_VISIBLE_DEVICES. For AMD, choose "
        "with HIP_VISIBLE_DEVICES."}},
      {{Code::not_checked, Severity::note,
        "A fact that the verdict depends on is unknown, or part of the input was skipped.",
        "The finding says what would settle it."}},
  };
}

}  // namespace gpuwhy
