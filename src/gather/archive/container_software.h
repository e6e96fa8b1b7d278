// Which software in an image is the one that its user means.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

/// The environment that `command` or the variables start, if it has a GPU package. Failing that
/// every other environment, the programs in `command`, or the working folder. A build's target is
/// empty, or its path where it is one of those others.
std::vector<Build> find_software(const SurveyOptions& options, const Strings& command);

}  // namespace gpuwhy
