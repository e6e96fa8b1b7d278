// The software that a container started from a root would run.
#pragma once

#include "formats/image_documents.h"
#include "gather/software/survey.h"

namespace gpuwhy {

/// A system's root, as opposed to an environment's prefix.
bool is_system_root(const Tree& tree, const std::string& folder);

/// Each build's target is `target`, with the path inside where the image has several to choose
/// from.
std::vector<Build> read_container(const SurveyOptions& outside, const Tree& root,
                                  const ImageConfig& config, const std::string& target);

}  // namespace gpuwhy
