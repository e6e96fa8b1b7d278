// Choosing one release for each request.
#pragma once

#include "judge/plan/assess.h"
#include "judge/plan/requests.h"
#include "model/finding.h"

namespace gpuwhy {

struct Choice {
  Request request;
  Assessment pick;
};

struct Selection {
  std::vector<Choice> choices;
  Strings notes;
  Strings background;  ///< why newer builds were passed over, and what upgrades would gain
  std::vector<Finding> findings;  ///< an error among them means that there is no plan
};

Selection select_releases(const Catalog& catalog, const std::vector<Request>& requests,
                          const Machine& machine);

/// Fails if a request names a version or variant that the catalog has never heard of.
Result<void> check_known(const Catalog& catalog, const Request& request, const std::string& cpu);

}  // namespace gpuwhy
