#include "base/text.h"

#include <charconv>
#include <climits>
#include <numeric>

#include "base/format.h"

namespace gpuwhy {
namespace {

constexpr size_t npos = std::string_view::npos;

/// For a few characters, this is several times as fast as the library's call for each.
bool is_among(char c, std::string_view few) { return std::ranges::find(few, c) != few.end(); }

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0];
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t cost = std::min({diagonal + (a[i] == b[j] ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = row[j + 1];
      row[j + 1] = cost;
    }
  }
  return row.back();
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

std::string lookup(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string() : found->second;
}

std::string_view trim(std::string_view text, std::string_view junk) {
  while (!text.empty() && is_among(text.front(), junk)) text.remove_prefix(1);
  while (!text.empty() && is_among(text.back(), junk)) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out)
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  return out;
}

std::string upper(std::string_view text) {
  std::string out(text);
  for (char& c : out)
    if (c >= 'a' && c <= 'z') c -= 'a' - 'A';
  return out;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string out;
  for (size_t at = text.find(from); at != npos && !from.empty(); at = text.find(from)) {
    out.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return out.append(text);
}

std::string_view before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == npos ? std::string_view{} : text.substr(at + mark.size());
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (size_t at = text.find(separator); at != npos; at = text.find(separator)) {
    fields.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  fields.push_back(text);
  return fields;
}

Strings words(std::string_view text, std::string_view separators) {
  Strings found;
  for (size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && !is_among(text[end], separators)) ++end;
    if (end > start) found.emplace_back(text.substr(start, end - start));
  }
  return found;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < parts.size(); ++i) out.append(i ? separator : "").append(parts[i]);
  return out;
}

std::string last_line(std::string_view text) {
  constexpr size_t kLongest = 300;
  const Strings lines = words(text, "\r\n");
  return lines.empty() ? "" : lines.back().substr(0, kLongest);
}

std::string prose_list(const Strings& items, size_t most) {
  if (items.size() < 2) return join(items, "");
  const size_t shown = std::min(most, items.size() - 1);
  const Strings head(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(shown));
  const size_t rest = items.size() - shown;
  return join(head, ", ") + " and " + (rest == 1 ? items.back() : strf("{} more", rest));
}

std::string counted(uint64_t count, std::string_view noun) {
  return strf("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string byte_size(uint64_t bytes) {
  if (bytes < 1024) return strf("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (value < 1024) return strf("{:.1f} {}", value, unit);
    value /= 1024;
  }
  return strf("{:.1f} TiB", value);
}

std::optional<uint64_t> parse_number(std::string_view text, int base) {
  text = trim(text);
  if (base == 16 && starts_with_any(text, {"0x", "0X"})) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<int> parse_int(std::string_view text, int base) {
  const auto value = parse_number(text, base);
  if (!value || *value > INT_MAX) return std::nullopt;
  return static_cast<int>(*value);
}

StringMap parse_pairs(std::string_view text, char separator) {
  StringMap pairs;
  for (const std::string_view line : split(text, '\n'))
    if (const size_t at = line.find(separator); at != npos)
      pairs.emplace(trim(line.substr(0, at)), trim(line.substr(at + 1)));
  return pairs;
}

bool natural_less(std::string_view a, std::string_view b) {
  const std::pair whole(a, b);
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_digits(a);
      const std::string_view y = take_digits(b);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else if (a[0] != b[0]) {
      return a[0] < b[0];
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? whole.first < whole.second : a.empty();
}

Strings nearest(std::string_view typed, const Strings& known) {
  constexpr size_t kLongest = 100;
  const std::string word = lower(typed.substr(0, kLongest));
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& name : known) {
    const size_t distance = edit_distance(word, lower(name));
    if (distance <= std::max<size_t>(2, word.size() / 3))
      add_once(ranked, std::pair(distance, name));
  }
  std::ranges::sort(ranked);
  Strings best;
  for (const auto& [distance, name] : ranked)
    if (best.size() < 3 && distance == ranked[0].first) best.push_back(name);
  return best;
}

}  // namespace gpuwhy
