#include "gather/loader/intel_runtimes.h"

#include "base/path.h"
#include "base/system.h"
#include "formats/intel_devices.h"
#include "gather/loader/binary_formats.h"

namespace gpuwhy {
namespace {

constexpr size_t kMostComputeDrivers = 16;

std::string why_not_loaded(const Load& failure) {
  const std::string name = base_name(failure.soname.empty() ? failure.requester : failure.soname);
  if (failure.status == LoadStatus::missing) return name + " is not installed";
  if (failure.status == LoadStatus::unresolved && !failure.winner.empty())
    return strf("{} is not the version that {} needs", failure.winner,
                base_name(failure.requester));
  return name + " cannot be loaded";
}

/// The driver opens its compilers by name. Only OpenCL takes source, and needs the front end.
std::string read_driver(const Tree& tree, Process& process, const std::string& path,
                        bool for_opencl, ComputeDriver& driver) {
  for (const uint16_t id :
       with_elf(tree, path, read_intel_devices).value_or(std::vector<uint16_t>()))
    driver.devices += strf("{}{:04x}", driver.devices.empty() ? "" : " ", id);
  std::string problem;
  for (const std::string& text : strings_in(tree, path, ".")) {
    if (matches("[1-9][0-9].[0-5][0-9].[0-9][0-9][0-9][0-9][0-9]*", text)) driver.version = text;
    if (!matches("libigc.so.[0-9]", text) && !(for_opencl && matches("libigdfcl.so.[0-9]", text)))
      continue;
    const Attempt compiler = process.dlopen(text, {.lazy = true, .caller = path});
    if (const Load* failure = compiler.first_failure(); failure && problem.empty())
      problem = why_not_loaded(*failure);
  }
  return problem;
}

/// A name that the loader merely tries is no driver if there is no such file.
void add_compute_driver(const Tree& tree, Process process, ComputeDriver driver, bool for_opencl,
                        ComputeRuntime& runtime) {
  if (runtime.drivers.size() == kMostComputeDrivers) return;
  const Attempt attempt = process.dlopen(driver.library, {.lazy = true, .caller = runtime.loader});
  const std::string path = attempt.winner_for(driver.library);
  if (path.empty() && driver.named_by.empty()) return;
  if (!path.empty()) {
    driver.library = tree.tidy(path);
    driver.problem = read_driver(tree, process, path, for_opencl, driver);
  }
  if (const Load* failure = attempt.first_failure()) driver.problem = why_not_loaded(*failure);
  if (std::ranges::find(runtime.drivers, driver.library, &ComputeDriver::library) ==
      runtime.drivers.end())
    runtime.drivers.push_back(std::move(driver));
}

ComputeRuntime with_loader(Process& process, const char* name, const std::string& caller) {
  const Attempt attempt = process.dlopen(name, {.lazy = true, .caller = caller});
  return {attempt.succeeded() ? attempt.winner_for(name) : ""};
}

/// ocl-icd and Khronos' loader differ in their variables, and each build has its own folder.
struct OpenClLoader {
  std::string folder = "/etc/OpenCL/vendors";
  bool is_ocl_icd = true;
  bool takes_file_names = false;
};

OpenClLoader opencl_loader_at(const Tree& tree, const std::string& path) {
  OpenClLoader loader;
  if (path.empty()) return loader;
  for (const std::string& text : strings_in(tree, path, "/OpenCL/vendors"))
    if (text.starts_with('/') && trim(text, "/").ends_with("/vendors")) loader.folder = text;
  const Strings variables = texts_in(tree, path, {"OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES"});
  loader.is_ocl_icd = has(variables, "OPENCL_VENDOR_PATH");
  loader.takes_file_names = has(variables, "OCL_ICD_FILENAMES");
  return loader;
}

std::vector<ComputeDriver> listed_for_opencl(const LoaderContext& context,
                                             ComputeRuntime& runtime) {
  const Tree& tree = context.objects.tree();
  const OpenClLoader loader = opencl_loader_at(tree, runtime.loader);
  const auto here = [&](const std::string& path) {
    return path_join(context.working_folder, path);
  };
  std::vector<ComputeDriver> listed;
  if (loader.takes_file_names)
    for (const std::string& name : words(lookup(context.variables, "OCL_ICD_FILENAMES"), ":"))
      listed.push_back({name, "OCL_ICD_FILENAMES"});

  std::string folder = loader.folder;
  if (const std::string other = lookup(context.variables, "OPENCL_VENDOR_PATH");
      loader.is_ocl_icd && !other.empty()) {
    folder = here(other);
    runtime.narrowed_by = "OPENCL_VENDOR_PATH";
  }
  const std::string named = lookup(context.variables, "OCL_ICD_VENDORS");
  if (!named.empty()) runtime.narrowed_by = "OCL_ICD_VENDORS";
  Strings files;
  if (named.empty()) {
    files = tree.glob(folder, "*.icd");
    // conda's ocl-icd follows a link to the system's folder.
    if (loader.is_ocl_icd && tree.is_folder(folder + "/ocl-icd-system"))
      append(files, tree.glob(folder, "ocl-icd-system/*.icd"));
  } else if (!loader.is_ocl_icd || tree.is_folder(here(named))) {
    files = tree.glob(here(named), "*.icd");
  } else if (named.ends_with(".icd")) {
    const bool in_folder = !contains(named, "/") && tree.is_file(path_join(folder, named));
    files = {in_folder ? path_join(folder, named) : here(named)};
  } else {
    listed.push_back({named, "OCL_ICD_VENDORS"});
  }
  for (const std::string& file : files)
    listed.push_back({std::string(before(tree.text(file), "\n")), tree.tidy(file)});
  return listed;
}

}  // namespace

ComputeRuntime find_level_zero(LoaderContext& context, Process process, const std::string& caller) {
  constexpr const char* kOtherDrivers = "ZE_ENABLE_ALT_DRIVERS";
  const Tree& tree = context.objects.tree();
  ComputeRuntime runtime = with_loader(process, kLevelZeroLoader, caller);
  if (context.variables.contains(kOtherDrivers)) {
    runtime.narrowed_by = kOtherDrivers;
    for (const std::string& name : words(lookup(context.variables, kOtherDrivers), ","))
      add_compute_driver(tree, process, {name, kOtherDrivers}, false, runtime);
    return runtime;
  }
  add_compute_driver(tree, process, {"libze_intel_gpu.so.1"}, false, runtime);
  // Loaders from before the legacy packages do not try that name.
  if (const std::string legacy = "libze_intel_gpu_legacy1.so.1";
      runtime.loader.empty() || !texts_in(tree, runtime.loader, {legacy}).empty())
    add_compute_driver(tree, process, {legacy}, false, runtime);
  return runtime;
}

ComputeRuntime find_opencl_runtime(LoaderContext& context, Process process,
                                   const std::string& caller) {
  ComputeRuntime runtime = with_loader(process, kOpenClLoader, caller);
  for (ComputeDriver& driver : listed_for_opencl(context, runtime))
    if (base_name(driver.library).starts_with("libigdrcl"))
      add_compute_driver(context.objects.tree(), process, std::move(driver), true, runtime);
  return runtime;
}

IntelRuntimes system_intel_runtimes(const Tree& tree, const StringMap& variables,
                                    const std::string& cpu) {
  ObjectCache objects(tree);
  LoaderContext context{objects,   {tree, cpu.empty() ? own_cpu() : cpu, ""},
                        variables, "/",
                        false,     &binary_format_of(Os::linux)};
  return {find_level_zero(context, Process(context), ""),
          find_opencl_runtime(context, Process(context), "")};
}

}  // namespace gpuwhy
