#include "judge/rules/project_faults.h"

#include "base/version.h"
#include "model/project.h"

namespace gpuwhy {

std::string how_to_settle(const Case& c) {
  const Project& project = *c.build.project;
  if (project.form == Project::Form::service)
    return strf("Check the image itself: gpuwhy check docker://{}", project.image);
  if (c.build.image) return "Build the image, and check that: gpuwhy check docker-daemon:NAME:TAG";
  const bool lock_would_do = !project.is_locked && project.form != Project::Form::conda &&
                             c.package.version.empty() && c.package.framework != Framework::other;
  return lock_would_do ? "Lock the project and check the lock file, or install it and check that."
                       : "Install the project, and check that environment.";
}

std::optional<Finding> unsupplied_libraries(const Case& c) {
  if (!c.package.unsupplied || !c.on(Vendor::nvidia)) return std::nullopt;
  const Strings& requirements = *c.package.unsupplied;
  const std::string cuda = Version(c.package.runtime_version.value).head(1);
  Finding finding{.severity = Severity::warning,
                  .message = strf("nothing in {} installs the CUDA {} libraries that {} needs, so "
                                  "it works only where the machine has them",
                                  c.build.target, cuda, c.package.installed_as()),
                  .remedy = steps("Use builds for one major version of CUDA, which can share "
                                  "NVIDIA's wheels. Or install the project, and check that."),
                  .leaves_unknown = true};
  if (!requirements.empty())
    finding.remedy = requirements.size() > 1 || contains(requirements[0], "[")
                         ? Remedy{"Ask for NVIDIA's wheels.", change::Install{requirements}}
                         : steps(how_to_settle(c));
  return finding;
}

std::optional<Finding> dropped_by_pins(const Case& c, const Arch& arch) {
  const Fact<std::string>& cuda = c.package.runtime_version;
  if (!c.build.project || !c.on(Vendor::nvidia) || !cuda.known()) return std::nullopt;
  const std::string major = Version(cuda.value).head(1);
  if (!is_fully_read(c.package) && arch.sm < c.catalog.oldest_sm_for(major + ".0"))
    return Finding{
        .message = strf("{} is built with CUDA {}, which has dropped {}", describe(c.package),
                        major, to_string(arch)),
        .evidence = {c.gpu_evidence(), c.backend_evidence()},
        .remedy = replace_build(strf("Install a build that includes {}.", to_string(arch)))};
  const Distribution* cudnn = c.build.distribution("nvidia-cudnn-cu" + major);
  const std::string limit = c.catalog.cudnn_limit_for(arch);
  const CudaWheels& wheels = c.profile().cuda_wheels;
  if (!cudnn || limit.empty() || Version(cudnn->version) < Version(limit) ||
      (!wheels.any_cudnn && !wheels.declared) ||
      (is_fully_read(c.package) && !c.coverage().served()))
    return std::nullopt;
  return Finding{
      .message = strf("cuDNN {}, which {} computes with, has no code that {} can run",
                      cudnn->version, c.package.installed_as(), to_string(arch)),
      .evidence = {c.gpu_evidence(), {cudnn->name + " would be installed", cudnn->source, true}},
      .remedy = wheels.declared || major != "12"
                    ? replace_build(strf("Install a build that includes {}.", to_string(arch)))
                    : Remedy{strf("Ask for a cuDNN before {}, which dropped this GPU.", limit),
                             change::Install{{strf("{}<{}", cudnn->name, limit)}}}};
}

std::optional<Finding> service_without_gpu(const Case& c) {
  if (!c.build.project || !c.build.project->service || !c.serves_gpu()) return std::nullopt;
  const ComposeService& service = *c.build.project->service;
  for (const auto& [vendor, asks] : {std::pair(Vendor::nvidia, service.has_nvidia),
                                     {Vendor::amd, has(service.devices, "/dev/kfd")}})
    if (asks && !c.host.has_gpu(vendor))
      return Finding{
          .message = strf("{} cannot start: it asks for an {} GPU, and the machine has none",
                          c.build.target, title(vendor)),
          .remedy = steps(strf("Remove its request for {}'s GPUs, or keep that in an override file "
                               "for the machines that have one.",
                               title(vendor)))};
  if (service.has_gpu(c.gpu->vendor)) return std::nullopt;
  const bool may_have = c.gpu->vendor == Vendor::nvidia && service.may_have_nvidia;
  return Finding{
      .severity = may_have ? Severity::warning : Severity::error,
      .message = strf("{} is not given the {} GPU{}", c.build.target, title(c.gpu->vendor),
                      may_have ? ", unless NVIDIA's runtime is Docker's default" : ""),
      .evidence = {{"nothing in the service asks for it", service.own.line.place(), true}},
      .remedy = {"", change::PassGpu{Launcher::docker, c.gpu->vendor}},
      .leaves_unknown = may_have};
}

}  // namespace gpuwhy
