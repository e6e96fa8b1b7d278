#include "model/paste.h"

namespace gpuwhy {

bool Symptom::allows(Code cause) const {
  return std::ranges::find(causes, cause, &Suspect::code) != causes.end();
}

bool Symptom::usually_means(Code cause) const {
  return std::ranges::any_of(causes, [&](const Suspect& suspect) {
    return suspect.code == cause && suspect.mark != Suspect::Mark::needs_fact;
  });
}

std::optional<Code> Symptom::usual_cause() const {
  for (const Suspect& suspect : causes)
    if (suspect.mark != Suspect::Mark::needs_fact) return suspect.code;
  return std::nullopt;
}

bool Paste::is_about(std::string_view condition) const {
  const auto holds = [&](const std::string& topic) {
    return topics.contains(trim(topic, "!")) != topic.starts_with('!');
  };
  return std::ranges::all_of(words(condition, "+"), [&](const std::string& choices) {
    return std::ranges::any_of(words(choices, "|"), holds);
  });
}

bool Paste::has_symptom(std::string_view key, std::string_view value) const {
  return std::ranges::any_of(symptoms,
                             [&](const Symptom& one) { return one.detail(key) == value; });
}

}  // namespace gpuwhy
