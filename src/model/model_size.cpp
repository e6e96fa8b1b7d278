#include "model/model_size.h"

namespace gpuwhy {
namespace {

/// With the bytes that 32 numbers take.
constexpr std::pair<std::string_view, uint64_t> kCacheTypes[] = {
    {"f32", 128}, {"f16", 64},  {"bf16", 64}, {"q8_0", 34}, {"fp8", 32},
    {"q5_1", 24}, {"q5_0", 22}, {"q4_1", 20}, {"q4_0", 18}, {"iq4_nl", 18}};

uint64_t bytes_of(uint64_t numbers, std::string_view type) {
  for (const auto& [name, bytes] : kCacheTypes)
    if (name == type) return numbers * bytes / 32;
  return numbers * 2;
}

uint64_t layer_cache(const Model& model, const ModelLayer& layer, const CacheUse& use) {
  // llama.cpp rounds the cache up, and keeps a batch beyond the window.
  constexpr uint64_t kStep = 256;
  constexpr uint64_t kBatch = 512;
  auto cells = static_cast<uint64_t>(use.context);
  if (layer.sliding) cells = std::min(cells, model.window + (model.is_gguf ? kBatch : 0));
  if (model.is_gguf) cells = (cells + kStep - 1) / kStep * kStep;
  return static_cast<uint64_t>(use.sequences) *
         (cells * (bytes_of(layer.keys, use.key_type) + bytes_of(layer.values, use.value_type)) +
          layer.state);
}

}  // namespace

Strings cache_types() {
  Strings names;
  for (const auto& entry : kCacheTypes) names.emplace_back(entry.first);
  return names;
}

std::optional<uint64_t> cache_bytes(const Model& model, const CacheUse& use) {
  if (!model.cache_known) return std::nullopt;
  uint64_t bytes = 0;
  for (const ModelLayer& layer : model.layers) bytes += layer_cache(model, layer, use);
  return bytes;
}

uint64_t bytes_on_gpu(const Model& model, const CacheUse& use) {
  uint64_t bytes = model.weights - model.on_host + cache_bytes(model, use).value_or(0);
  for (const ModelLayer& layer : model.layers) bytes -= use.with_experts ? 0 : layer.experts;
  return bytes;
}

size_t layers_that_fit(const Model& model, const CacheUse& use, uint64_t bytes) {
  uint64_t needed = bytes_on_gpu(model, use);
  size_t count = model.layers.size() + 1;
  for (const ModelLayer& layer : model.layers) {
    if (needed <= bytes) break;
    needed -= layer.weights - (use.with_experts ? 0 : layer.experts) +
              (model.cache_known ? layer_cache(model, layer, use) : 0);
    --count;
  }
  return needed <= bytes ? count : 0;
}

}  // namespace gpuwhy
