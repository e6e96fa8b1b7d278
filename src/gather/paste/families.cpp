#include "gather/paste/families.h"

#include <re2/re2.h>

#include <deque>

namespace gpuwhy {
namespace {

class Vocabulary {
 public:
  Vocabulary() {
    RE2::Options chosen(RE2::Latin1);
    chosen.set_case_sensitive(false);
    chosen.set_log_errors(false);
    Strings troubles;
    for (const FamilyWords& row : family_words()) {
      if (!each_.emplace_back(row.pattern, chosen).ok())
        throw std::logic_error(each_.back().error());
      if (row.kind == FamilyWords::Kind::trouble) troubles.push_back(row.pattern);
    }
    each_.emplace_back(join(troubles, "|"), chosen);
  }

  bool has_trouble(std::string_view line) const { return RE2::PartialMatch(line, each_.back()); }
  bool has_words(size_t row, std::string_view line) const {
    return RE2::PartialMatch(line, each_[row]);
  }
  std::string name_in(size_t row, std::string_view line) const {
    std::string name;
    if (each_[row].NumberOfCapturingGroups() > 0) RE2::PartialMatch(line, each_[row], &name);
    return name;
  }

 private:
  std::deque<RE2> each_;  // by row, and last all the troubles together
};

std::optional<FamilyMatch> family_in_one(const Vocabulary& vocabulary, std::string_view line) {
  if (!vocabulary.has_trouble(line)) return std::nullopt;
  std::vector<bool> present;
  for (const FamilyWords& row : family_words()) {
    present.push_back(vocabulary.has_words(present.size(), line));
    if (present.back() && row.kind == FamilyWords::Kind::noise) return std::nullopt;
  }
  for (const Family& family : known_families())
    if (present[family.component] &&
        std::ranges::any_of(family.troubles, [&](size_t trouble) { return present[trouble]; }))
      return FamilyMatch{&family.message, vocabulary.name_in(family.component, line)};
  return std::nullopt;
}

const Vocabulary& known_vocabulary() {
  static const Vocabulary vocabulary;
  return vocabulary;
}

}  // namespace

bool names_trouble(std::string_view line) { return known_vocabulary().has_trouble(line); }

std::optional<FamilyMatch> family_of(std::string_view line) {
  const Vocabulary& vocabulary = known_vocabulary();
  const auto prose =
      std::ranges::find(family_words(), FamilyWords::Kind::prose, &FamilyWords::kind);
  if (!vocabulary.has_words(static_cast<size_t>(prose - family_words().begin()), line))
    return family_in_one(vocabulary, line);
  // A program's line is about one thing, and a person's is not.
  for (; !line.empty(); line = after(line, ". "))
    if (auto match = family_in_one(vocabulary, before(line, ". "))) return match;
  return std::nullopt;
}

}  // namespace gpuwhy
