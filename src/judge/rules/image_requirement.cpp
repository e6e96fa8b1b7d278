// The drivers that an image says that it is for.
#include "judge/container_runtime.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

/// Its first condition, of what can be hundreds.
std::string in_brief(const std::string& expression) {
  const Strings clauses = words(expression);
  if (clauses.size() < 2) return join(clauses, "");
  return strf("{}, or {}", clauses[0], counted(clauses.size() - 1, "other condition"));
}

Remedy suit_driver(const Case& c, const Image& image) {
  const std::string needed = driver_required(c.catalog, image, *c.gpu);
  return steps(
      strf("{} an image for an older CUDA. Starting it with -e NVIDIA_DISABLE_REQUIRE=1 "
           "skips this test, and works if nothing else is reported here.",
           needed.empty() ? "Use" : strf("Upgrade the driver to {} or later, or use", needed)));
}

Answer image_requirement(const Case& c) {
  const std::optional<Image>& image = c.build.image;
  const Fact<std::string>& driver = c.host.nvidia.module.version;
  if (!image || !c.on(Vendor::nvidia)) return inapplicable();
  if (!driver.known()) return unknown();
  Findings found;
  for (const auto& [name, expression] : image->requirements) {
    const auto met = meets_requirement(c.catalog, expression, driver.value, *c.gpu);
    if (met == true) continue;
    const bool certain = met.has_value() && c.host.nvidia.legacy_containers.is(true);
    found.push_back(
        {.severity = certain ? Severity::error : Severity::warning,
         .certainty = certain ? Certainty::established : Certainty::candidate,
         .message = strf("NVIDIA's container runtime {} refuse to start {} on driver {}{}",
                         certain ? "will" : "may", c.build.target, driver.value,
                         certain ? "" : ", if it runs in its legacy mode"),
         .evidence = {{strf("{} asks for {}", name, in_brief(expression)), "the image's variables"},
                      {"the driver is " + driver.value, driver.source},
                      c.gpu_evidence()},
         .remedy = suit_driver(c, *image)});
  }
  return holds_if_any(std::move(found), refuted());
}

}  // namespace

Rules image_rules() {
  return {
      {{Code::image_requirement, Severity::error,
        "The image's NVIDIA_REQUIRE_CUDA names the drivers that it is for, and NVIDIA's container "
        "runtime does not start it on others in its legacy mode. Its default since 1.18, "
        "Apptainer, and engines that use CDI do not make this test, so it is a warning unless the "
        "machine's "
        "configuration names that mode.",
        "Upgrade the driver, use an image for an older CUDA, or set NVIDIA_DISABLE_REQUIRE=1."},
       image_requirement},
  };
}

}  // namespace gpuwhy
