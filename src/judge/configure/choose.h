// Choosing a backend and a toolkit: the part that all projects share.
#pragma once

#include <functional>

#include "judge/configure/targets.h"

namespace gpuwhy {

/// What a project needs of one backend.
struct Needs {
  Backend backend = Backend::cuda;
  std::string oldest;  ///< toolkit version
  Strings parts;
  Strings arch_variables;
  std::string default_archs;
  std::function<Strings(const Toolkit&)> other_problems;
  Strings turns_on;  ///< the settings that choose this backend, for a message
};

/// The best toolkit of one backend, and all that stands in the way of building with it.
struct Candidate {
  Backend backend = Backend::cpu;
  const Toolkit* toolkit = nullptr;
  std::string why_this_one;
  TargetList targets;
  Strings missing;
  Strings mismatches;      ///< between the toolkit and the targets or the host compiler
  std::string to_install;  ///< where there is no toolkit at all

  bool usable() const { return missing.empty() && mismatches.empty(); }
};

Result<Candidate> examine(const ConfigureInputs& inputs, const Needs& needs);

/// What the user asked for.
struct Wish {
  std::optional<Backend> backend;  ///< none: detect
  bool any_gpu = false;            ///< detect, and fail if neither can be built
  std::string source;
  std::map<Backend, std::string> refused;  ///< each with the variable that refused it
};

/// What --backend, --arch and the named machines ask for; nothing if they leave it open.
Result<std::optional<Wish>> wish_from_flags(const ConfigureInputs& inputs);

/// The flags, or else a project's own two switches, as `switches` has them.
Result<Wish> wish_from_switches(const ConfigureInputs& inputs, const StringMap& switches,
                                const char* cuda, const char* rocm, Configuration& out);

/// Records that two settings ask for different backends.
Wish both_backends(const std::string& cuda, const std::string& rocm, Configuration& out);

/// Records the decision, or the failure, in `out`. The result's backend is cpu in both cases where
/// there is no GPU build.
Result<Candidate> choose_backend(const ConfigureInputs& inputs, const Wish& wish, const Needs& cuda,
                                 const Needs& rocm, Configuration& out);

/// An error if `asked_by` is given, and otherwise a note that the feature is off.
Finding cannot_build(const std::string& feature, const Candidate& candidate,
                     const std::string& asked_by);

void note_choice(const Candidate& chosen, Configuration& out);

/// The compiler, toolkit and architectures, as any CMake project takes them.
void add_cmake_language(const ConfigureInputs& inputs, const Candidate& chosen, Configuration& out);

/// The host compiler, unless it is the one that nvcc would take anyway.
std::string own_host_compiler(const ConfigureInputs& inputs);

}  // namespace gpuwhy
