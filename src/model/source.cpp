#include "model/source.h"

#include "base/format.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

// Saved files hold these words, so they cannot change.
constexpr std::string_view kGuessed = "the catalog, guessed from ids next to ";
constexpr std::string_view kLine = "line ";

}  // namespace

Source Source::at_line(uint64_t number, std::string says) {
  Source source(Kind::line, std::move(says));
  source.line = number;
  return source;
}

std::string to_string(const Source& source) {
  switch (source.kind) {
    case Source::Kind::guess: return std::string(kGuessed) + source.detail;
    case Source::Kind::variable: return "the environment";
    case Source::Kind::metadata: return "its METADATA";
    case Source::Kind::line:
      return strf("{}{}{}{}", kLine, source.line, source.detail.empty() ? "" : ": ", source.detail);
    default: return source.detail;
  }
}

Source parse_source(std::string text) {
  if (text.starts_with("--")) return {Source::Kind::option, std::move(text)};
  if (text.starts_with(kGuessed)) return {Source::Kind::guess, text.substr(kGuessed.size())};
  if (!text.starts_with(kLine)) return text;
  const Source line = Source::at_line(parse_number(before(after(text, kLine), ":")).value_or(0),
                                      std::string(after(text, ": ")));
  return to_string(line) == text ? line : text;
}

}  // namespace gpuwhy
