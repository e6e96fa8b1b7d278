// A model as a target, or as what a target is to run.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

/// With one package that stands for whatever runs it, on any vendor's GPU.
Build build_for_model(Model model);

/// A path, or else the name of one of Ollama's local models. `stores` are looked in first.
Result<Model> read_named_model(const SurveyOptions& options, const std::string& word,
                               Strings stores = {});

}  // namespace gpuwhy
