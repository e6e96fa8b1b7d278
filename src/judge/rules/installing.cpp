// What an installer or a compiler says.
#include "base/version.h"
#include "catalog/releases.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

Answer no_wheel(const Case& c) {
  const Fact<std::string>& python = c.build.python.version;
  Finding draft;
  if (python.known()) draft.evidence.push_back({"Python is " + python.value, python.source});
  const std::string wanted = normalize_name(c.detail("wanted"));
  const auto release = find_release(c.catalog, wanted + c.detail("limits"), "x86_64");
  if (!release) return possibly(std::move(draft));
  draft.remedy =
      steps(strf("{} has wheels for Python {} to {}.", release->label(), release->python_min,
                 release->python_max.empty() ? "the newest" : release->python_max));
  if (release->index.empty()) return possibly(std::move(draft));
  draft.remedy.text += " They are only in their own index.";
  if (!python.known() || release->serves_python(python.value))
    draft.remedy.commands = {{"pip", "install", "--index-url", release->index,
                              strf("{}=={}+{}", wanted, release->version, release->variant)}};
  return possibly(std::move(draft));
}

Answer toolchain_mismatch(const Case& c) {
  const std::string named = c.detail("arch");
  const auto arch = parse_arch(contains(named, ".") ? named : "sm_" + named);
  if (c.detail("compiling").empty() || !arch) return unknown();
  const int sm = arch->sm;
  const auto compiles = [&](const CudaToolkit& row) {
    return row.oldest_sm <= sm && sm <= row.newest_sm;
  };
  const auto& toolkits = c.catalog.cuda_toolkits;
  const auto first = std::ranges::find_if(toolkits, compiles);
  if (first == toolkits.end()) return unknown();
  const auto after_last = std::find_if_not(first, toolkits.end(), compiles);
  const bool dropped = after_last != toolkits.end() && after_last->oldest_sm > sm;
  const std::string toolkit =
      dropped ? std::prev(after_last)->cuda + " or older" : first->cuda + " or later";
  return possibly(
      {.message = strf("this toolkit or build script cannot compile for {}", to_string(*arch)),
       .remedy =
           steps(strf("Use CUDA {}, or drop {} from the targets.", toolkit, to_string(*arch)))});
}

}  // namespace

Rules installing_rules() {
  return {
      {{Code::no_wheel_for_python, Severity::error,
        "The build that fits has no wheel for this version of Python. pip then says only that it "
        "found no matching distribution.",
        "Use a Python in the range that the finding gives, or another release."},
       no_wheel,
       Duty::on_symptom},
      {{Code::build_toolchain_mismatch, Severity::error,
        "The toolkit cannot compile for one of the architectures, or does not accept the host "
        "compiler. CUDA 13 dropped everything before sm_75.",
        "Use another toolkit, drop the architecture, or set CUDAHOSTCXX to an older GCC."},
       toolchain_mismatch,
       Duty::on_symptom},
  };
}

}  // namespace gpuwhy
