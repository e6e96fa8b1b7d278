// Lines are gathered into blocks, and each pattern is run near its keys. Each block is read as it
// stands, with the lines that may have been wrapped in the middle of a word put back together, and
// without what its lines all start with. A line that no symptom accounts for is then tried against
// the families.
#include "gather/paste/scanner.h"

#include <re2/re2.h>

#include <set>

#include "base/encoding.h"
#include "gather/paste/families.h"
#include "gather/paste/keys.h"

namespace gpuwhy {
namespace {

constexpr size_t kBlock = 65536;
constexpr size_t kCarried = 2048;       // so that a message can run on into the next block
constexpr size_t kMostTried = 20000;    // matches of one pattern; a log repeats itself
constexpr size_t kMostKept = 1024;      // of those, the distinct ones
constexpr size_t kMostBytes = 8 << 20;  // of all that is kept
constexpr size_t kLongestQuote = 240;
constexpr size_t kKeyReach = 400;  // bytes of other lines between a key and the rest of its message

/// A space matches a line break too. Between two letters it may be missing, as a wrap can eat it.
std::string for_wrapped_text(std::string_view pattern) {
  std::string out = "(?m)";
  bool in_class = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\\') {
      out += pattern.substr(at++, 2);
    } else if (c == ' ' && !in_class) {
      const bool in_prose = at > 1 && at + 1 < pattern.size() && is_letter(pattern[at - 1]) &&
                            pattern[at - 2] != '\\' && is_letter(pattern[at + 1]);
      out += in_prose ? "\\s?" : "\\s";
    } else {
      if (c == '[' || (c == ']' && pattern[at - 1] != '[')) in_class = c == '[';
      out += c;
    }
  }
  return out;
}

/// A block as one string, with the offset in it of each line.
struct View {
  std::string text;
  std::vector<size_t> starts;
  bool bare = false;  // each line lacks its shared start

  size_t line_at(size_t offset) const {
    return static_cast<size_t>(std::ranges::upper_bound(starts, offset) - starts.begin()) - 1;
  }
  size_t end_of(size_t line) const {
    return line + 1 < starts.size() ? starts[line + 1] : text.size();
  }
};

bool may_be_wrapped(const Line& line, const Line& next) {
  constexpr size_t kNarrowest = 38;
  if (line.text.empty() || next.text.empty()) return false;
  // No terminal breaks two lines just before the same opening.
  constexpr size_t kOpening = 8;
  if (line.text.size() > kOpening && next.text.starts_with(line.text.substr(0, kOpening)))
    return false;
  return (line.width >= kNarrowest && line.width >= next.width) ||
         (line.text.ends_with('-') && !line.text.ends_with("--"));
}

View view_of(const std::vector<Line>& lines, bool rejoined) {
  View view;
  for (size_t i = 0; i < lines.size(); ++i) {
    view.starts.push_back(view.text.size());
    view.text += lines[i].text;
    if (!rejoined || i + 1 == lines.size() || !may_be_wrapped(lines[i], lines[i + 1]))
      view.text += '\n';
    else if (lines[i].padded || lines[i + 1].indented)
      view.text += ' ';
  }
  return view;
}

View bare_view_of(const std::vector<Line>& lines) {
  View view{.bare = true};
  for (const Line& line : lines) {
    view.starts.push_back(view.text.size());
    view.text.append(line.text, line.shared).push_back('\n');
  }
  return view;
}

/// The width at which a block was wrapped: the greatest that unlike lines share, or a terminal's.
std::set<size_t> wrap_widths(const std::vector<Line>& lines) {
  std::set<size_t> widths{60, 72, 80, 100, 120};
  std::map<size_t, const std::string*> seen;
  size_t greatest = 0;
  for (const Line& line : lines)
    if (*seen.try_emplace(line.width, &line.text).first->second != line.text)
      greatest = std::max(greatest, line.width);
  widths.insert(greatest);
  return widths;
}

/// The lines that a match touches, cut down around it.
std::string quote_of(const View& view, size_t begin, size_t end) {
  size_t from = view.starts[view.line_at(begin)];
  size_t to = view.end_of(view.line_at(end - 1));
  const bool cut_start = to - from > kLongestQuote && begin - from > kLongestQuote / 4;
  if (cut_start) from = std::min(begin - kLongestQuote / 4, to - kLongestQuote);
  const bool cut_end = to - from > kLongestQuote;
  if (cut_end) to = from + kLongestQuote;
  while (from < to && !starts_character(view.text[from])) ++from;
  while (to > from && to < view.text.size() && !starts_character(view.text[to])) --to;
  return strf("{}{}{}", cut_start ? "..." : "",
              join(words(std::string_view(view.text).substr(from, to - from)), " "),
              cut_end ? "..." : "");
}

