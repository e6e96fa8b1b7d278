#include "gather/paste/lines.h"

#include <re2/re2.h>

#include "base/encoding.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr size_t kLongestLine = 32768;

/// A notebook or a repr holds whole outputs in one string. A Windows path is not taken for one,
/// since some backslash in it starts no escape.
bool has_escapes(std::string_view text) {
  bool found = false;
  for (size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const std::string_view next = text.substr(at + 1, 1);
    if (!contains("nrtux\\\"'/", next)) return false;
    found = found || next == "n" || starts_with_any(text.substr(at + 1), {"u001b", "x1b"});
  }
  return found;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
      continue;
    }
    const char kind = text[++at];
    size_t digits = 0;
    if (kind == 'u') digits = 4;
    if (kind == 'x') digits = 2;
    if (const auto code = parse_number(text.substr(at + 1, digits), 16)) {
      plain += to_utf8(std::u16string(1, static_cast<char16_t>(*code)));
      at += digits;
    } else if (kind == 'n') {
      plain += '\n';
    } else {
      plain += kind == 'r' || kind == 't' ? ' ' : kind;
    }
  }
  return plain;
}

void remove_colours(std::string& text) {
  static const RE2 codes(
      R"((?:\x1b|\^\[|\xe2\x90\x9b|\xef\xbf\xbd|[\\#]033|\\e)\[[0-9;:?]*[A-Za-z]|\[[0-9;]{1,12}m|)"
      R"(\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B)",
      RE2::Latin1);
  RE2::GlobalReplace(&text, codes, "");
}

