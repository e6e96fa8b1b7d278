// Which back ends a package has, where its reader has not said.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

/// Fills in the back end and runtime version of the package, and of each of its variants, from the
/// code that was read and from its own loads.
void settle_backends(const Survey& survey, Package& package, const std::vector<Load*>& loads);

/// For a back end's file that gpuwhy does not judge.
Source unjudged_route(std::string_view through);

}  // namespace gpuwhy
