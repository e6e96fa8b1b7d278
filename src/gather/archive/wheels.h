// Wheels, read as the site-packages folder that installing just them would give.
#pragma once

#include "formats/unpacker.h"
#include "gather/software/survey.h"

namespace gpuwhy {

struct Wheel {
  std::string target;  ///< as the user named it
  SharedSource file;
  std::string distribution;
  std::string cpu;  ///< empty if it is for any
  Os os = Os::linux;
};

/// Fails unless the zip file is a wheel for Linux.
Result<Wheel> open_wheel(std::string target, SharedSource file);

/// One build of them all. Where a distribution comes several times, one build for each copy.
Result<std::vector<Build>> read_wheels(const SurveyOptions& options,
                                       const std::vector<Wheel>& wheels);

}  // namespace gpuwhy