bool overlap(const Sighting& a, const Sighting& b) { return a.begin < b.end && b.begin < a.end; }

/// Made once, however many texts are read.
struct Automata {
  KeyIndex keys;
  std::map<size_t, RE2> compiled;  // those that have been needed

  Automata() {
    for (const Message& message : known_messages()) keys.add(message.pattern);
  }

  const RE2& one(size_t index) {
    if (const auto known = compiled.find(index); known != compiled.end()) return known->second;
    RE2::Options options(RE2::Latin1);
    options.set_max_mem(4 << 20);
    options.set_log_errors(false);  // short of memory it only gets slower
    const RE2& made =
        compiled.try_emplace(index, for_wrapped_text(known_messages()[index].pattern), options)
            .first->second;
    if (!made.ok()) throw std::logic_error(made.error());
    return made;
  }
};

Automata& automata() {
  thread_local Automata all;
  return all;
}

/// Lines from `first` up to `end`.
struct Stretch {
  size_t first = 0;
  size_t end = 0;
};

/// The lines within reach of a pattern's keys.
std::vector<Stretch> stretches_around(const std::vector<uint32_t>& places, const View& view) {
  std::vector<Stretch> stretches;
  for (const size_t place : places) {
    const size_t line = view.line_at(place);
    const size_t first = view.line_at(view.starts[line] - std::min(view.starts[line], kKeyReach));
    const size_t end = view.line_at(view.end_of(line) + kKeyReach) + 1;
    if (stretches.empty() || stretches.back().end < first) stretches.push_back({first, end});
    stretches.back().end = end;
  }
  return stretches;
}

}  // namespace

struct Scanner::State {
  struct Pattern {
    bool ordered = false;  // its matches are entries of a list, so equal ones all count
    size_t tried = 0;
    size_t kept = 0;
    std::set<Strings> seen;
  };

  const std::vector<Message>& messages = known_messages();
  std::vector<Pattern> patterns;
  std::vector<Line> lines;
  size_t bytes = 0;
  uint64_t offset = 0;  // of the block
  size_t kept_bytes = 0;
  size_t config_lines_left = 0;
  std::map<const Message*, std::set<std::string>> loose_seen;
  size_t loose_tried = 0;
  std::string last_frame;  // of a traceback, from the package's name on
  Scan scan;

  void read_block(bool last);
  bool is_spent(size_t index) const;
  std::vector<Sighting> find(size_t index, const std::vector<Stretch>& stretches, const View& view,
                             const View& plain, size_t limit);
  void add_rejoined(std::vector<Sighting> others, const View& plain, const std::set<size_t>& widths,
                    std::vector<Sighting>& known) const;
  void keep(Sighting sighting);
  void find_families(const View& plain, const std::vector<bool>& claimed, size_t limit);
  void keep_torch_config(const Line& line);
};

/// Whether further matches could tell nothing. A symptom's still keep other rows off their text.
bool Scanner::State::is_spent(size_t index) const {
  const Pattern& pattern = patterns[index];
  const bool has_no_groups = !pattern.seen.empty() && pattern.seen.begin()->empty();
  return pattern.tried >= kMostTried ||
         (!messages[index].symptom && (has_no_groups || pattern.kept >= kMostKept));
}

