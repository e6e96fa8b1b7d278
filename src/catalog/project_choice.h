// Which published build an installer would take for each of a project's packages.
#pragma once

#include "catalog/needs.h"

namespace gpuwhy {

class ReleaseChooser {
 public:
  /// All four must outlive it.
  ReleaseChooser(const Catalog& catalog, const Project& project, const Platform& platform,
                 Needs& needs);

  /// conda chooses torch's build by its build string, and by packages that exist for that.
  void read_conda_marks();
  /// A release of vLLM, or of torchvision, goes with one of torch.
  void hold_by_ties();

  const Profile& profile_for(const std::string& distribution) const;
  /// The catalog's rows of a distribution, if any.
  const std::vector<const Release*>& rows_of(const std::string& distribution) const;
  /// Patterns for the builds that can be had, where "" stands for PyPI's.
  Strings variants_for(const Needed& need, const Publishing& publishing) const;
  static bool is_offered(const Release& release, const Strings& variants);

  /// Why its build cannot be told; empty if it can.
  std::string doubt_about(const Needed& need, const Profile& profile) const;
  /// As an installer would: the newest, and of one version, that with a +variant.
  std::optional<Release> choose(const Needed& need) const;

 private:
  bool suits_companions(const Release& release) const;

  const Catalog& catalog_;
  const Project& project_;
  const Platform& platform_;
  Needs& needs_;
  std::map<std::string, std::vector<const Release*>> rows_;
  std::string conda_variant_;
};

}  // namespace gpuwhy
