// `inspect` and `diff`, for a person.
#pragma once

#include "model/diff.h"
#include "model/inspection.h"
#include "report/page.h"

namespace gpuwhy {

void show_inspection(Page& page, const std::vector<Build>& builds, const Inspection& inspection);
/// All that `inspect` says of each target. `tables` gives its own libraries' code in full.
void show_builds(Page& page, const std::vector<Build>& builds, const Inspection& inspection,
                 bool tables);
void show_diff(Page& page, const DiffReport& report);

}  // namespace gpuwhy