/// The matches that start before line `limit`, with their offsets as in `plain`.
std::vector<Sighting> Scanner::State::find(size_t index, const std::vector<Stretch>& stretches,
                                           const View& view, const View& plain, size_t limit) {
  Pattern& pattern = patterns[index];
  const RE2& compiled = automata().one(index);
  std::vector<re2::StringPiece> groups(static_cast<size_t>(compiled.NumberOfCapturingGroups()) + 1);
  const auto place = [&](size_t at) {
    const size_t line = view.line_at(at);
    return offset + plain.starts[line] + (view.bare ? lines[line].shared : 0) +
           (at - view.starts[line]);
  };
  std::vector<Sighting> found;
  size_t at = 0;
  for (const Stretch& stretch : stretches) {
    const size_t end = view.end_of(stretch.end - 1);
    for (at = std::max(at, view.starts[stretch.first]);
         at < end && pattern.tried < kMostTried &&
         compiled.Match(view.text, at, end, RE2::UNANCHORED, groups.data(), 1);) {
      const auto begin = static_cast<size_t>(groups[0].data() - view.text.data());
      // A table or a list may go on past the stretch.
      compiled.Match(view.text, begin, view.text.size(), RE2::ANCHOR_START, groups.data(),
                     static_cast<int>(groups.size()));
      at = begin + std::max<size_t>(groups[0].size(), 1);
      // A match may open with the break before its line.
      const size_t start = begin + (view.text[begin] == '\n' && at > begin + 1 ? 1 : 0);
      if (view.line_at(start) >= limit) return found;
      ++pattern.tried;
      Sighting& sighting = found.emplace_back(Sighting{
          &messages[index], place(start), place(at - 1) + 1, lines[view.line_at(start)].number});
      for (size_t i = 1; i < groups.size(); ++i) sighting.groups.emplace_back(groups[i]);
      if (pattern.kept < kMostKept && !pattern.seen.contains(sighting.groups))
        sighting.quote = quote_of(view, start, at);
    }
  }
  return found;
}

/// Takes the matches of rejoined lines that are new, or that complete one which a wrap cut short.
void Scanner::State::add_rejoined(std::vector<Sighting> others, const View& plain,
                                  const std::set<size_t>& widths,
                                  std::vector<Sighting>& known) const {
  const auto is_surely_one_line = [&](const Sighting& sighting) {
    const size_t end = plain.line_at(sighting.end - 1 - offset);
    for (size_t i = plain.line_at(sighting.begin - offset); i < end; ++i)
      if (!widths.contains(lines[i].width)) return false;
    return true;
  };
  const size_t count = known.size();
  size_t next = 0;
  for (Sighting& other : others) {
    while (next < count && known[next].end <= other.begin) ++next;
    const bool open_ended = other.message->symptom || other.message->facts[0] == "variable=$1";
    if (next == count || !overlap(known[next], other))
      known.push_back(std::move(other));
    else if (open_ended && other.end - other.begin > known[next].end - known[next].begin &&
             is_surely_one_line(other))
      known[next] = std::move(other);
  }
}

void Scanner::State::keep(Sighting sighting) {
  Pattern& pattern = patterns[static_cast<size_t>(sighting.message - messages.data())];
  constexpr size_t kOverhead = 32;
  size_t size = sizeof sighting + sighting.quote.size();
  for (const std::string& group : sighting.groups) size += kOverhead + group.size();
  // Symptoms have room left when facts have none.
  const size_t room = sighting.message->symptom ? kMostBytes : kMostBytes / 2;
  if (pattern.kept >= kMostKept || kept_bytes + size > room) return;
  if (!pattern.ordered && !pattern.seen.insert(sighting.groups).second) return;
  ++pattern.kept;
  kept_bytes += size;
  scan.sightings.push_back(std::move(sighting));
}

void Scanner::State::find_families(const View& plain, const std::vector<bool>& claimed,
                                   size_t limit) {
  constexpr size_t kLongestEvent = 1200;
  constexpr size_t kMostOfOneFamily = 8;
  for (size_t i = 0; i < limit && loose_tried < kMostTried; ++i) {
    const std::string& text = lines[i].text;
    const size_t begin = plain.starts[i];
    const auto from = claimed.begin() + static_cast<std::ptrdiff_t>(begin);
    const auto to = from + static_cast<std::ptrdiff_t>(text.size());
    const bool is_source = i > 0 && lines[i].indented && lines[i - 1].text.starts_with("File \"");
    if (text.starts_with("File \"")) last_frame = before(after(text, "-packages"), "\"");
    if (text.empty() || text.size() > kLongestEvent || is_source ||
        std::find(from, to, true) != to || !names_trouble(text))
      continue;
    ++loose_tried;
    auto match = family_of(text);
    // An exception that names no component is about the one whose code raised it.
    if (!match && !last_frame.empty() &&
        starts_with_any(text, {"RuntimeError", "OSError", "ImportError", "AssertionError"}))
      match = family_of(text + " in " + std::exchange(last_frame, ""));
    if (!match || (lines[i].mild && !has(match->message->facts, "mild=1"))) continue;
    std::set<std::string>& seen = loose_seen[match->message];
    if (seen.size() >= kMostOfOneFamily || !seen.insert(text).second) continue;
    scan.sightings.push_back({match->message,
                              offset + begin,
                              offset + begin + text.size(),
                              lines[i].number,
                              quote_of(plain, begin, begin + text.size()),
                              {std::move(match->named)}});
  }
}

