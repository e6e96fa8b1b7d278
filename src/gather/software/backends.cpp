#include "gather/software/backends.h"

#include "base/path.h"
#include "base/version.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

/// The libraries and loads of one variant.
struct Parts {
  std::vector<const Library*> libraries;
  std::vector<const Load*> loads;
};

Parts parts_of(const std::vector<Load*>& loads, const Package& package, size_t variant) {
  Parts parts;
  for (const Library& library : package.libraries)
    if (library.role == Role::primary && library.variant.value_or(variant) == variant)
      parts.libraries.push_back(&library);
  for (const Load* load : loads)
    if (load->variant.value_or(variant) == variant) parts.loads.push_back(load);
  return parts;
}

/// Each with the first library that has such code.
std::map<Backend, std::string> backends_in_code(const Parts& parts) {
  std::map<Backend, std::string> found;
  for (const Library* library : parts.libraries) {
    if (!library->kpack_paths.empty()) found.emplace(Backend::rocm, library->path);
    for (const CodeGroup& group : library->groups)
      found.emplace(backend_of(group.entries[0].code.arch.vendor), library->path);
  }
  return found;
}

Source needed_by(const Load& load) {
  return strf("{}, which needs {}", load.requester, base_name(load.soname));
}

void fill_backend_from_loads(const Catalog& catalog, const Parts& parts, Fact<Backend>& backend) {
  for (const Load* load : parts.loads) {
    if (load->need == Need::optional) continue;
    if (const VendorLibrary* row = catalog.vendor_library(base_name(load->soname)))
      return backend.set(row->backend, needed_by(*load));
    if (load->status == LoadStatus::driver) return backend.set(Backend::cuda, needed_by(*load));
  }
}

void fill_runtime(const Tree& tree, const Parts& parts, Variant& variant) {
  if (variant.backend.is(Backend::vulkan)) return;
  if (!variant.backend.is(Backend::rocm))
    for (const Library* library : parts.libraries)
      if (!library->cuda_version.empty())
        variant.runtime_version.fill(library->cuda_version, library->path);
  for (const Load* load : parts.loads) {
    if (library_stem(load->soname) != info_of(variant.backend.value).runtime_library) continue;
    // What HIP can do depends on the release that is loaded, which the file's full name gives.
    const std::string file = load->winner.empty() ? "" : tree.real_path(load->winner).value_or("");
    if (const Version hip(library_version(file));
        variant.backend.is(Backend::rocm) && hip.size() > 2)
      variant.runtime_version.fill(hip.head(2), file);
    if (!library_version(load->soname).empty())
      variant.runtime_version.fill(Version(library_version(load->soname)).head(1),
                                   needed_by(*load));
  }
}

bool names_gpu_runtime(std::string_view text) {
  return starts_with_any(base_name(text), {"libcuda.", "libcudart", "libcublas", "libnvrtc",
                                           "libamdhip64", "libhsa-runtime", "libvulkan",
                                           "libOpenCL", "libze_loader", "libsycl", "libopenvino"});
}

/// As in libggml-cuda.so and libdrv_hip6.so, and not in libfoo_hippo.so.
bool is_named_for_gpus(std::string_view file_name) {
  const Strings parts = words(before(file_name, ".so"), "-_.0123456789");
  return parts.size() > 1 && std::ranges::any_of(parts, [](const std::string& part) {
           return one_of(part, {"cuda", "hip", "rocm", "vulkan", "sycl", "opencl"});
         });
}

/// A plug-in for a GPU, which a program would open by itself.
std::string plugin_beside(const Survey& survey, const std::string& path) {
  const std::string folder = parent_of(survey.tree.real_path(path).value_or(path));
  Strings files = survey.tree.glob(folder, "../lib/" + base_name(path) + "/*");
  append(files, survey.tree.glob(folder, "../lib/" + base_name(path) + "/*/*"));
  // What lies in the system's own folders has nothing to do with its neighbours.
  if (!has(survey.loader.system.default_folders(), folder))
    append(files, survey.tree.glob(folder, "*.so*"));
  for (const std::string& file : files)
    if (is_library_name(base_name(file)) && !survey.catalog.vendor_library(file) &&
        is_named_for_gpus(base_name(file)))
      return survey.tree.tidy(file);
  return {};
}

/// Why it may have a back end, although it shows no GPU code; empty if nothing says so.
Source doubt_of_cpu_only(const Survey& survey, const Package& package, const Parts& parts) {
  for (const Load* load : parts.loads) {
    if (names_gpu_runtime(load->soname)) return unjudged_route(base_name(load->soname));
    if (load->failed() && load->need < Need::feature && load->status != LoadStatus::unresolved)
      return strf("{} was not read, and may hold its GPU code", base_name(load->soname));
  }
  if (parts.libraries.empty() && parts.loads.empty()) return "none of its libraries was read";
  if (package.framework != Framework::file) return {};
  if (survey.on_windows()) return "it has no GPU code of its own, and may open a DLL that has";
  for (const std::string& text : strings_in(survey.tree, package.path, ".so"))
    if (names_gpu_runtime(text))
      return strf("it has no GPU code of its own, and may open {}", base_name(text));
  if (const std::string plugin = plugin_beside(survey, package.path); !plugin.empty())
    return strf("it has no GPU code of its own, and may open {}", plugin);
  return {};
}

/// A reader that leaves the back end unknown on purpose gives a reason.
bool is_open(const Fact<Backend>& backend) { return backend.unknown() && backend.source.empty(); }

void settle_only_backend(const Survey& survey, const Package& package, const Parts& parts,
                         Fact<Backend>& backend) {
  for (const auto& [found, path] : backends_in_code(parts)) backend.fill(found, path);
  if (is_open(backend)) fill_backend_from_loads(survey.catalog, parts, backend);
  if (const Package* parent = survey.build.package(package.parent); parent && is_open(backend))
    backend = parent->backend;
  for (const Library* library : parts.libraries)
    if (!library->damage.empty() && !backend.known())
      backend.set_unknown(library->path + ": " + library->damage);
  if (!is_open(backend)) return;
  if (Source doubt = doubt_of_cpu_only(survey, package, parts); !doubt.empty())
    return backend.set_unknown(std::move(doubt));
  backend.set(Backend::cpu, package.path + ", which has no GPU code and needs no GPU library");
}

}  // namespace

Source unjudged_route(std::string_view through) {
  return strf("it reaches GPUs through {}, which gpuwhy does not judge", through);
}

void settle_backends(const Survey& survey, Package& package, const std::vector<Load*>& loads) {
  std::vector<Variant>& variants = package.variants;
  if (variants.empty()) {
    const Parts parts = parts_of(loads, package, 0);
    // Code for several vendors, with nothing to tell their loads apart.
    if (const auto found = backends_in_code(parts); found.size() > 1 && !package.backend.known())
      for (const auto& [backend, path] : found)
        variants.push_back({{FactState::known, backend, path}});
    if (variants.empty()) {
      variants.push_back({package.backend, package.runtime_version});
      settle_only_backend(survey, package, parts, variants[0].backend);
    }
  }
  for (size_t i = 0; i < variants.size(); ++i)
    fill_runtime(survey.tree, parts_of(loads, package, i), variants[i]);
  package.backend = variants[0].backend;
  package.runtime_version = variants[0].runtime_version;
  if (variants.size() > 1) return;
  adopt(package, variants[0]);
  variants.clear();
  for (Library& library : package.libraries) library.variant.reset();
  for (Load* load : loads) load->variant.reset();
}

}  // namespace gpuwhy
