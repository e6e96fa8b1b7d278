// Models: what their headers say of the memory that they take.
#pragma once

#include "catalog/catalog.h"
#include "formats/gguf.h"
#include "tree/tree.h"

namespace gpuwhy {

/// A GGUF or safetensors file, or a folder of safetensors.
bool is_model(const Tree& tree, const std::string& path);

/// With all its parts, if it is split.
Result<Model> read_model(const Tree& tree, const Catalog& catalog, const std::string& path);

/// One of Ollama's, such as "llama3.2" or "user/model:tag", from the first store that has it.
Result<Model> read_stored_model(const Tree& tree, const Catalog& catalog, const Strings& stores,
                                const std::string& name);

/// Private to this folder, and for the fuzzer. `parts` holds every file's header, the first first.
Model model_of(const Catalog& catalog, const std::vector<Gguf>& parts);
Result<Model> read_safetensors(const Tree& tree, const std::string& path);
/// Adds what a Transformers config.json says of the cache.
void apply_config(const StringMap& config, Model& model);

inline constexpr uint64_t kMostModelParts = 1024;

/// Beyond these a header is taken to be wrong, and the cache is unknown.
inline constexpr uint64_t kMostModelLayers = 1024;
inline constexpr uint64_t kWidestModel = 1 << 20;

}  // namespace gpuwhy
