#include "model/requirement.h"

#include "base/path.h"

namespace gpuwhy {

std::string normalize_name(std::string_view name) { return join(words(lower(name), "-_."), "-"); }

std::string Requirement::pinned() const {
  for (const std::string& limit : words(limits, ","))
    if (limit.starts_with("==") && !limit.ends_with('*')) return std::string(trim(limit, "="));
  return {};
}

std::optional<Requirement> parse_requirement(std::string_view text) {
  Requirement requirement;
  text = trim(text);
  size_t length = 0;
  while (length < text.size() && (is_letter(text[length]) || is_digit(text[length]) ||
                                  (length > 0 && contains("-_.", text.substr(length, 1)))))
    ++length;
  if (length == 0) return std::nullopt;
  requirement.name = normalize_name(text.substr(0, length));
  text = trim(text.substr(length));
  if (text.starts_with('[')) {
    if (!contains(text, "]")) return std::nullopt;
    for (const std::string& extra : words(before(text, "]"), "[, \t"))
      requirement.extras.push_back(normalize_name(extra));
    text = trim(after(text, "]"));
  }
  if (text.starts_with('@')) {
    text = trim(text.substr(1));
    const std::string_view url = text.substr(0, text.find_first_of(" \t"));
    requirement.url = trim(url, ";");
    requirement.marker = trim(text.substr(url.size()), " \t;");
    return requirement;
  }
  requirement.marker = trim(after(text, ";"));
  // Space within a version is kept, so that it shows as the slip that it is.
  for (const std::string& limit : words(trim(before(text, ";"), " \t()"), ",")) {
    const std::string_view version =
        trim(limit).substr(std::min(trim(limit).find_first_not_of("<>=!~"), trim(limit).size()));
    add_limits(
        requirement.limits,
        strf("{}{}", trim(limit).substr(0, trim(limit).size() - version.size()), trim(version)));
  }
  return requirement;
}

std::optional<Requirement> requirement_of_wheel(std::string_view url) {
  const std::string name = base_name(before(before(url, "#"), "?"));
  const Strings parts = words(replace_all(replace_all(name, "%2B", "+"), "%2b", "+"), "-");
  if (!name.ends_with(".whl") || parts.size() < 5) return std::nullopt;
  return Requirement{
      .name = normalize_name(parts[0]), .limits = "==" + parts[1], .url = std::string(url)};
}

void add_limits(std::string& limits, std::string_view more) {
  if (!more.empty()) limits += strf("{}{}", limits.empty() ? "" : ",", more);
}

}  // namespace gpuwhy
