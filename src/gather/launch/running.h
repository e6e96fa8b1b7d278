// Private to this folder: from a Start, or a running process, to a Build.
#pragma once

#include "gather/launch/start.h"
#include "gather/software/survey.h"

namespace gpuwhy {

/// `tree` is the root that it sees. The build has no packages if it starts nothing that is known
/// to use GPUs.
Build read_started(const SurveyOptions& own, const Tree& tree, const Start& start);

Result<Build> read_running(const SurveyOptions& options, int pid);

}  // namespace gpuwhy
