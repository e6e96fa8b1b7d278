// Software as a service, a running process or a Jupyter kernel has it.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

/// NAME.service, pid:NUMBER, kernel:NAME, or a kernel.json or its folder.
bool names_launch(const SurveyOptions& options, const std::string& word);

Result<Build> read_launch(const SurveyOptions& options, const std::string& word);

}  // namespace gpuwhy
