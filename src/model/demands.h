// What an application asks and decides for itself, beyond what its libraries do.
#pragma once

#include "base/text.h"

namespace gpuwhy {

/// A setting of its own that keeps it off a GPU.
struct Switch {
  std::string shown;     ///< "--cpu" or "NAME=value"; empty where it is off until a variable is set
  std::string variable;  ///< the one to change; empty for a flag
  std::string value;     ///< to give it; empty to unset it
  bool operator==(const Switch&) const = default;
};

struct Demands {
  std::optional<Switch> off;
  std::optional<Switch> off_for_integrated;
  Strings integrated_allowed;  ///< the architectures that it admits all the same
  bool exact_sm = false;       ///< it takes only an NVIDIA GPU whose own number it was compiled for
  int oldest_driver = 0;
  int oldest_driver_before_volta = 0;
  int fast_from_cuda = 0;   ///< with an older CUDA, it turns its own kernels off
  bool needs_nvml = false;  ///< that is how it finds NVIDIA's GPUs
  std::string missing_module;
  std::string jetson;  ///< the one release that it is for, such as R36
  bool operator==(const Demands&) const = default;
};

/// How it would run a model, as far as its own settings say.
struct Serving {
  int context = 0;    ///< 0 for its default, and -1 for all that the model was trained for
  int sequences = 1;  ///< each of which has the whole context
  std::string key_type = "f16";
  std::string value_type = "f16";
  bool context_by_memory = false;  ///< its default grows with the GPUs' memory
  std::optional<int> gpu_layers;   ///< where it is held to a number
  int gpus = 0;                    ///< that it is told to use; 0 for its default
  int percent = 0;                 ///< of each that it may take; likewise
  bool experts_on_cpu = false;
  std::string unsized_by;   ///< a flag with which it needs less than the model's header says
                            // The rest are not saved.
  std::string model;        ///< that its own arguments name
  Strings stores;           ///< of models that go by name
  bool is_running = false;  ///< so the GPU's free memory may be what the model itself has left
  bool operator==(const Serving&) const = default;
};

}  // namespace gpuwhy
