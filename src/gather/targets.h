// What the words on the command line stand for. Inputs are recognised by their content.
#pragma once

#include "gather/host/probe.h"
#include "gather/software/survey.h"
#include "model/build.h"
#include "model/finding.h"

namespace gpuwhy {

struct Targets {
  std::vector<Build> builds;
  Strings named;  ///< the packages that the user asked about; empty for all
  std::optional<std::vector<Application>> applications;  ///< as in CheckReport
};

enum class Purpose {
  judge,    ///< wheels are taken together, and a named package keeps what it runs on
  compare,  ///< each word is a build of its own, in order
};

/// With no path among the words, the active environment is read.
Result<Targets> read_targets(const SurveyOptions& options, const Strings& words,
                             Purpose purpose = Purpose::judge);

}  // namespace gpuwhy
