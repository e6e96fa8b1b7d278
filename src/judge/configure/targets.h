// The architectures to compile for.
#pragma once

#include "judge/configure/inputs.h"

namespace gpuwhy {

struct Target {
  /// As it was asked for: 86, 86-real, 86-virtual or 8.6+PTX.
  enum class Form { plain, machine_code, ptx, both };
  Arch arch;
  Form form = Form::plain;
  bool operator==(const Target&) const = default;
};

struct TargetList {
  std::vector<Target> targets;
  std::string source;
  bool asked_for = false;  ///< as opposed to found or assumed
  bool by_flag = false;    ///< with --arch
};

/// Reads "sm_86,sm_89", "8.6;9.0+PTX", "80-real 75-virtual", "gfx90a", GPU names and "native".
Result<std::vector<Target>> parse_targets(const ConfigureInputs& inputs, const std::string& text,
                                          const std::string& source);

/// One vendor's targets, from --arch, the named machines, the first of `variables` that is set,
/// the local GPUs or `fallback`, in that order.
Result<TargetList> choose_targets(const ConfigureInputs& inputs, Vendor vendor,
                                  const Strings& variables, const std::string& fallback);

/// "86;89-virtual" or "gfx90a;gfx1030".
std::string for_cmake(const std::vector<Target>& targets);
/// "8.6;8.9+PTX" or "gfx90a;gfx1030".
std::string for_torch(const std::vector<Target>& targets);

/// Why the toolkit cannot compile the target; empty if it can.
std::string cannot_compile(const Catalog& catalog, const Toolkit& toolkit, const Arch& arch);

}  // namespace gpuwhy
