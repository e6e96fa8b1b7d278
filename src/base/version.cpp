#include "base/version.h"

#include <climits>

#include "base/text.h"

namespace gpuwhy {
namespace {

int take_number(std::string_view& text) {
  int64_t number = 0;
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1))
    number = std::min<int64_t>(number * 10 + (text[0] - '0'), INT_MAX);
  return static_cast<int>(number);
}

}  // namespace

Version::Version(std::string_view text) {
  text = trim(text);
  if (text.starts_with('v')) text.remove_prefix(1);
  while (!text.empty() && is_digit(text[0])) {
    parts_.push_back(static_cast<char32_t>(take_number(text)));
    if (!text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  if (parts_.empty() || text.empty()) return;
  const std::pair<std::string_view, int> stages[] = {
      {"dev", -4}, {"a", -3}, {"b", -2}, {"rc", -1}, {"post", 1}};
  for (const auto& [mark, stage] : stages) {
    if (!text.starts_with(mark)) continue;
    text.remove_prefix(mark.size());
    stage_ = stage;
    stage_number_ = take_number(text);
    break;
  }
}

bool Version::shares(const Version& other, size_t count) const {
  for (size_t i = 0; i < count; ++i)
    if (part(i) != other.part(i)) return false;
  return true;
}

std::string Version::head(size_t count) const {
  Strings shown;
  for (size_t i = 0; i < count; ++i) shown.push_back(std::to_string(part(i)));
  return join(shown, ".");
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  for (size_t i = 0; i < std::max(size(), other.size()); ++i)
    if (part(i) != other.part(i)) return part(i) <=> other.part(i);
  return std::pair(stage_, stage_number_) <=> std::pair(other.stage_, other.stage_number_);
}

std::string find_version(std::string_view text) {
  size_t start = 0;
  while ((start = text.find_first_of("0123456789", start)) != std::string_view::npos) {
    const std::string_view run =
        text.substr(start, text.find_first_not_of("0123456789.", start) - start);
    if (const std::string_view number = trim(run, "."); contains(number, "."))
      return std::string(number);
    start += run.size();
  }
  return {};
}

}  // namespace gpuwhy