/// The string that a line of JSON holds: an item of a list, or the message of a log's record.
std::optional<std::string> string_in_json(std::string_view line) {
  static const RE2 holder(
      R"re(\s*"((?:[^"\\]|\\.)*)",?\s*|\{(?:.*[, ])?"(?:MESSAGE|log|message|textPayload)": ?"((?:[^"\\]|\\.)*)".*\}\s*)re",
      RE2::Latin1);
  std::string item;
  std::string message;
  if (!starts_with_any(trim(line), {"\"", "{"}) || !RE2::FullMatch(line, holder, &item, &message))
    return std::nullopt;
  return item + message;
}

/// What terminals, chat programs and web pages put into text or in place of it.
std::string without_decoration(std::string_view raw) {
  std::string text(raw);
  if (std::ranges::none_of(raw,
                           [](char c) { return c < ' ' || c > '~' || contains("&[*`<", {&c, 1}); }))
    return text;
  remove_colours(text);
  static const RE2 marks(
      R"(\xef\xbb\xbf|\xe2\x80[\x8b-\x8f]|\*\*|```\w*$|```|</?(?:br ?/?|pre|code|p)>)",
      RE2::Latin1);
  RE2::GlobalReplace(&text, marks, "");
  // Windows' own no-break space, where it is no part of a UTF-8 character.
  static const RE2 lone_space(R"((^|[\x00-\x7f])\xa0+)", RE2::Latin1);
  RE2::GlobalReplace(&text, lone_space, R"(\1 )");
  if (std::ranges::none_of(text, [](char c) { return c == '&' || (c & 0x80) != 0; })) return text;
  constexpr std::pair<std::string_view, std::string_view> kStandIns[] = {
      {"\u00a0", " "},  {"\u3000", " "}, {"\u2018", "'"}, {"\u2019", "'"},  {"\u201c", "\""},
      {"\u201d", "\""}, {"\u2502", " "}, {"&nbsp;", " "}, {"&quot;", "\""}, {"&#39;", "'"},
      {"&#x27;", "'"},  {"&lt;", "<"},   {"&gt;", ">"},   {"&amp;", "&"},   {"\uff1a", ": "}};
  for (const auto& [from, to] : kStandIns)
    if (contains(text, from)) text = replace_all(text, from, to);
  return text;
}

std::string single_spaced(std::string_view text) {
  std::string spaced;
  spaced.reserve(text.size());
  for (const char c : text) {
    if (static_cast<unsigned char>(c) > ' ')
      spaced += c;
    else if (!spaced.empty() && spaced.back() != ' ')
      spaced += ' ';
  }
  if (!spaced.ends_with(' ')) spaced += ' ';
  return spaced;
}

/// Quoting, and what loggers, launchers and CI systems put before each line.
void remove_prefix(std::string& text) {
  static const RE2 prefix(
      R"((?:>+ ?)"
      R"(|\[(?:[^\]('"]{0,80}\d[^\]('"]{0,40}|[A-Z]+|std(?:out|err))\](?:<std\w+>)?:? ?)"
      R"(|##\[\w+\]|\{"(?:log|message|msg|text)\x22: ?"|\([\w.:-]+ pid=\d+[^)]*\) )"
      R"(|(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d[-/]\d\d |[A-Z][a-z]{2} \d\d? )?\d\d:\d\d:\d\d(?:[.,]\d+|-\d{6})?(?:Z|[+-]\d\d:?\d\d)?:? (?:[-|] (?:[\w.]+ - )?)?)"
      R"(|[\w.-]+ (?:[\w.-]+\[\d+\]|kernel): )"
      R"(|(?:DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|E)(?::[\w.]+: ?|:? (?:[-|] )?))"
      R"(|[a-z][\w.-]* \| |#\d+ \d+\.\d+ |(?:\d+|[a-z][a-z.-]*\d+): |std(?:out|err)(?: [FP]|:) )+)",
      RE2::Latin1);
  re2::StringPiece found;
  if (!prefix.Match(text, 0, text.size(), RE2::ANCHOR_START, &found, 1)) return;
  // A library's name looks like a host's; collect_env's label for pip's list, and the number of
  // an error, look like a rank.
  const size_t kept =
      std::min({found.find(".so."), found.find("[pip3] "), found.find("[WinError ")});
  text.erase(0, kept == std::string::npos ? found.size() : found.rfind(' ', kept) + 1);
}

bool has_mild_level(std::string_view text) {
  constexpr size_t kReach = 90;
  static const RE2 level(R"(\b(?:INFO|DEBUG|TRACE|WARN|WARNING)\b|[Ww]arning[:\]]|^\[W[ :\d])",
                         RE2::Latin1);
  return RE2::PartialMatch(text.substr(0, kReach), level);
}

/// How much of `line` starts as `model` does, but for numbers, up to the end of a word or label.
size_t alike_start(std::string_view line, std::string_view model) {
  size_t length = 0;
  size_t at = 0;
  for (size_t other = 0; other < model.size(); ++other, ++at) {
    if (at == line.size()) return model[other] == ' ' ? at : length;
    if (is_digit(line[at]) && is_digit(model[other])) {
      while (at + 1 < line.size() && is_digit(line[at + 1])) ++at;
      while (other + 1 < model.size() && is_digit(model[other + 1])) ++other;
    } else if (line[at] != model[other]) {
      break;
    } else if (line[at] == ' ' || line[at] == ':' || line[at] == ']') {
      length = at + 1;
    }
  }
  return length;
}

}  // namespace

bool mark_shared_starts(std::vector<Line>& lines) {
  constexpr size_t kShortestRun = 3;
  bool any = false;
  for (size_t first = 0, end = 0; first < lines.size(); first = end) {
    std::string start = lines[first].text + " ";
    size_t count = 1;
    for (end = first + 1; end < lines.size() && !lines[first].text.empty(); ++end) {
      if (lines[end].text.empty()) continue;
      const size_t length = alike_start(start, lines[end].text + " ");
      if (length == 0) break;
      start.resize(length);
      ++count;
    }
    for (size_t i = first; i < end && count >= kShortestRun; ++i) {
      Line& line = lines[i];
      std::string rest = line.text.substr(alike_start(line.text, start)) + " ";
      remove_prefix(rest);
      line.shared = line.text.size() - std::min(trim(rest).size(), line.text.size());
      any = true;
    }
  }
  return any;
}

