#include "cli/commands.h"
#include "gather/models/model_target.h"

namespace gpuwhy {

Result<void> apply_model_options(const Context& context, std::vector<Build>& builds) {
  const Arguments& arguments = context.arguments;
  if (!arguments.model.empty()) {
    Strings stores;
    for (const Build& build : builds) append(stores, build.serving.stores);
    auto model = read_named_model(context.survey(Detail::for_verdict), arguments.model, stores);
    if (!model) return fail("{}: {}", arguments.model, model.error().message);
    if (builds.empty()) builds.emplace_back(build_for_model(*model)).target = arguments.model;
    const auto shared = std::make_shared<Model>(std::move(*model));
    for (Build& build : builds) build.model = shared;
  }
  if (arguments.context == 0 && arguments.cache_type.empty()) return {};
  if (std::ranges::none_of(builds, [](const Build& build) { return build.model != nullptr; }))
    return fail("--context and --cache-type size a model's cache, and no model is named");
  for (Build& build : builds) {
    if (!arguments.cache_type.empty())
      build.serving.key_type = build.serving.value_type = arguments.cache_type;
    if (arguments.context == 0 || !build.model) continue;
    Model model = *build.model;
    model.own_context = 0;
    build.model = std::make_shared<Model>(std::move(model));
    build.serving.context = arguments.context;
  }
  return {};
}

}  // namespace gpuwhy
