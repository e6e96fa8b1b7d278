// How a package's own GPU code serves one architecture.
#pragma once

#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

struct Coverage {
  enum class Kind {
    no_code,  ///< it holds no kernels: it compiles them at run time, or leaves them to libraries
    only_stubs,
    none,
    partial,  ///< some of its baseline has code for the GPU and some has not
    unsure,
    jit,
    native,
  };
  Kind kind = Kind::no_code;
  const Library* library = nullptr;  ///< the one that decided it
  std::string ptx_version;           ///< the newest that the driver would have to compile

  bool served() const { return kind == Kind::jit || kind == Kind::native; }
};

/// `force_ptx` is CUDA_FORCE_PTX_JIT: machine code is ignored.
Coverage coverage_of(const Package& package, const Arch& gpu, bool force_ptx = false);

/// "built for sm_80, sm_86; no PTX", with the library that it was read from.
Evidence baseline_evidence(const Package& package, Vendor vendor);

/// False only if the library has real kernels, and none of them for the GPU.
bool has_kernels_for(const Library& library, const Arch& gpu);

}  // namespace gpuwhy
