// Lines are gathered into blocks. A few automata tell which patterns occur in a block, and only
// those are then run for their groups. Each block is read as it stands, with the lines that may
// have been wrapped in the middle of a word put back together, and without what its lines all start
// with. A line that no symptom accounts for is then tried against the families.
#include "gather/paste/scanner.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <deque>
#include <numeric>
#include <set>

#include "base/encoding.h"
#include "gather/paste/families.h"

namespace gpuwhy {
namespace {

// One automaton for all the patterns would outgrow its cache on varied text, and crawl.
constexpr size_t kSets = 12;
constexpr size_t kBlock = 65536;
constexpr size_t kCarried = 2048;       // so that a message can run on into the next block
constexpr size_t kMostTried = 20000;    // matches of one pattern; a log repeats itself
constexpr size_t kMostKept = 1024;      // of those, the distinct ones
constexpr size_t kMostBytes = 8 << 20;  // of all that is kept
constexpr size_t kLongestQuote = 240;

RE2::Options options(int64_t memory) {
  RE2::Options chosen(RE2::Latin1);
  chosen.set_max_mem(memory);
  chosen.set_log_errors(false);  // short of memory it only gets slower
  return chosen;
}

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
  const size_t last = view.line_at(end - 1);
  size_t from = view.starts[view.line_at(begin)];
  size_t to = last + 1 < view.starts.size() ? view.starts[last + 1] : view.text.size();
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

/// Compiling takes longer than most texts do, so it is done once however many are read.
struct Automata {
  Strings texts;
  std::deque<RE2::Set> sets;
  std::map<size_t, RE2> compiled;  // those that have been needed

  Automata() {
    for (size_t set = 0; set < kSets; ++set) sets.emplace_back(options(2 << 20), RE2::UNANCHORED);
    for (const Message& message : known_messages()) {
      RE2::Set& set = sets[texts.size() % kSets];
      if (std::string error;
          set.Add(texts.emplace_back(for_wrapped_text(message.pattern)), &error) < 0)
        throw std::logic_error(error);
    }
    for (RE2::Set& set : sets)
      if (!set.Compile()) throw std::bad_alloc();
  }

  const RE2& one(size_t index) {
    return compiled.try_emplace(index, texts[index], options(1 << 20)).first->second;
  }
};

Automata& automata() {
  thread_local Automata all;
  return all;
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
  std::vector<int> present_in(const View& view) const;
  std::vector<Sighting> find(size_t index, const View& view, const View& plain, size_t limit);
  void keep(Sighting sighting);
  void find_families(const View& plain, const std::vector<bool>& claimed, size_t limit);
  void keep_torch_config(const Line& line);
};

std::vector<int> Scanner::State::present_in(const View& view) const {
  std::vector<int> present;
  for (size_t set = 0; set < kSets; ++set) {
    std::vector<int> found;
    RE2::Set::ErrorInfo error{};
    if (!automata().sets[set].Match(view.text, &found, &error) &&
        error.kind != RE2::Set::kNoError) {
      found.resize((patterns.size() - set + kSets - 1) / kSets);
      std::iota(found.begin(), found.end(), 0);
    }
    for (const int index : found)
      present.push_back(static_cast<int>(static_cast<size_t>(index) * kSets + set));
  }
  std::ranges::sort(present);
  return present;
}

/// The matches that start before line `limit`, with their offsets as in `plain`.
std::vector<Sighting> Scanner::State::find(size_t index, const View& view, const View& plain,
                                           size_t limit) {
  Pattern& pattern = patterns[index];
  const RE2& compiled = automata().one(index);
  std::vector<re2::StringPiece> groups(static_cast<size_t>(compiled.NumberOfCapturingGroups()) + 1);
  const auto place = [&](size_t at) {
    const size_t line = view.line_at(at);
    return offset + plain.starts[line] + (view.bare ? lines[line].shared : 0) +
           (at - view.starts[line]);
  };
  std::vector<Sighting> found;
  for (size_t at = 0; pattern.tried < kMostTried &&
                      compiled.Match(view.text, at, view.text.size(), RE2::UNANCHORED,
                                     groups.data(), static_cast<int>(groups.size()));) {
    const auto begin = static_cast<size_t>(groups[0].data() - view.text.data());
    at = begin + std::max<size_t>(groups[0].size(), 1);
    // A match may open with the break before its line.
    const size_t start = begin + (view.text[begin] == '\n' && at > begin + 1 ? 1 : 0);
    if (view.line_at(start) >= limit) break;
    ++pattern.tried;
    Sighting& sighting =
        found.emplace_back(Sighting{&messages[index], place(start), place(at - 1) + 1,
                                    lines[view.line_at(start)].number, quote_of(view, start, at)});
    for (size_t i = 1; i < groups.size(); ++i) sighting.groups.emplace_back(groups[i]);
  }
  return found;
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
  std::map<int, std::vector<Sighting>> found;
  for (const int index : present_in(plain))
    found[index] = find(static_cast<size_t>(index), plain, plain, limit);

  const std::set<size_t> widths = wrap_widths(lines);
  const auto is_surely_one_line = [&](const Sighting& sighting) {
    const size_t end = plain.line_at(sighting.end - 1 - offset);
    for (size_t i = plain.line_at(sighting.begin - offset); i < end; ++i)
      if (!widths.contains(lines[i].width)) return false;
    return true;
  };
  for (const int index : present_in(rejoined)) {
    std::vector<Sighting>& known = found[index];
    const size_t count = known.size();
    size_t next = 0;
    for (Sighting& other : find(static_cast<size_t>(index), rejoined, plain, limit)) {
      while (next < count && known[next].end <= other.begin) ++next;
      const bool open_ended = other.message->symptom || other.message->facts[0] == "variable=$1";
      if (next == count || !overlap(known[next], other))
        known.push_back(std::move(other));
      else if (open_ended && other.end - other.begin > known[next].end - known[next].begin &&
               is_surely_one_line(other))
        known[next] = std::move(other);
    }
  }

  const View bare = mark_shared_starts(lines) ? bare_view_of(lines) : View();
  for (const int index : bare.text.empty() ? std::vector<int>() : present_in(bare)) {
    std::vector<Sighting>& known = found[index];
    std::set<size_t> known_lines;
    for (const Sighting& sighting : known) known_lines.insert(sighting.line);
    for (Sighting& other : find(static_cast<size_t>(index), bare, plain, limit))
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
