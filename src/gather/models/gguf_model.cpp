// A GGUF model's cache, as llama.cpp sizes it.
#include "gather/models/models.h"

namespace gpuwhy {
namespace {

using Cache = ModelFamily::Cache;

class Settings {
 public:
  Settings(const Gguf& gguf, const std::string& architecture)
      : gguf_(gguf), prefix_(architecture + ".") {}

  const std::vector<uint64_t>& list(const char* key) const {
    static const std::vector<uint64_t> kNone;
    const auto found = gguf_.numbers.find(prefix_ + key);
    return found == gguf_.numbers.end() ? kNone : found->second;
  }
  /// One number serves every layer.
  uint64_t of(const char* key, size_t layer = 0, uint64_t otherwise = 0) const {
    const std::vector<uint64_t>& values = list(key);
    return std::min(values.empty() ? otherwise : values[std::min(layer, values.size() - 1)],
                    uint64_t{1} << 24);
  }

 private:
  const Gguf& gguf_;
  std::string prefix_;
};

bool is_one_in(uint64_t period, size_t layer) { return period > 0 && layer % period == period - 1; }

bool is_sliding(const Settings& settings, const ModelFamily& family, size_t layer) {
  const char* pattern = "attention.sliding_window_pattern";
  if (settings.list(pattern).size() > 1) return settings.of(pattern, layer) != 0;
  return !is_one_in(settings.of(pattern, 0, family.period), layer);
}

/// False if the header lacks what that takes.
bool size_layer(const Settings& settings, const ModelFamily& family, size_t index,
                const Model& model, ModelLayer& layer) {
  const uint64_t heads = settings.of("attention.head_count", index);
  const uint64_t key_heads = settings.of("attention.head_count_kv", index, heads);
  const uint64_t period = settings.of("full_attention_interval", 0, family.period);
  if (family.cache == Cache::hybrid &&
      (key_heads == 0 || (period > 0 && !is_one_in(period, index)))) {
    const uint64_t inner = settings.of("ssm.inner_size");
    const uint64_t state = settings.of("ssm.state_size");
    const uint64_t groups = settings.of("ssm.group_count");
    const uint64_t kernel = settings.of("ssm.conv_kernel");
    if (inner == 0 || kernel == 0 ||
        std::max({inner, state, groups * state, kernel * state}) > kWidestModel)
      return false;
    layer.state = sizeof(float) * ((kernel - 1) * (inner + 2 * groups * state) + state * inner);
    return true;
  }
  const uint64_t usual = heads ? settings.of("embedding_length") / heads : 0;
  layer.keys = key_heads * settings.of("attention.key_length", 0, usual);
  layer.values = key_heads * settings.of("attention.value_length", 0, usual);
  // Older conversions of latent models hold whole heads, and are cached like any other.
  if (family.cache == Cache::latent && settings.of("attention.key_length_mla") > 0)
    layer.values = 0;
  layer.sliding =
      family.cache == Cache::sliding && model.window > 0 && is_sliding(settings, family, index);
  return layer.keys > 0 && std::max(layer.keys, layer.values) <= kWidestModel;
}

void size_cache(const Catalog& catalog, const Settings& settings, Model& model) {
  const auto family = std::ranges::find_if(catalog.model_families, [&](const ModelFamily& row) {
    return has(row.architectures, model.architecture);
  });
  if (family == catalog.model_families.end() || model.layers.empty()) return;
  model.window = settings.of("attention.sliding_window", 0, family->window);
  // The layers that predict further tokens are not run.
  const size_t used = model.layers.size() -
                      std::min(settings.of("nextn_predict_layers"), uint64_t{model.layers.size()});
  model.cache_known = true;
  for (size_t i = 0; i < used; ++i)
    model.cache_known =
        size_layer(settings, *family, i, model, model.layers[i]) && model.cache_known;
}

}  // namespace

Model model_of(const Catalog& catalog, const std::vector<Gguf>& parts) {
  Model model{.architecture = lookup(parts[0].texts, "general.architecture"), .is_gguf = true};
  const Settings settings(parts[0], model.architecture);
  model.trained_context = static_cast<int>(settings.of("context_length"));
  if (settings.of("block_count") <= kMostModelLayers)
    model.layers.resize(settings.of("block_count"));
  bool has_own_output = false;
  for (const Gguf& part : parts)
    for (const GgufTensor& tensor : part.tensors) {
      model.weights += tensor.bytes;
      has_own_output |= tensor.name == "output.weight";
      if (tensor.name == "token_embd.weight") {
        model.on_host = tensor.bytes;
        model.vocabulary = std::min(tensor.rows, kWidestModel);
      }
      const auto block = tensor.name.starts_with("blk.")
                             ? parse_number(before(after(tensor.name, "."), "."))
                             : std::nullopt;
      if (!block || *block >= model.layers.size()) continue;
      model.layers[*block].weights += tensor.bytes;
      if (contains(tensor.name, "_exps")) model.layers[*block].experts += tensor.bytes;
    }
  // Otherwise the embeddings are the output layer too, and go to the GPU as that.
  if (!has_own_output) model.on_host = 0;
  size_cache(catalog, settings, model);
  return model;
}

}  // namespace gpuwhy
