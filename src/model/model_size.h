// How much memory a model's weights and cache take.
#pragma once

#include <cstdint>

#include "base/text.h"

namespace gpuwhy {

struct ModelLayer {
  uint64_t weights = 0;
  uint64_t experts = 0;  ///< the part of `weights` that may stay on the CPU at little cost
  uint64_t keys = 0;     ///< numbers that are cached for each token, as are the next
  uint64_t values = 0;
  bool sliding = false;  ///< it keeps only the model's window
  uint64_t state = 0;    ///< recurrent, in bytes
};

struct Model {
  std::string path;
  std::string name;
  std::string architecture;
  bool is_gguf = false;
  int trained_context = 0;
  int own_context = 0;  ///< that it is saved with, as Ollama's may be
  uint64_t weights = 0;
  uint64_t on_host = 0;  ///< the part of them that llama.cpp never puts on a GPU
  uint64_t vocabulary = 0;
  uint64_t window = 0;
  std::vector<ModelLayer> layers;
  bool cache_known = false;
  bool asked_for = true;  ///< by the user, and not only named in an application's arguments
};

struct CacheUse {
  int context = 0;
  int sequences = 1;
  std::string key_type = "f16";
  std::string value_type = "f16";
  bool with_experts = true;  ///< on the GPU
};

inline constexpr int kUsualContext = 4096;

/// f16, q8_0 and the like.
Strings cache_types();

/// With recurrent state. Nothing if the architecture is not known.
std::optional<uint64_t> cache_bytes(const Model& model, const CacheUse& use);

/// What the GPUs hold when they have every layer.
uint64_t bytes_on_gpu(const Model& model, const CacheUse& use);

/// Counted as llama.cpp counts: the output layer, then blocks from the last.
size_t layers_that_fit(const Model& model, const CacheUse& use, uint64_t bytes);

}  // namespace gpuwhy
