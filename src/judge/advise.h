// From remedies to commands for this user's installer and environment.
#pragma once

#include "judge/check.h"

namespace gpuwhy {

/// Fills in each finding's fix.
CheckReport advise(const Catalog& catalog, Judgement judgement);

}  // namespace gpuwhy
