// Published builds, as targets that the rules can judge before anything is downloaded.
#pragma once

#include "catalog/catalog.h"
#include "model/build.h"

namespace gpuwhy {

/// The name that releases of a distribution are listed under: "onnxruntime" for onnxruntime-gpu.
/// Empty if the catalog has none.
std::string package_of(const Catalog& catalog, std::string_view distribution);

/// The distribution that a release's first requirement names.
std::string distribution_of(const Release& release);

/// The back end of a package's published builds for a vendor's GPUs; none if it has no such build.
std::optional<Backend> published_backend(const Catalog& catalog, std::string_view package,
                                         Vendor vendor);

/// Reads "torch==2.10.0+rocm7.1" or "onnxruntime-gpu==1.22.0". With no +variant it is PyPI's build.
/// The error names the nearest that the catalog knows.
Result<Release> find_release(const Catalog& catalog, std::string_view pin, const std::string& cpu);

/// A build with one synthetic library. What it would load is unknown.
/// Whether a distribution is only ever a package's build for the CPU, beside others of other names.
bool is_cpu_build(const Catalog& catalog, const std::string& distribution);

/// NVIDIA's and AMD's runtime wheels, and Triton.
bool comes_with_a_build(const Catalog& catalog, const std::string& distribution);

/// Rows for a version that the catalog lacks, after those of the nearest that it has. They can be
/// trusted only where that is another patch of the same release.
std::vector<Release> sibling_releases(const Catalog& catalog, const std::string& distribution,
                                      const std::string& version, bool only_patches);

/// With such rows for the versions that the requirements name.
Catalog with_siblings(Catalog catalog, const Strings& requirements);

/// Its GPUs were copied from another release, and the examined ones on each side of it do not
/// agree.
bool is_guess(const Catalog& catalog, const Release& release);

/// A guess is left without GPU code, unless it is taken as it stands.
Build build_of(const Catalog& catalog, const Release& release, bool as_it_stands = false);

/// The same build from its project's own index, where PyPI's copy is just that of one system.
Release from_own_index(const Catalog& catalog, Release release);

}  // namespace gpuwhy
