// From software on disk to a Build.
#pragma once

#include "gather/software/environment.h"
#include "gather/software/survey.h"

namespace gpuwhy {

Build read_environment(const SurveyOptions& options, const Environment& environment);

/// A library, a program or a bare container of GPU code.
Build read_binary(const SurveyOptions& options, const std::string& path);

/// Each file with GPU code in a folder, as its own package.
Result<Build> read_folder(const SurveyOptions& options, const std::string& path);

}  // namespace gpuwhy
