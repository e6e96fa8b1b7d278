// All the rules. Each file in this folder holds one close family, with its manuals.
#pragma once

#include "judge/rules/rule.h"

namespace gpuwhy {

Rules amd_target_rules();
Rules application_rules();
Rules bad_system_rules();
Rules build_feature_rules();
Rules conflict_rules();
Rules damaged_install_rules();
Rules dependent_rules();
Rules device_access_rules();
Rules driver_library_rules();
Rules driver_version_rules();
Rules gpu_code_rules();
Rules image_rules();
Rules installing_rules();
Rules intel_rules();
Rules job_rules();
Rules kernel_driver_rules();
Rules memory_rules();
Rules missing_library_rules();
Rules msvc_rules();
Rules nvidia_service_rules();
Rules override_rules();
Rules platform_rules();
Rules unreadable_rules();
Rules unresolved_symbol_rules();
Rules visibility_rules();
Rules vulkan_rules();
Rules wrong_build_rules();

inline constexpr std::array kRuleFamilies{
    amd_target_rules,    build_feature_rules,   conflict_rules,          damaged_install_rules,
    dependent_rules,     device_access_rules,   driver_library_rules,    driver_version_rules,
    gpu_code_rules,      image_rules,           installing_rules,        job_rules,
    kernel_driver_rules, missing_library_rules, nvidia_service_rules,    override_rules,
    platform_rules,      unreadable_rules,      unresolved_symbol_rules, visibility_rules,
    msvc_rules,          vulkan_rules,          application_rules,       memory_rules,
    intel_rules,         wrong_build_rules,     bad_system_rules};

VendorRules intel_machine_rules();
VendorRules intel_runtime_rules();
VendorRules intel_software_rules();

inline constexpr std::array kVendorRuleFamilies{intel_machine_rules, intel_runtime_rules,
                                                intel_software_rules};

}  // namespace gpuwhy
