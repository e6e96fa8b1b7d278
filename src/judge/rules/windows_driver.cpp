#include "judge/rules/windows_driver.h"

namespace gpuwhy {
namespace {

std::string get_driver(const Case& c, std::string_view again = "") {
  std::string text =
      strf("Install the driver{} from {}'s website, then restart.", again, title(c.gpu->vendor));
  if (c.gpu->vendor == Vendor::nvidia && c.gpu->arch.known())
    if (const auto last = c.catalog.last_driver_branch_for(c.gpu->arch.value))
      text += strf(" This GPU needs one of release {} or older.", *last);
  return text;
}

Finding without_driver(const Case& c) {
  return {.message = strf("{} has no driver from {}", describe(*c.gpu), title(c.gpu->vendor)),
          .evidence = {c.gpu_evidence(),
                       {"it has no driver, or only Microsoft's basic one",
                        c.gpu->kernel_driver.source}},
          .remedy = steps(get_driver(c))};
}

/// What Device Manager's code says of the GPU, and what to do.
std::pair<const char*, std::string> reading_of_problem(const Case& c, int code) {
  switch (code) {
    case 12:
      return {"has not been given the resources that it needs",
              "Turn on Above 4G Decoding in the firmware's settings, or take out another card."};
    case 14: return {"waits for a restart", "Restart Windows."};
    case 22:
      return {
          "is disabled",
          "In Device Manager, under Display adapters, right-click it and choose Enable device."};
    case 28: return {"has no driver", get_driver(c)};
    case 29: return {"is disabled by the firmware", "Turn it on in the firmware's settings."};
    case 43:
      return {"was stopped by Windows, as its driver reported a fault",
              get_driver(c, " again") +
                  " If Device Manager still shows code 43, check the card's power and seating."};
    default:
      return {"has not started",
              get_driver(c, " again") + " Device Manager says more of the code."};
  }
}

Finding with_problem(const Case& c) {
  const Fact<int>& problem = c.gpu->problem;
  auto [state, cure] = reading_of_problem(c, problem.value);
  return {.message = strf("{} {} (code {})", describe(*c.gpu), state, problem.value),
          .evidence = {c.gpu_evidence(),
                       {strf("its problem code is {}", problem.value), problem.source}},
          .remedy = steps(std::move(cure))};
}

}  // namespace

Answer driver_on_windows(const Case& c) {
  const Gpu& gpu = *c.gpu;
  // One that is disabled or waits for a restart may have its driver once that is mended.
  if (gpu.kernel_driver.absent() && !has(std::array{12, 14, 22, 29}, gpu.problem.value))
    return holds(without_driver(c));
  if (gpu.problem.value != 0) return holds(with_problem(c));
  const KernelModule* driver = module_of(c.host, gpu.vendor);
  const bool is_told = c.host.pasted && driver && (driver->loaded.is(true) || c.is_reachable());
  if (gpu.problem.known() || is_told) return refuted();
  return lacking("whether the GPU's driver has started is unknown", {c.gpu_evidence()},
                 "See that Device Manager shows it as working properly.");
}

Answer hip_runtime_missing(const Case& c) {
  const AmdDriver& amd = c.host.amd;
  for (const Load* load : c.loads) {
    if (load->status != LoadStatus::driver || !load->soname.starts_with("amdhip64") ||
        has(amd.hip_runtimes, lower(load->soname)))
      continue;
    if (c.host.described || info_of(c.build.kind).seen != Seen::installed) return assumed();
    if (!amd.module.installed.is(true))
      return lacking(strf("whether AMD's driver has brought {} is unknown", load->soname),
                     {c.gpu_evidence()}, "Look for it in System32.");
    return holds(
        {.message = strf("{} needs {}, which this AMD driver does not have",
                         c.package.installed_as(), load->soname),
         .evidence = {{"it has " + (amd.hip_runtimes.empty() ? "no HIP runtime"
                                                             : prose_list(amd.hip_runtimes)),
                       amd.module.installed.source}},
         .remedy = steps("Install the newest Adrenalin driver from AMD's website. If that has none "
                         "for this GPU, use software with a Vulkan back end.")});
  }
  return refuted();
}

Answer nvcuda_missing(const Case& c) {
  const Fact<DriverLibrary> nvcuda = c.libcuda();
  if (nvcuda.known()) return refuted();
  if (nvcuda.absent())
    return holds(
        {.message = "the driver's nvcuda.dll is not installed",
         .evidence = {{"nvcuda.dll was not found", nvcuda.source}},
         .remedy = steps(get_driver(c, " again") + " Do not copy the file from elsewhere.")});
  if (c.host.described) return assumed();
  return lacking(
      "whether the driver's nvcuda.dll is installed is unknown", {c.gpu_evidence()},
      "Run gpuwhy on that machine, or give --host what 'gpuwhy host --json' prints there.");
}

}  // namespace gpuwhy
