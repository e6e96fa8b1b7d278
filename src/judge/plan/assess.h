// Whether one published build would run on one machine, by the same rules as `check`.
#pragma once

#include "catalog/catalog.h"
#include "model/host.h"

namespace gpuwhy {

struct Obstacle {
  /// Easiest to remove first.
  enum class Kind { python, driver, glibc, unlisted, gpu };
  Kind kind;
  std::string reason;  ///< follows the build's name: "needs driver 580 or later"
  std::string change;  ///< the change that removes it, if there is one: "upgrade the driver to 580"
  int distance = 0;    ///< orders changes of one kind
};

/// Keeps the first of each kind.
void add_obstacle(std::vector<Obstacle>& obstacles, const Obstacle& obstacle);

/// A machine as planning sees it: its cards, driver, CPU and glibc, with no fault or variable.
/// Those are for `check` to find, and no choice of build mends them.
struct Machine {
  Host host;
  Backend backend = Backend::cpu;
  std::string cpu;
  std::string python;   ///< "3.12"; empty for any
  StringMap env;        ///< selects the cards, where integrated graphics would come first
  int cuda_in_use = 0;  ///< the major version of the frameworks that stay installed
  Strings notes;
  /// What keeps releases from the other machines that are to get the same builds.
  std::map<const Release*, std::vector<Obstacle>> shared_obstacles;
};

Machine machine_for(const Catalog& catalog, const Host& host, const std::string& cpu,
                    const std::string& python);

struct Assessment {
  const Release* release = nullptr;
  std::vector<Obstacle> obstacles;
  StringMap env;  ///< an override that it needs
  bool is_guess = false;
  std::string weakness;  ///< what makes it a second choice; follows the build's name
};

Assessment assess(const Catalog& catalog, const Release& release, const Machine& machine);

}  // namespace gpuwhy
