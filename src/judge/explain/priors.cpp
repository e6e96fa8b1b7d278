#include "judge/explain/priors.h"

#include <cmath>

#include "catalog/messages.h"

namespace gpuwhy {

double prior_of(Code cause, const Paste& paste) {
  // A rare cause is taken to have had this many more reports, all of them average.
  constexpr double kSmoothing = 8;
  const auto& counts = counted_topics();
  const TopicCounts& all = counts.at("any");
  double sum = 0;
  double topics = 1;
  for (const auto& [topic, source] : paste.topics) {
    const auto row = counts.find(topic);
    if (row == counts.end()) continue;
    const double share = row->second.reports / all.reports;
    sum += std::log((row->second.of(cause) + kSmoothing * share) / (all.of(cause) + kSmoothing) /
                    share);
    ++topics;
  }
  // Topics come together, so each further one counts for less.
  return std::log(all.of(cause) + 1) / 2 + sum / std::sqrt(topics);
}

}  // namespace gpuwhy
