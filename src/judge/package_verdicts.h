// From findings to verdicts: which GPUs each package is judged on, and which of those count.
#pragma once

#include "judge/build_index.h"
#include "judge/check.h"

namespace gpuwhy {

struct PackageVerdict {
  const Package* package = nullptr;  ///< as the variant that it would use
  const Gpu* gpu = nullptr;
  std::optional<Backend> backend;
  Stages stages{};
  bool counted = true;
  Findings findings;
  std::optional<ModelFit> fit;
  Findings inherited;  ///< from the package that it runs on

  Verdict verdict() const { return verdict_of(stages, gpu != nullptr); }
};

/// `variants` keeps the packages that are narrowed to one variant, as verdicts point to them.
std::vector<PackageVerdict> judge_packages(const Catalog& catalog, const BuildIndex& index,
                                           const Host& host, const CheckOptions& options,
                                           std::deque<Package>& variants);

}  // namespace gpuwhy
