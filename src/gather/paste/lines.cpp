#include "gather/paste/lines.h"

#include <re2/re2.h>

#include <array>

#include "base/encoding.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr size_t kSample = 4096;
constexpr size_t kLongestLine = 32768;

/// UTF-16 without a mark shows in ASCII text as every other byte being zero.
std::string byte_order_of(std::string_view start) {
  if (starts_with_any(start, {"\xff\xfe", "\xfe\xff"})) return std::string(start.substr(0, 2));
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0 ? 1 : 0;
  const size_t most = start.size() / 3 + 1;
  if (zeros[1] > most && zeros[0] == 0) return "\xff\xfe";
  return zeros[0] > most && zeros[1] == 0 ? "\xfe\xff" : "";
}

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
  // A library's name looks like a host's, and collect_env's label for pip's list like a rank.
  const size_t kept = std::min(found.find(".so."), found.find("[pip3] "));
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

/// Where text in one byte a character was appended to UTF-16, as `>>` of another shell does: at
/// the start of a line that is all ASCII with no zeros. The size if there is none.
size_t end_of_wide_text(std::string_view bytes) {
  constexpr size_t kSure = 24;
  constexpr std::string_view kBreak("\n\0", 2);
  const auto is_plain = [](char c) { return c >= '\t' && c <= '~'; };
  for (size_t at = 0; (at = bytes.find(kBreak, at)) != std::string_view::npos;) {
    const std::string_view next = bytes.substr(at += kBreak.size(), kSure);
    if (at % 2 == 0 && next.size() == kSure && std::ranges::all_of(next, is_plain)) return at;
  }
  return bytes.size();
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

bool looks_binary(std::string_view text) {
  text = text.substr(0, kSample);
  const auto odd = static_cast<size_t>(std::ranges::count_if(text, [](char c) {
    return static_cast<unsigned char>(c) < ' ' && (c < '\a' || c > '\r') && c != '\x1b';
  }));
  return odd * 32 > text.size() && (odd >= 8 || text.find('\0') != std::string_view::npos);
}

Result<void> LineReader::feed(std::string_view bytes) {
  undecoded_ += bytes;
  return mark_ || undecoded_.size() >= kSample ? decode(false) : Result<void>();
}

Result<void> LineReader::finish() {
  GPUWHY_CHECK(decode(true));
  end_line();
  return {};
}

Result<void> LineReader::decode(bool last) {
  const bool first = !mark_;
  const std::string mark =
      mark_.value_or(first ? byte_order_of(std::string_view(undecoded_).substr(0, kSample)) : "");
  mark_ = mark;
  size_t whole = mark == "\xff\xfe" ? end_of_wide_text(undecoded_) : undecoded_.size();
  const bool turns_narrow = whole < undecoded_.size();
  if (!mark.empty() && !last) {
    whole -= whole % 2;
    // Half of a surrogate pair waits for the other.
    if (whole > 0 && (undecoded_[whole - (mark[0] == '\xff' ? 1 : 2)] & 0xfc) == 0xd8) whole -= 2;
  }
  const std::string text = mark.empty() ? undecoded_ : to_utf8(mark + undecoded_.substr(0, whole));
  undecoded_.erase(0, whole);
  if (first && looks_binary(text))
    return fail("it is binary data, not text; unpack it if it is compressed");
  split(text);
  if (!turns_narrow) return {};
  mark_ = "";
  return decode(last);
}

void LineReader::split(std::string_view text) {
  for (const char c : text) {
    const bool second_half = c == '\n' && after_return_;
    const bool repeated = c == '\r' && after_return_;
    after_return_ = c == '\r';
    if (second_half || repeated) continue;
    if (c == '\n' || c == '\r') {
      end_line();
      ++number_;
      continue;
    }
    line_ += c;
    if (line_.size() >= (c == ' ' ? kLongestLine / 2 : kLongestLine)) end_line();
  }
}

void LineReader::end_line() {
  const std::optional<std::string> held = string_in_json(line_);
  // A statement's strings are passed over by their quotes.
  if (held && !in_statement_ && (!contains(*held, "\\") || line_.starts_with('{'))) {
    const std::string plain = unescape(*held);
    for (const std::string_view part : gpuwhy::split(trim(plain, "\n"), '\n')) emit(part);
  } else if (!has_escapes(line_)) {
    emit(line_);
  } else {
    // The quotes and comma around a string in a JSON list are no part of its lines.
    std::string_view inner = trim(line_);
    if (inner.starts_with('"')) inner.remove_prefix(1);
    if (inner.ends_with("\",")) inner.remove_suffix(1);
    if (inner.ends_with('"')) inner.remove_suffix(1);
    if (inner.ends_with("\\n")) inner.remove_suffix(2);
    const std::string plain = unescape(inner);
    for (const std::string_view part : gpuwhy::split(plain, '\n')) emit(part);
  }
  line_.clear();
}

void LineReader::emit(std::string_view raw) {
  const std::string shown = without_decoration(raw);
  Line line{.number = number_,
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
