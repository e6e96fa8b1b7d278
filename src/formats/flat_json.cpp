#include "formats/flat_json.h"

#include <nlohmann/json.hpp>

#include "base/encoding.h"

namespace gpuwhy {
namespace {

constexpr size_t kLargestFlatJson = size_t{16} << 20;
constexpr size_t kMostValues = 1 << 18;
constexpr size_t kLongestPath = 512;
constexpr int kMostLevels = 16;

void flatten(const nlohmann::json& json, const std::string& path, StringMap& values) {
  if (path.size() > kLongestPath || json.is_null()) return;
  if (json.is_primitive()) {
    values[path] = json.is_string() ? json.get<std::string>() : json.dump();
    return;
  }
  for (const auto& item : json.items())
    flatten(item.value(), path.empty() ? item.key() : path + "/" + item.key(), values);
}

}  // namespace

Result<StringMap> read_flat_json(std::string_view text) {
  if (text.size() > kLargestFlatJson)
    return fail("larger than the limit of {}", byte_size(kLargestFlatJson));
  size_t count = 0;
  bool beyond = false;
  const auto within_limits = [&](int depth, nlohmann::json::parse_event_t event,
                                 const nlohmann::json&) {
    if (event != nlohmann::json::parse_event_t::key) ++count;
    beyond = beyond || depth > kMostLevels || count > kMostValues;
    return !beyond;
  };
  // Python writes Infinity where JSON has no word for it.
  const auto json = nlohmann::json::parse(
      replace_all(to_utf8(std::string(text)), " Infinity", " null"), within_limits, false);
  if (beyond)
    return fail("it has more than the limit of {} values or {} levels", kMostValues, kMostLevels);
  if (json.is_discarded()) return fail("it is not JSON, or was cut short");
  StringMap values;
  flatten(json, "", values);
  return values;
}

Strings list_in(const StringMap& json, const std::string& path, const std::string& member) {
  Strings values;
  for (size_t i = 0;; ++i) {
    const std::string item = strf("{}{}{}", path, path.empty() ? "" : "/", i);
    const auto first = json.lower_bound(item + "/");
    if (!json.contains(item) && (first == json.end() || !first->first.starts_with(item + "/")))
      return values;
    values.push_back(lookup(json, member.empty() ? item : strf("{}/{}", item, member)));
  }
}

}  // namespace gpuwhy
