// Finding Vulkan drivers as Khronos' loader does. See its LoaderDriverInterface.md.
#pragma once

#include "gather/loader/process.h"
#include "model/vulkan.h"

namespace gpuwhy {

/// Those that the process would be given, in order. `variables` is its whole environment.
VulkanDrivers find_vulkan_drivers(const Tree& tree, const Process& process,
                                  const StringMap& variables);

/// For a program with no search paths of its own.
VulkanDrivers system_vulkan_drivers(const Tree& tree, const StringMap& variables,
                                    const std::string& cpu);

}  // namespace gpuwhy
