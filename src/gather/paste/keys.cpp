#include "gather/paste/keys.h"

#include <array>
#include <cstring>
#include <stdexcept>

namespace gpuwhy {
namespace {

constexpr size_t kMostSpellings = 24;
constexpr std::array<size_t, 3> kOpenings{6, 3, 1};  // how much of a key chooses its bucket
constexpr size_t kBucketBits = 16;

bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }
char folded(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Texts of which each match of a part of a pattern holds one or, if `exact`, is one.
struct Need {
  Strings texts{""};
  bool exact = false;

  /// Past a few words, length no longer makes a text rarer.
  std::pair<size_t, size_t> rarity() const {
    const size_t shortest = std::ranges::min(texts, {}, &std::string::size).size();
    return {std::min<size_t>(shortest, 20), SIZE_MAX - texts.size()};
  }
};

Need exactly(char c) { return {{is_blank(c) ? "" : std::string(1, folded(c))}, true}; }

class NeedReader {
 public:
  explicit NeedReader(std::string_view pattern) : rest_(pattern) {}

  Need alternatives() {
    Need all = sequence();
    while (skip("|")) {
      const Need other = sequence();
      append(all.texts, other.texts);
      all.exact = all.exact && other.exact;
    }
    return all;
  }

 private:
  bool skip(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  char next() {
    const char c = rest_.at(0);
    rest_.remove_prefix(1);
    return c;
  }

  /// The rarest run of exact parts, or the rarest other part.
  Need sequence() {
    Need run{.exact = true};
    std::optional<Need> best;
    const auto offer = [&](Need need) {
      if (!best || need.rarity() > best->rarity()) best = Need{std::move(need.texts)};
    };
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      Need part = repeated(atom());
      if (!part.exact) {
        offer(std::exchange(run, {.exact = true}));
        offer(std::move(part));
      } else if (part.texts.size() == 1) {
        for (std::string& text : run.texts) text += part.texts[0];
      } else if (run.texts.size() * part.texts.size() > kMostSpellings) {
        offer(std::exchange(run, std::move(part)));
      } else {
        for (const std::string& start : std::exchange(run.texts, {}))
          for (const std::string& end : part.texts) run.texts.push_back(start + end);
      }
    }
    if (!best) return run;
    offer(std::move(run));
    return *best;
  }

  Need repeated(Need part) {
    if (skip("?")) {
      add_once(part.texts, std::string());
    } else if (rest_.starts_with('*') || rest_.starts_with('+') || rest_.starts_with('{')) {
      const bool optional = rest_.starts_with('*') || rest_.starts_with("{0");
      if (next() == '{') rest_ = after(rest_, "}");
      if (part.exact && part.texts == Strings{""}) return part;  // only white space
      part = optional ? Need() : Need{std::move(part.texts)};
    } else {
      return part;
    }
    skip("?");
    return part;
  }

  Need atom() {
    const char c = next();
    if (c == '\\') return escape();
    if (c == '[') return one_of_class();
    if (c == '.') return {};
    if (c == '^' || c == '$') return exactly(' ');
    if (c != '(') return exactly(c);
    if (skip("?")) {
      rest_.remove_prefix(rest_.find_first_of(":)"));
      if (next() == ')') return exactly(' ');
    }
    Need group = alternatives();
    next();
    return group;
  }

  Need escape() {
    const char c = next();
    if (contains("bBnrts", {&c, 1})) return exactly(' ');
    if (c != 'x') return is_letter(c) || is_digit(c) ? Need() : exactly(c);
    const auto code = parse_number(std::string{next(), next()}, 16);
    return exactly(static_cast<char>(code.value_or(0)));
  }

  Need one_of_class() {
    Need members{{}, !skip("^")};
    for (bool first = true; first || !skip("]"); first = false) {
      const char c = next();
      const Need member = c == '\\' ? escape() : exactly(c);
      const bool is_range = c == '-' && !first && !rest_.starts_with(']');
      members.exact = members.exact && member.exact && !is_range;
      add_once(members.texts, member.texts[0]);
    }
    return members.exact ? members : Need();
  }

  std::string_view rest_;
};

size_t bucket_of(const char* start, size_t length) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, start, length);
  return static_cast<size_t>(bytes * 0x9e3779b97f4a7c15 >> (64 - kBucketBits));
}

}  // namespace

Strings keys_of(std::string_view pattern) {
  Strings all = NeedReader(pattern).alternatives().texts;
  std::ranges::stable_sort(all, {}, &std::string::size);
  Strings keys;
  for (std::string& text : all)
    if (std::ranges::none_of(keys, [&](const std::string& key) { return contains(text, key); }))
      keys.push_back(std::move(text));
  return keys;
}

KeyIndex::KeyIndex() : keys_(1), buckets_(size_t{1} << kBucketBits) {}

void KeyIndex::add(std::string_view pattern) {
  for (std::string& text : keys_of(pattern)) {
    const auto* opening =
        std::ranges::find_if(kOpenings, [&](size_t n) { return n <= text.size(); });
    if (opening == kOpenings.end() || keys_.size() > UINT16_MAX)
      throw std::logic_error("no word can stand for the pattern " + std::string(pattern));
    uint16_t& bucket = buckets_[bucket_of(text.data(), *opening)];
    keys_.push_back({std::move(text), patterns_, bucket});
    bucket = static_cast<uint16_t>(keys_.size() - 1);
  }
  ++patterns_;
}

std::vector<std::vector<uint32_t>> KeyIndex::places_in(std::string_view text) const {
  std::string packed(text.size() + kOpenings[0], ' ');
  std::vector<uint32_t> offsets(text.size() + 1);
  size_t size = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    packed[size] = folded(text[at]);
    offsets[size] = static_cast<uint32_t>(at);
    size += is_blank(text[at]) ? 0 : 1;
  }
  std::vector<std::vector<uint32_t>> places(patterns_);
  for (size_t at = 0; at < size; ++at) {
    const std::string_view rest(packed.data() + at, size - at);
    const auto look_in = [&](size_t bucket) {
      for (size_t i = buckets_[bucket]; i != 0; i = keys_[i].next)
        if (rest.starts_with(keys_[i].text)) places[keys_[i].pattern].push_back(offsets[at]);
    };
    look_in(bucket_of(&packed[at], kOpenings[0]));
    look_in(bucket_of(&packed[at], kOpenings[1]));
    look_in(bucket_of(&packed[at], kOpenings[2]));
  }
  return places;
}

}  // namespace gpuwhy
