// A machine as it is to software that an image, an activation, a unit or another user starts.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

/// For software of this system: a described machine takes it, and WSL stands for its Windows.
/// Nothing where the machine stays as it is.
std::optional<Host> with_system_of(Os os, const Host& host);

/// Nothing if that changes none of it.
std::optional<Host> as_started(const Build& build, const Host& host);

/// The faults that a process disproves by holding memory on the GPU, and those that variables
/// which could not be read may cure.
std::vector<Code> overruled_by_launch(const Case& subject);

/// Says where each variable among its evidence is set, where that is not the user's shell.
Finding worded_for(const Build& build, Finding finding);

}  // namespace gpuwhy
