// The Vulkan drivers that a process would find.
#pragma once

#include "base/text.h"

namespace gpuwhy {

struct VulkanDriver {
  std::string manifest;
  std::string library;  ///< as the manifest names it, made absolute if it has a slash
  std::string api_version;
  std::string problem;  ///< why it would not load; empty if it would
  Strings processors;   ///< those of AMD that it names, where it is Mesa's
};

using VulkanDrivers = std::vector<VulkanDriver>;

/// The kernel driver whose GPUs it serves, "cpu" for a software renderer, or empty if its name does
/// not tell.
std::string_view served_by(const VulkanDriver& driver);

}  // namespace gpuwhy
