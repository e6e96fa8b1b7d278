#include "judge/bystanders.h"
#include "model/project.h"

namespace gpuwhy {
namespace {

/// Code for only the newest GPUs speeds up a package that does without it on the others.
bool has_only_fast_paths(const Package& package) {
  const auto archs = common_archs(baseline(package.libraries, Vendor::nvidia), CodeKind::native);
  constexpr int kHopper = 90;
  return !archs.empty() && archs[0].sm >= kHopper;
}

bool is_for_gpus(const Package& package) {
  return package.backend.known() && package.backend.value != Backend::cpu;
}

/// It has no back end for a usual vendor's GPUs, and one for another's.
bool is_for_unusual_gpus(const Package& package) {
  return is_for_gpus(package) && std::ranges::none_of(backends_of(package), [](Backend backend) {
           return info_of(vendor_of(backend)).usual;
         });
}

/// As OpenVINO does beside a CUDA build of torch, which only prepares its models.
bool has_other_package_for_gpu(const Case& c) {
  return c.gpu && std::ranges::any_of(c.build.packages, [&](const Package& other) {
           return other.name != c.package.name && other.parent.empty() &&
                  is_for_unusual_gpus(other) && profile_of(other.framework).recognised &&
                  serves(other.backend.value, c.gpu->vendor);
         });
}

/// A framework is excused only by another framework.
bool has_other_gpu_package(const Case& c) {
  const bool any_will_do = c.package.framework == Framework::generic && !is_for_gpus(c.package);
  return std::ranges::any_of(c.build.packages, [&](const Package& other) {
    const bool is_generic = other.framework == Framework::generic;
    if ((is_generic && !any_will_do) || other.name == c.package.name || !other.parent.empty() ||
        !is_for_gpus(other) ||
        (is_for_unusual_gpus(other) && (!c.gpu || !serves(other.backend.value, c.gpu->vendor))))
      return false;
    const SoftwareRow* row = c.catalog.software_row(other.installed_as(), other.version);
    return !is_generic || !row || !row->incidental;
  });
}

bool is_required_by_another(const Case& c) {
  return c.index->is_required(c.package.installed_as());
}

bool is_unknown_package(const Case& c) {
  return c.package.framework == Framework::generic && !c.row();
}

/// An application runs on it, or a project gets PyPI's build for Windows without having chosen
/// that.
bool is_meant_for_gpus(const Case& c) {
  const auto runs_on_it = [&](const Package& other) {
    return profile_of(other.framework).publishing.brings == c.package.name;
  };
  const auto chooses_cpu = [&](const Listed& listed) {
    return listed.wanted.name == c.package.name &&
           (contains(listed.wanted.limits, "+cpu") ||
            std::ranges::any_of(listed.indexes, [](const PackageIndex& index) {
              return contains(index.url, "/cpu");
            }));
  };
  return std::ranges::any_of(c.build.packages, runs_on_it) ||
         (c.build.project && c.build.os == Os::windows && c.profile().publishing.tags_versions &&
          std::ranges::none_of(c.build.project->entries, chooses_cpu));
}

std::optional<Severity> excuse_of_one(const Case& c, const Finding& finding) {
  const Profile& profile = c.profile();
  const bool is_generic = c.package.framework == Framework::generic;
  const Code code = finding.code;
  if (code == Code::cpu_only_build && is_meant_for_gpus(c)) return std::nullopt;
  if (code == Code::cpu_only_build ||
      (code == Code::not_checked && is_generic && !c.backend.known()))
    return Severity::note;
  if (code == Code::jit_toolchain_missing && (profile.helper || is_required_by_another(c)))
    return Severity::note;
  const bool for_other_gpus = code == Code::wrong_vendor_build ||
                              (code == Code::arch_not_in_build && has_only_fast_paths(c.package));
  if (for_other_gpus && !profile.recognised) return Severity::note;
  if (code == Code::wrong_vendor_build && has_other_package_for_gpu(c)) return Severity::note;
  // Nothing shows that the libraries of an unknown package are ever used.
  if (is_unknown_package(c) && stage_of(code) == Stage::load)
    return is_error(finding) && !is_required_by_another(c) ? Severity::warning : Severity::note;
  // A library that is cut short ends the process that so much as tries it.
  if (profile.helper && finding.formerly != Code::unreadable_file) return Severity::warning;
  return std::nullopt;
}

}  // namespace

std::optional<Severity> excuse_for(const Case& c, const Findings& findings) {
  const SoftwareRow* row = c.row();
  const bool incidental = row && row->incidental && c.build.packages.size() > 1;
  if (!incidental && !has_other_gpu_package(c)) return std::nullopt;
  std::optional<Severity> gravest;
  for (const Finding& finding : findings) {
    if (!is_error(finding) &&
        (!finding.leaves_unknown || (has_error(findings) && finding.code == Code::not_checked)))
      continue;
    const auto excuse = incidental ? Severity::note : excuse_of_one(c, finding);
    if (!excuse) return std::nullopt;
    gravest = std::min(*excuse, gravest.value_or(Severity::note));
  }
  return gravest;
}

bool is_there_for_the_cpu(const Package& package, const Build& build, const Host& host) {
  const auto may_be_meant = [](const Package& one) {
    return !one.also_for_cpu || !is_for_unusual_gpus(one);
  };
  if (may_be_meant(package) || !package.parent.empty() ||
      std::ranges::none_of(build.packages, may_be_meant))
    return false;
  const auto is_own_card = [&](const Gpu& gpu) {
    return is_card(gpu) && serves(package.backend.value, gpu.vendor);
  };
  if (std::ranges::any_of(host.gpus, is_own_card)) return false;
  return main_gpu(host) || !profile_of(package.framework).recognised;
}

bool is_unasked_for(const Case& c) {
  return !c.profile().recognised && has_other_gpu_package(c) &&
         (has_only_fast_paths(c.package) || (is_unknown_package(c) && is_required_by_another(c)));
}

}  // namespace gpuwhy
