// Compares what is installed with the installer's own records.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

/// Looks at the libraries and top modules of all distributions once, and at each package's own
/// other modules.
class DamageFinder {
 public:
  explicit DamageFinder(const Survey& survey);

  /// `parts` are the distributions that make up the package.
  std::vector<Damage> of(const Package& package, const std::vector<const Installed*>& parts) const;

 private:
  void add_own(const Installed& part, std::vector<Damage>& found) const;

  const Survey& survey_;
  std::vector<std::pair<const Installed*, Damage>> files_;
};

}  // namespace gpuwhy
