#include <yaml-cpp/yaml.h>

#include <set>

#include "formats/config/datum.h"

namespace gpuwhy {
namespace {

constexpr int64_t kMostYamlBytes = 200'000 * sizeof(Datum);

void add_merged(const Datum& merged, Datum& map) {
  std::set<std::string> keys;
  for (const Datum& own : map.items) keys.insert(own.key);
  for (const Datum& source : merged.kind == Datum::Kind::list ? merged.items : std::vector{merged})
    for (const Datum& item : source.items)
      if (keys.insert(item.key).second) map.items.push_back(item);
}

/// `room` goes below zero once aliases have made too much of the text.
Datum datum_of(const YAML::Node& node, int depth, int64_t& room) {
  room -= depth > kDeepestDatum ? kMostYamlBytes
                                : static_cast<int64_t>(sizeof(Datum) + node.Scalar().size());
  if (room < 0) return {};
  Datum datum{.line = node.Mark().line + 1,
              .column = node.Mark().column,
              .is_inline = node.Style() == YAML::EmitterStyle::Flow,
              .tag = node.Tag()};
  if (node.IsScalar())
    std::tie(datum.kind, datum.text) = std::pair(Datum::Kind::text, node.Scalar());
  if (node.IsSequence()) {
    datum.kind = Datum::Kind::list;
    for (const YAML::Node& item : node) datum.items.push_back(datum_of(item, depth + 1, room));
  }
  if (!node.IsMap()) return datum;
  datum.kind = Datum::Kind::map;
  Datum merged;
  for (const auto& entry : node) {
    Datum item = datum_of(entry.second, depth + 1, room);
    const YAML::Mark mark = entry.first.Mark();
    item.is_inline |= item.line <= mark.line;
    item.key = entry.first.Scalar();
    item.line = mark.line + 1;
    item.column = mark.column;
    room -= static_cast<int64_t>(item.key.size());
    (item.key == "<<" ? merged : datum.items.emplace_back()) = std::move(item);
    if (room < 0) return {};
  }
  if (merged) add_merged(merged, datum);
  return datum;
}

}  // namespace

Result<Datum> parse_yaml(const std::string& text) {
  constexpr size_t kLargest = 1 << 20;
  if (text.size() > kLargest)
    return fail("it is larger than the limit of {} for YAML", byte_size(kLargest));
  try {
    int64_t room = kMostYamlBytes;
    Datum datum = datum_of(YAML::Load(text), 0, room);
    if (room < 0)
      return fail("it is beyond the limit of 200,000 values, nested {} deep", kDeepestDatum);
    return datum;
  } catch (const YAML::Exception& error) {
    return fail("line {} is not valid YAML: {}", error.mark.line + 1, error.msg);
  }
}

}  // namespace gpuwhy
