// From software on disk to a Build.
#pragma once

#include "gather/software/environment.h"
#include "gather/software/survey.h"

namespace gpuwhy {

Build read_environment(const SurveyOptions& options, const Environment& environment);

/// As read_environment, for one of this machine's, with what activating it would change. `path` is
/// how it was named.
Build read_own_environment(SurveyOptions options, Environment environment, const std::string& path);

/// A library, a program or a bare container of GPU code.
Build read_binary(const SurveyOptions& options, const std::string& path);

/// Each file with GPU code in a folder, as its own package.
Result<Build> read_folder(const SurveyOptions& options, const std::string& path);

}  // namespace gpuwhy
