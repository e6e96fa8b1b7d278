// What NVIDIA's container runtime does with an image: which it refuses, and what it adds.
#pragma once

#include "catalog/catalog.h"
#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

/// The machine as a process in the image sees it: with the image's device variables, and its
/// compatibility library where the runtime would enable that and the GPU takes it.
Host as_seen_from(const Image& image, Host host);

/// Whether the runtime would put the image's compatibility library before this driver's own.
bool enables_compat(const Image& image, const std::string& driver);

/// False for GeForce and TITAN cards; nothing if its name does not tell.
std::optional<bool> takes_compat(const Gpu& gpu);

/// Evaluates an NVIDIA_REQUIRE_ variable. Nothing where it turns on something that is not known.
std::optional<bool> meets_requirement(const Catalog& catalog, std::string_view expression,
                                      const std::string& driver, const Gpu& gpu);

/// The oldest driver branch from which on every later one meets them all. Empty if none does.
std::string driver_required(const Catalog& catalog, const Image& image, const Gpu& gpu);

}  // namespace gpuwhy
