#include "catalog/catalog.h"

#include <mutex>

#include "base/path.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

template <class Rows, class Test>
const auto* first(const Rows& rows, const Test& test) {
  const auto found = std::ranges::find_if(rows, test);
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace

/// From CUDA 13 the toolkit's own wheels lost their suffix, and share one folder.
std::string VendorLibrary::wheel_name(int cuda_major) const {
  return cuda_major >= 13 && !versions.empty() ? wheel : strf("{}-cu{}", wheel, cuda_major);
}

std::string VendorLibrary::wheel_folder(int cuda_major, Os os) const {
  if (wheel_name(cuda_major) == wheel)
    return strf("nvidia/cu{}/{}", cuda_major, os == Os::windows ? "bin/x86_64" : "lib");
  return strf("nvidia/{}/{}", replace_all(after(wheel, "nvidia-"), "-", "_"),
              os == Os::windows ? "bin" : "lib");
}

bool Release::serves_python(std::string_view python) const {
  return Version(python) >= Version(python_min) &&
         (python_max.empty() || Version(python) <= Version(python_max));
}

std::string Release::label() const { return strf("{} {}+{}", package, version, variant); }

const PciId* Catalog::pci_id(std::string_view id) const {
  if (const PciId* exact =
          first(pci_ids, [&](const PciId& row) { return row.last.empty() && row.id == id; }))
    return exact;
  return first(pci_ids, [&](const PciId& row) { return row.id <= id && id <= row.last; });
}

const AmdTarget* Catalog::amd_target(const Arch& arch) const {
  return first(amd_targets, [&](const AmdTarget& row) { return row.arch.gfx == arch.gfx; });
}

bool Catalog::lacks_registers_for(const Arch& real, const Arch& claimed) const {
  const AmdTarget* own = amd_target(real);
  const AmdTarget* other = amd_target(claimed);
  return own && other && other->more_registers && !own->more_registers;
}

const VendorLibrary* Catalog::vendor_library(std::string_view file_name) const {
  const std::string stem = library_stem(file_name);
  // Wheels that bundle a library add a hash to its name: libcublas-1a2b3c4d.so.12.
  const std::string unhashed = matches("*-????????", stem) ? stem.substr(0, stem.size() - 9) : stem;
  const bool is_dll = is_dll_name(file_name);
  return first(vendor_libraries, [&](const VendorLibrary& row) {
    return matches(row.stem, stem) || (unhashed != stem && matches(row.stem, unhashed)) ||
           (is_dll && matches(lower(row.stem), lower(stem)));
  });
}

const SoftwareRow* Catalog::software_row(std::string_view distribution,
                                         std::string_view version) const {
  return first(software, [&](const SoftwareRow& candidate) {
    return matches_any(candidate.distributions, distribution) &&
           satisfies(version, candidate.versions).value_or(false);
  });
}

std::string Catalog::cudnn_limit_for(const Arch& gpu) const {
  for (const CudnnLimit& row : cudnn_limits)
    if (gpu.vendor == Vendor::nvidia && gpu.sm < row.below_sm) return row.dropped_by;
  return {};
}

int Catalog::oldest_sm_for(std::string_view cuda) const {
  for (const CudaToolkit& row : cuda_toolkits)
    if (Version(row.cuda).shares(Version(cuda), 1)) return row.oldest_sm;
  return 0;
}

bool Catalog::came_later(int sm, const CudaToolkit& toolkit) const {
  return std::ranges::any_of(cuda_toolkits, [&](const CudaToolkit& later) {
    return later.adds_sm == sm && Version(later.cuda) > Version(toolkit.cuda);
  });
}

bool Catalog::is_vendor_wheel(std::string_view name) const {
  return std::ranges::any_of(vendor_libraries, [&](const VendorLibrary& row) {
    return !row.wheel.empty() && name.starts_with(row.wheel);
  });
}

std::string Catalog::cuda_soname(std::string_view stem, int cuda_major) const {
  constexpr int kFirstMajor = 11;
  const VendorLibrary* row = vendor_library(stem);
  const auto column = static_cast<size_t>(cuda_major - kFirstMajor);
  if (!row || column >= row->versions.size() || row->versions[column] == "-") return {};
  return strf("{}.so.{}", stem, row->versions[column]);
}

const Dependent* Catalog::dependent(std::string_view distribution) const {
  return first(dependents,
               [&](const Dependent& row) { return matches_any(row.distributions, distribution); });
}

std::string Catalog::cuda_dll(std::string_view stem, int cuda_major) const {
  const Version version(library_version(cuda_soname(stem, cuda_major)));
  if (version.empty()) return {};
  const bool with_minor = one_of(stem, {"libnvrtc", "libnvJitLink"});
  const std::string number = with_minor || version.size() > 1
                                 ? strf("{}{}", version.part(0), version.part(1))
                                 : version.head(1);
  return strf("{}{}_{}{}.dll", stem.substr(3), stem == "libnvJitLink" ? "" : "64", number,
              with_minor ? "_0" : "");
}

const Catalog& Catalog::for_system(Os os) const {
  if (os != Os::windows || system == os) return *this;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!on_windows_) {
    auto other = std::make_shared<Catalog>(*this);
    other->system = os;
    other->releases = windows_releases;
    on_windows_ = std::move(other);
  }
  return *on_windows_;
}

