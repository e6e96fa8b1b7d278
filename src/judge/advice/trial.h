// A fix, applied to the facts and judged again.
#pragma once

#include "judge/advice/advise.h"
#include "judge/advice/proposal.h"

namespace gpuwhy {

/// Its judgement points into its own builds and hosts.
struct Trial {
  std::vector<Build> builds;
  std::vector<Host> hosts;
  Judgement judgement;
};

/// Null if the proposal changes no fact that can be told.
std::unique_ptr<Trial> try_out(const Catalog& catalog, const Proposal& proposal,
                               const Origin& origin, const CheckOptions& options,
                               const Regather& regather);

}  // namespace gpuwhy
