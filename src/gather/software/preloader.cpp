#include "gather/software/preloader.h"

#include "base/path.h"

namespace gpuwhy {

std::string Preloader::find(const std::string& soname, const std::string& requester) {
  auto copies = survey_.site.libraries_named(soname);
  if (!copies.empty() && closure_.empty()) closure_ = survey_.site.closure_of(installed_, true);
  std::erase_if(copies, [&](const auto& copy) {
    return !has(closure_, copy.second) || !survey_.tree.exists(copy.first);
  });
  const auto nearest = std::ranges::max_element(copies, {}, [&](const auto& copy) {
    return std::pair(parent_of(copy.first) == parent_of(requester), copy.second == &installed_);
  });
  return nearest == copies.end() ? "" : nearest->first;
}

bool Preloader::is_elsewhere(const std::string& soname) {
  return find(soname).empty() &&
         std::ranges::any_of(survey_.site.libraries_named(soname),
                             [&](const auto& copy) { return survey_.tree.exists(copy.first); });
}

void Preloader::prepare(const std::string& path, int depth) {
  constexpr int kDeepest = 8;
  // What one round loads can bring further needs to light.
  for (bool progress = depth < kDeepest; std::exchange(progress, false);) {
    for (const Load& load : importer_.rehearse(path).loads) {
      if (load.status != LoadStatus::missing && load.status != LoadStatus::expected) continue;
      const std::string copy = find(load.soname, load.requester);
      if (copy.empty() || has(tried_, copy)) continue;
      tried_.push_back(copy);
      prepare(copy, depth + 1);
      progress = importer_.try_load(copy, {.global = true}) || progress;
    }
  }
}

}  // namespace gpuwhy