std::string unwrapped(std::string_view line) {
  static const RE2 wrapping(
      R"(^(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)? )"
      R"(|\[pod/[\w./-]+\] |[a-z][\w.-]* +\| )+)",
      RE2::Latin1);
  std::string text(line);
  if (contains(text, "\x1b")) remove_colours(text);
  RE2::Replace(&text, wrapping, "");
  return text;
}

LineReader::LineReader(std::function<void(Line)> take)
    : take_(std::move(take)),
      splitter_(kLongestLine, LineSplitter::Binary::refused,
                [this](std::string_view raw, bool whole) {
                  sift(raw);
                  number_ += whole ? 1 : 0;
                  return Result<void>();
                }) {}

/// A message may start on the line before an unfamiliar one, and run on over a few after it.
void LineReader::sift(std::string_view raw) {
  constexpr size_t kRunOn = 4;
  if (!repeats_.is_familiar(raw)) {
    if (skipped_number_ > 0) unpack(skipped_, std::exchange(skipped_number_, 0));
    still_to_read_ = 1 + kRunOn;
  }
  if (still_to_read_ > 0) {
    --still_to_read_;
    return unpack(raw, number_);
  }
  skipped_ = raw;
  skipped_number_ = number_;
}

void LineReader::unpack(std::string_view raw, size_t number) {
  const std::optional<std::string> held = string_in_json(raw);
  // A statement's strings are passed over by their quotes.
  if (held && !in_statement_ && (!contains(*held, "\\") || raw.starts_with('{'))) {
    const std::string plain = unescape(*held);
    for (const std::string_view part : split(trim(plain, "\n"), '\n')) emit(part, number);
  } else if (!has_escapes(raw)) {
    emit(raw, number);
  } else {
    // The quotes and comma around a string in a JSON list are no part of its lines.
    std::string_view inner = trim(raw);
    if (inner.starts_with('"')) inner.remove_prefix(1);
    if (inner.ends_with("\",")) inner.remove_suffix(1);
    if (inner.ends_with('"')) inner.remove_suffix(1);
    if (inner.ends_with("\\n")) inner.remove_suffix(2);
    const std::string plain = unescape(inner);
    for (const std::string_view part : split(plain, '\n')) emit(part, number);
  }
}

void LineReader::emit(std::string_view raw, size_t number) {
  const std::string shown = without_decoration(raw);
  Line line{.number = number,
            .text = single_spaced(shown),
            .width = static_cast<size_t>(std::ranges::count_if(shown, starts_character)),
            .padded = shown.ends_with(' '),
            .indented = shown.starts_with(' ')};
  line.mild = has_mild_level(line.text);
  remove_prefix(line.text);
  line.text = trim(line.text);
  if (line.text.starts_with('`') && line.text.ends_with('`')) line.text = trim(line.text, " `");
  if (is_source_code(line.text)) line.text.clear();
  take_(std::move(line));
}

bool LineReader::is_source_code(const std::string& text) {
  static const RE2 statement(
      R"((?:-*> ?|\xe2\x9d\xb1 )?(?:\d+ (?:f?["']|#|(?:if|elif|def|return) )|(?:\d+ )?)"
      R"((?:print\(["'][^"']*["']\)$|)"
      R"(raise \w|assert |except [\w.]+(?: as \w+)?:$|(?:warnings\.warn|logger\.\w+|TORCH_CHECK)\()))",
      RE2::Latin1);
  const bool continued = in_statement_ && starts_with_any(text, {"\"", "'", "f\"", "f'"});
  const bool code =
      continued || statement.Match(text, 0, text.size(), RE2::ANCHOR_START, nullptr, 0);
  in_statement_ = code && !text.ends_with(')');
  return code;
}

}  // namespace gpuwhy
