// A model in safetensors files, with the cache that its config.json implies.
#include "base/path.h"
#include "formats/flat_json.h"
#include "gather/models/models.h"

namespace gpuwhy {
namespace {

Result<uint64_t> weights_in(const ByteSource& file) {
  constexpr uint64_t kLargestHeader = 16 << 20;
  GPUWHY_TRY(length, file.get<uint64_t>(0, "header"));
  if (length > kLargestHeader)
    return fail("it is not a safetensors file, or its header is over the limit of {}",
                byte_size(kLargestHeader));
  GPUWHY_TRY(text, file.read(sizeof length, length, "header"));
  GPUWHY_TRY(header, read_flat_json(text));
  uint64_t end = 0;
  for (const auto& [path, value] : header)
    if (path.ends_with("/data_offsets/1")) end = std::max(end, parse_number(value).value_or(0));
  if (!fits(sizeof length + length, end, file.size()))
    return fail("it is cut short. Download it again");
  return end;
}

/// A folder may hold the same weights twice, so its index or its usual name comes first.
Strings weight_files(const Tree& tree, const std::string& path, const std::string& folder) {
  Strings files;
  for (const auto& [key, name] :
       read_flat_json(tree.text(folder + "/model.safetensors.index.json")).value_or(StringMap()))
    if (key.starts_with("weight_map/") && files.size() <= kMostModelParts &&
        (files.empty() || base_name(files.back()) != name))
      add_once(files, path_join(folder, base_name(name)));
  if (path != folder)
    return has(files, path) || files.size() > kMostModelParts ? files : Strings{path};
  if (files.empty()) files = tree.glob(folder, "model.safetensors");
  return files.empty() ? tree.glob(folder, "*.safetensors") : files;
}

}  // namespace

void apply_config(const StringMap& config, Model& model) {
  const std::string prefix = config.contains("text_config/num_hidden_layers") ? "text_config/" : "";
  const auto number = [&](std::initializer_list<const char*> keys, uint64_t otherwise = 0) {
    for (const char* key : keys)
      if (const auto value = parse_number(lookup(config, prefix + key)))
        return std::min(*value, kWidestModel * 16);
    return otherwise;
  };
  model.architecture = lookup(config, "model_type");
  model.trained_context = static_cast<int>(number({"max_position_embeddings", "n_positions"}));
  const uint64_t layers = number({"num_hidden_layers", "n_layer"});
  const uint64_t heads = number({"num_attention_heads", "n_head"});
  const Strings kinds = list_in(config, prefix + "layer_types");
  const auto is_attention = [](const std::string& kind) {
    return one_of(kind, {"full_attention", "sliding_attention"});
  };
  const bool is_unusual = std::ranges::any_of(config, [](const auto& entry) {
    return matches_any({"*mamba*", "*ssm*", "*linear_*", "*hybrid*", "*kv_shared*", "multi_query",
                        "num_kv_heads"},
                       entry.first) &&
           !one_of(entry.second, {"0", "false"});
  });
  const bool generates =
      std::ranges::any_of(list_in(config, "architectures"), [](const std::string& name) {
        return name.ends_with("ForCausalLM") || name.ends_with("LMHeadModel") ||
               name.ends_with("ForConditionalGeneration");
      });
  if (!generates || lookup(config, "is_encoder_decoder") == "true" || is_unusual || layers == 0 ||
      layers > kMostModelLayers || heads == 0 || !std::ranges::all_of(kinds, is_attention))
    return;
  ModelLayer usual;
  usual.keys = usual.values = number({"num_key_value_heads"}, heads) *
                              number({"head_dim"}, number({"hidden_size", "n_embd"}) / heads);
  if (const uint64_t rank = number({"kv_lora_rank"}))
    usual = {.keys = rank + number({"qk_rope_head_dim"})};
  model.window =
      lookup(config, prefix + "use_sliding_window") == "false" ? 0 : number({"sliding_window"});
  const uint64_t period = number(
      {"sliding_window_pattern"},
      model.architecture.starts_with("gemma") ? (model.architecture == "gemma2" ? 2 : 6) : 0);
  for (size_t i = 0; i < layers; ++i) {
    usual.sliding = model.window > 0 && (i < kinds.size() ? kinds[i] == "sliding_attention"
                                                          : period == 0 || (i + 1) % period != 0);
    model.layers.push_back(usual);
  }
  model.cache_known = usual.keys > 0 && usual.keys <= kWidestModel;
}

Result<Model> read_safetensors(const Tree& tree, const std::string& path) {
  const std::string folder = tree.is_folder(path) ? path : parent_of(path);
  Model model;
  const Strings files = weight_files(tree, path, folder);
  if (files.size() > kMostModelParts)
    return fail("it has more than the limit of {} parts", kMostModelParts);
  for (const std::string& file : files) {
    const auto bytes =
        tree.open(file).and_then([](const auto& source) { return weights_in(*source); });
    if (!bytes)
      return file == path ? Failure(bytes.error())
                          : fail("{}: {}", base_name(file), bytes.error().message);
    model.weights += *bytes;
  }
  if (tree.exists(folder + "/config.json")) {
    const auto config = tree.read(folder + "/config.json").and_then([](const std::string& text) {
      return read_flat_json(text);
    });
    if (!config) return fail("config.json: {}", config.error().message);
    apply_config(*config, model);
  }
  return model;
}

}  // namespace gpuwhy
