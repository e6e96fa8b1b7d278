// The settings of a source build.
#pragma once

#include "model/finding.h"

namespace gpuwhy {

struct Configuration {
  std::string project;
  std::string version;
  std::optional<Backend> backend;  ///< none if it failed, and for gpu-system, which has both
  StringMap cmake;
  StringMap env;
  Strings build_arguments;  ///< for ONNX Runtime's build.sh
  StringMap exports;        ///< of ort-init.sh, or of gpu-features-available.sh
  std::string alibuild_key;
  std::vector<Evidence> decisions;  ///< each choice, and what made it
  std::vector<Finding> findings;
  std::string why_cpu;  ///< if it builds for no GPU
  Strings unbuildable;  ///< the features that were demanded, and cannot be built

  bool failed() const { return has_error(findings); }
};

}  // namespace gpuwhy
