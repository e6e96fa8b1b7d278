// The lines of a fleet's transcript, which must stay exactly as they were written.
#pragma once

#include "base/file.h"
#include "gather/paste/splitter.h"

namespace gpuwhy {

/// Gives each line without what a CI system put around it, and fails on one that is too long.
LineSplitter transcript_lines(UseBlock use);

}  // namespace gpuwhy