void Scanner::State::read_block(bool last) {
  size_t limit = lines.size();
  size_t carried = 0;
  while (!last && limit > 1 && carried < kCarried) carried += lines[--limit].text.size() + 1;
  const View plain = view_of(lines, false);
  const View rejoined = view_of(lines, true);
  const std::set<size_t> widths = wrap_widths(lines);
  std::map<size_t, std::vector<Sighting>> found;
  // The rejoined lines have the same keys, as keys have no white space.
  auto places = automata().keys.places_in(plain.text);
  for (size_t index = 0; index < places.size(); ++index) {
    if (places[index].empty() || is_spent(index)) continue;
    const std::vector<Stretch> stretches = stretches_around(places[index], plain);
    found[index] = find(index, stretches, plain, plain, limit);
    if (rejoined.text != plain.text)
      add_rejoined(find(index, stretches, rejoined, plain, limit), plain, widths, found[index]);
  }

  const View bare = mark_shared_starts(lines) ? bare_view_of(lines) : View();
  places = automata().keys.places_in(bare.text);
  for (size_t index = 0; index < places.size(); ++index) {
    if (places[index].empty() || is_spent(index)) continue;
    std::vector<Sighting>& known = found[index];
    std::set<size_t> known_lines;
    for (const Sighting& sighting : known) known_lines.insert(sighting.line);
    for (Sighting& other : find(index, stretches_around(places[index], bare), bare, plain, limit))
      if (!known_lines.contains(other.line)) known.push_back(std::move(other));
  }

  // Text that one symptom accounts for is not another's.
  std::vector<bool> claimed(plain.text.size() + 1);
  for (auto& [index, sightings] : found) {
    for (Sighting& sighting : sightings) {
      if (sighting.message->symptom) {
        const auto from = claimed.begin() + static_cast<std::ptrdiff_t>(sighting.begin - offset);
        const auto to = claimed.begin() + static_cast<std::ptrdiff_t>(sighting.end - offset);
        if (std::find(from, to, true) != to) continue;
        // Whether a condition is met shows only at the end of the text.
        if (!sighting.message->causes.empty() && sighting.message->condition().empty())
          std::fill(from, to, true);
      }
      keep(std::move(sighting));
    }
  }
  find_families(plain, claimed, limit);
  for (Line& line : lines) line.shared = 0;
  offset += limit < lines.size() ? plain.starts[limit] : plain.text.size();
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(limit));
  bytes = 0;
}

void Scanner::State::keep_torch_config(const Line& line) {
  constexpr size_t kBlockLines = 120;
  if (contains(line.text, "PyTorch built with")) config_lines_left = kBlockLines;
  if (config_lines_left == 0 || scan.torch_configs.size() > 4 * kBlock) return;
  --config_lines_left;
  scan.torch_configs += line.text + "\n";
}

Scanner::Scanner() : state_(std::make_unique<State>()) {
  for (const Message& message : state_->messages) {
    State::Pattern& pattern = state_->patterns.emplace_back();
    pattern.ordered = std::ranges::any_of(message.facts, [&](const std::string& fact) {
      return !message.symptom &&
             starts_with_any(fact, {"gpu", "in=", "next=", "blame=", "removed=", "variable=",
                                    "version=", "warns=", "used="});
    });
  }
}

Scanner::~Scanner() = default;

void Scanner::add(Line line) {
  state_->keep_torch_config(line);
  // Short lines count for more than their text, which bounds their number.
  state_->bytes += line.text.size() + 8;
  state_->lines.push_back(std::move(line));
  if (state_->bytes >= kBlock) state_->read_block(false);
}

Scan Scanner::finish() {
  if (!state_->lines.empty()) state_->read_block(true);
  std::ranges::stable_sort(state_->scan.sightings, {}, &Sighting::begin);
  return std::move(state_->scan);
}

std::string Sighting::fill(std::string_view text) const {
  std::string filled;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '$' && at + 1 < text.size() && is_digit(text[at + 1]))
      filled += groups.at(static_cast<size_t>(text[++at] - '1'));
    else
      filled += text[at];
  }
  return std::string(trim(filled));
}

Source Sighting::source() const {
  constexpr size_t kLongest = 100;
  size_t length = std::min(quote.size(), kLongest);
  while (length < quote.size() && !starts_character(quote[length])) ++length;
  return Source::at_line(line, quote.substr(0, length) + (length < quote.size() ? "..." : ""));
}

}  // namespace gpuwhy
