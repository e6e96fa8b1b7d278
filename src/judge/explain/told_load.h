// A message about a library, as the failed load that it tells of.
#pragma once

#include "judge/explain/scene.h"

namespace gpuwhy {

/// Its alternatives are the copies that the text shows. Nothing if the message tells of no load.
std::optional<Load> load_told_by(const Clues& clues);

}  // namespace gpuwhy
