// Whether the package has a back end for the GPU.
#include "base/version.h"
#include "catalog/releases.h"
#include "judge/rules/project_faults.h"
#include "judge/rules/rules.h"
#include "model/project.h"

namespace gpuwhy {
namespace {

/// Most software has a build for each usual vendor, and little has one for another.
Remedy build_for(const Case& c, const Gpu& gpu) {
  if (c.package.also_for_cpu && c.package.backend.is(Backend::openvino))
    return steps("Run it on the CPU, or use other software for this GPU.");
  if (info_of(gpu.vendor).usual)
    return replace_build(strf("Install the {} build.", title(backend_of(gpu.vendor))));
  if (const auto backend = published_backend(c.catalog, c.package.name, gpu.vendor))
    return replace_build(strf("Install the {} build.", title(*backend)));
  const bool is_an_image = c.build.project && c.package.path == c.build.project->image;
  if (is_an_image || !c.profile().for_intel.empty())
    return replace_build(strf("Install a build for {} GPUs.", title(gpu.vendor)));
  return steps(
      strf("gpuwhy knows no build of it for {} GPUs. Run it on the CPU.", title(gpu.vendor)));
}

/// Where the catalog says how to get the package for CUDA.
std::string advice_of(const Case& c) {
  const SoftwareRow* row = c.row();
  return row && !row->advice.empty() && c.gpu && c.gpu->vendor == Vendor::nvidia ? " " + row->advice
                                                                                 : "";
}

Answer has_backend(const Case& c) {
  return c.backend.state == FactState::known ? refuted() : assumed();
}

Finding built_for_other(const Case& c, const Gpu& gpu) {
  Case other = c;
  other.gpu = &gpu;
  return {
      .message = strf("{} is {} {} build, for {} GPUs, and this GPU is {}'s", describe(c.package),
                      vendor_of(c.backend.value) == Vendor::intel ? "an" : "a",
                      title(c.backend.value), title(vendor_of(c.backend.value)), title(gpu.vendor)),
      .evidence = {other.gpu_evidence(), c.backend_evidence()},
      .remedy = build_for(c, gpu)};
}

/// A ROCm build on a laptop with an NVIDIA card finds only the processor's own graphics.
Answer overlooked_card(const Case& c) {
  const auto usable = [](const Gpu& gpu) {
    return is_card(gpu) && has(served_vendors(), gpu.vendor);
  };
  const auto own = [&](const Gpu& gpu) { return is_card(gpu) && gpu.vendor == c.gpu->vendor; };
  const auto card = std::ranges::find_if(c.host.gpus, usable);
  if (card == c.host.gpus.end() || std::ranges::any_of(c.host.gpus, own)) return refuted();
  Finding finding = built_for_other(c, *card);
  if (c.coverage().kind != Coverage::Kind::none) {
    finding.severity = Severity::warning;
    finding.message += "; it can use only the integrated " + describe(*c.gpu);
  }
  return holds(std::move(finding));
}

Answer wrong_vendor(const Case& c) {
  if (!c.gpu) return inapplicable();
  if (!has(served_vendors(), c.gpu->vendor))
    return lacking(strf("gpuwhy does not know what software can use {}", describe(*c.gpu)),
                   {c.gpu_evidence()}, "Try it with your own workload, or use a newer gpuwhy.");
  if (!c.backend.known()) return unknown();
  if (!c.package.parent.empty() && !c.symptom) return inapplicable();
  if (c.found_gpu() || c.backend.is(Backend::cpu)) return refuted();
  if (c.backend_supposed() && c.package.backend.is(Backend::cpu)) return refuted();
  if (c.gpu_supposed) return unknown();
  if (c.backend_supposed())
    return possibly({.evidence = {c.gpu_evidence()}, .remedy = build_for(c, *c.gpu)});
  // Nobody takes OpenVINO for a way to another vendor's card.
  if (c.on_vulkan() || (c.serves_gpu() && c.backend.is(Backend::openvino))) return refuted();
  return c.on_own_vendor() ? overlooked_card(c) : holds(built_for_other(c, *c.gpu));
}

/// A message may come from a CPU build that the text does not show.
Answer cpu_only_by_symptom(const Case& c) {
  // A program that merely reports having no GPU, where there is none, is right.
  if (c.symptom->vague && (!c.gpu || c.found_gpu())) return refuted();
  const Fact<Backend>& own = c.package.backend;
  const bool is_its_message = !c.symptom->package.empty();
  Finding finding;
  if (c.gpu && !c.gpu_supposed) finding.remedy = build_for(c, *c.gpu);
  if (!own.is(Backend::cpu)) {
    const bool stated = own.state == FactState::known && (is_its_message || c.has_files());
    return stated ? refuted() : possibly(std::move(finding));
  }
  if (!is_its_message) return possibly(std::move(finding));
  finding.message = describe(c.package) + " is a CPU-only build";
  if (!own.source.is(Source::Kind::line) || own.source.line != c.symptom->quote.source.line)
    finding.evidence = {c.backend_evidence()};
  return holds(std::move(finding));
}

Answer cpu_only(const Case& c) {
  if (c.symptom) return cpu_only_by_symptom(c);
  if (!c.backend.known() && c.has_files() && !is_fully_read(c.package)) return unknown();
  if (c.host.gpus.empty() && c.host.gpus_listed.is(true)) return inapplicable();
  if (!c.backend.known())
    return lacking(
        strf("gpuwhy cannot tell which GPUs {} can use", describe(c.package)),
        {{to_string(c.backend.source), c.package.path}},
        c.build.project ? how_to_settle(c) : "Try it with your own workload." + advice_of(c));
  if (!c.gpu || !c.package.parent.empty()) return inapplicable();
  if (c.backend.value != Backend::cpu || c.found_gpu()) return has_backend(c);
  if (!has(served_vendors(), c.gpu->vendor)) return unknown();
  Remedy remedy = build_for(c, *c.gpu);
  if (c.build.os == Os::windows && !c.profile().publishing.gpu_on_windows)
    remedy = steps(
        "It has no GPU build for Windows. Install it in WSL2, where the one for Linux works.");
  const Distribution* installed = c.build.distribution_of(c.package);
  const bool conda_has_one = installed && !installed->conda_name.empty();
  if (!advice_of(c).empty() && !conda_has_one) remedy = steps(remedy.text + advice_of(c));
  return holds({.message = describe(c.package) + " is a CPU-only build",
                .evidence = {c.backend_evidence(), c.gpu_evidence()},
                .remedy = std::move(remedy)});
}

Answer provider_removed(const Case& c) {
  const std::string& since = c.profile().no_rocm_provider_from;
  if (since.empty() || c.package.version.empty()) return unknown();
  if (Version(c.package.version) < Version(since)) return refuted();
  return holds({.evidence = {{describe(c.package) + " is installed", c.package.path}}});
}

}  // namespace

Rules wrong_build_rules() {
  return {
      {{Code::wrong_vendor_build, Severity::error,
        "The package is built for one vendor's GPUs and the machine has another's. A plain `pip "
        "install torch` gives the CUDA build, whatever the card.",
        "Install the build for the card's vendor."},
       wrong_vendor,
       Duty::required},
      {{Code::cpu_only_build, Severity::error,
        "The package has no GPU backend. It is only a note if you did not name the package and "
        "another one in the environment does have a GPU backend.",
        "Install its CUDA, ROCm or XPU build."},
       cpu_only,
       Duty::required},
      {{Code::provider_removed, Severity::error,
        "The ROCm provider was asked of ONNX Runtime 1.23 or later, which dropped it for MIGraphX.",
        "Use MIGraphXExecutionProvider, or stay on ONNX Runtime 1.22."},
       provider_removed,
       Duty::on_symptom},
  };
}

}  // namespace gpuwhy
