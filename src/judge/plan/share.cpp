#include "judge/plan/share.h"

namespace gpuwhy {
namespace {

/// Machines that get the same builds.
struct Circle {
  Machine first;  // with the obstacles of the others
  Selection selection;
  std::vector<size_t> members;
};

std::ptrdiff_t doubtful(const Selection& selection) {
  return std::ranges::count_if(
      selection.choices, [](const Choice& choice) { return choice.pick.release->may_not_exist; });
}

std::vector<Assessment> obstacles_on(const Catalog& catalog, const std::vector<Request>& requests,
                                     const Machine& machine) {
  std::vector<Assessment> barred;
  for (const Release& release : catalog.releases) {
    const auto wanted = [&](const Request& request) { return request.allows(release); };
    if (release.cpu != machine.cpu || std::ranges::none_of(requests, wanted)) continue;
    Assessment assessment = assess(catalog, release, machine);
    for (Obstacle& obstacle : assessment.obstacles) {
      if (obstacle.kind == Obstacle::Kind::python) continue;
      obstacle.reason += strf(" (on {})", machine.host.name);
      if (!obstacle.change.empty()) obstacle.change += " on " + machine.host.name;
    }
    if (!assessment.obstacles.empty()) barred.push_back(std::move(assessment));
  }
  return barred;
}

}  // namespace

std::vector<Selection> select_shared(const Catalog& catalog, const std::vector<Request>& requests,
                                     const std::vector<Machine>& machines) {
  std::vector<Selection> selections;
  std::vector<Circle> circles;
  for (const Machine& machine : machines) {
    const size_t index = selections.size();
    const Selection& own = selections.emplace_back(select_releases(catalog, requests, machine));
    if (machines.size() == 1 || !own.findings.empty()) continue;
    const std::vector<Assessment> barred = obstacles_on(catalog, requests, machine);
    const auto admits = [&](Circle& circle) {
      if (circle.first.backend != machine.backend || circle.first.cpu != machine.cpu) return false;
      Machine both = circle.first;
      for (const Assessment& assessment : barred)
        for (const Obstacle& obstacle : assessment.obstacles)
          add_obstacle(both.shared_obstacles[assessment.release], obstacle);
      Selection shared = select_releases(catalog, requests, both);
      // Two builds that exist are better than one that may never have been published.
      if (!shared.findings.empty() ||
          doubtful(shared) > std::max(doubtful(own), doubtful(circle.selection)))
        return false;
      circle.first = std::move(both);
      circle.selection = std::move(shared);
      circle.members.push_back(index);
      return true;
    };
    if (std::ranges::none_of(circles, admits)) circles.push_back({machine, own, {index}});
  }
  for (const Circle& circle : circles) {
    for (const size_t index : circle.members) {
      selections[index] = circle.selection;
      // An override that one machine needs would break another.
      for (Choice& choice : selections[index].choices)
        choice.pick = assess(catalog, *choice.pick.release, machines[index]);
    }
  }
  return selections;
}

}  // namespace gpuwhy