std::string Catalog::driver_for_cuda(std::string_view cuda) const {
  const Version wanted(cuda);
  const auto* row =
      first(cuda_toolkits, [&](const CudaToolkit& t) { return Version(t.cuda).shares(wanted, 1); });
  return row ? row->series_driver : "";
}

std::string Catalog::driver_for_cuda(std::string_view cuda, const Host& host) const {
  const auto* row = first(cuda_toolkits, [&](const CudaToolkit& t) {
    return is_windows(host) && !t.windows_driver.empty() &&
           Version(t.cuda).shares(Version(cuda), 1);
  });
  return row ? row->windows_driver : driver_for_cuda(cuda);
}

std::string Catalog::driver_for_ptx(std::string_view ptx) const {
  const Version wanted(ptx);
  const auto* row =
      first(cuda_toolkits, [&](const CudaToolkit& t) { return Version(t.ptx) >= wanted; });
  if (!row) return {};
  // PTX older than the first row needs no more than that row's driver, and perhaps less.
  if (row == cuda_toolkits.data() && Version(ptx) < Version(row->ptx)) return "0";
  // A version with no row of its own came with the first driver after the row before.
  if (Version(row->ptx) != Version(ptx))
    return std::to_string(Version((row - 1)->driver).part(0) + 1);
  return row->driver;
}

std::string Catalog::oldest_driver_for(const Arch& gpu) const {
  const auto* row = first(cuda_toolkits, [&](const CudaToolkit& t) {
    return t.newest_sm >= gpu.sm && !came_later(gpu.sm, t);
  });
  return row && row != cuda_toolkits.data() ? Version(row->driver).head(1) : "";
}

std::optional<int> Catalog::last_driver_branch_for(const Arch& gpu) const {
  const auto* row =
      first(driver_branches, [&](const DriverBranch& b) { return gpu.sm < b.below_sm; });
  return row ? std::optional(row->last_branch) : std::nullopt;
}

int Catalog::newest_opset(std::string_view package, std::string_view version) const {
  int newest = 0;
  for (const OpsetLimit& row : opsets)
    if (row.package == package && Version(row.version) <= Version(version)) newest = row.newest;
  return newest;
}

std::string Catalog::ptx_for_cuda(std::string_view cuda) const {
  const auto* row = first(cuda_toolkits, [&](const CudaToolkit& t) {
    return Version(t.cuda).shares(Version(cuda), 2);
  });
  return row ? row->ptx : "";
}

}  // namespace gpuwhy
