// What a person tells nodes apart by.
#pragma once

#include "model/fleet.h"

namespace gpuwhy {

/// NodeGroup::traits. They include all that the choice of a replacement build depends on.
StringMap traits_of(const Host& host);

bool is_partly_visible(const Host& host);

/// Sets the oddity of each group that is much smaller than the usual one with its GPU models or,
/// if it has those to itself, than the largest. `hosts` has one of each group.
void mark_odd_groups(FleetReport& report, const std::vector<Host>& hosts);

}  // namespace gpuwhy
