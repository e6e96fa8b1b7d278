#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ASSERT(expression) static_cast<void>(0)  // some fail on text that it goes on to refuse
#include <toml++/toml.h>

#include "formats/config/datum.h"

namespace gpuwhy {
namespace {

Datum datum_of(const toml::node& node, int depth) {
  Datum datum{.kind = Datum::Kind::text, .line = static_cast<int>(node.source().begin.line)};
  if (depth > kDeepestDatum) return {};
  if (const auto* table = node.as_table()) {
    datum.kind = Datum::Kind::map;
    for (const auto& [key, value] : *table)
      datum.items.emplace_back(datum_of(value, depth + 1)).key = key.str();
  } else if (const auto* array = node.as_array()) {
    datum.kind = Datum::Kind::list;
    for (const toml::node& value : *array) datum.items.push_back(datum_of(value, depth + 1));
  } else if (node.is_boolean()) {
    datum.text = node.value_or(false) ? "true" : "false";
  } else {
    datum.text = node.is_integer() ? std::to_string(node.value_or(int64_t{0}))
                                   : node.value_or(std::string());
  }
  return datum;
}

}  // namespace

Result<Datum> parse_toml(std::string_view text) {
  // toml++ follows a dotted key by recursion.
  constexpr int kMostDots = 2000;
  for (std::string_view rest = text; !rest.empty(); rest = after(rest, "\n"))
    if (std::ranges::count(before(rest, "\n"), '.') > kMostDots)
      return fail("a line has more than the limit of {} dots", kMostDots);
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed)
    return fail("line {} is not valid TOML: {}", parsed.error().source().begin.line,
                parsed.error().description());
  return datum_of(parsed.table(), 0);
}

}  // namespace gpuwhy
