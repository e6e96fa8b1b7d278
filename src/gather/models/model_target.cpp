#include "gather/models/model_target.h"

#include "base/path.h"
#include "gather/apps/readers.h"
#include "gather/models/models.h"
#include "model/vendors.h"

namespace gpuwhy {

Build build_for_model(Model model) {
  Package package{.name = model.name,
                  .framework = model.is_gguf ? Framework::llama_cpp : Framework::torch,
                  .path = model.path};
  for (const Vendor vendor : served_vendors())
    package.variants.push_back({{FactState::assumed, backend_of(vendor)}});
  package.backend = package.variants[0].backend;
  return {.kind = TargetKind::model,
          .model = std::make_shared<Model>(std::move(model)),
          .packages = {package}};
}

Result<Model> read_named_model(const SurveyOptions& options, const std::string& word,
                               Strings stores) {
  const std::string path = options.tree.tidy(path_join(options.working_folder, word));
  if (options.tree.exists(path) || word.ends_with(".gguf") || starts_with_any(word, {"/", "."}))
    return read_model(options.tree, options.catalog, path);
  for (const std::string& store : ollama_stores(options.variables)) add_once(stores, store);
  return read_stored_model(options.tree, options.catalog, stores, word);
}

}  // namespace gpuwhy
