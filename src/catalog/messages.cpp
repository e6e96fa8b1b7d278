#include "catalog/messages.h"

#include "base/path.h"
#include "catalog/catalog.h"
#include "catalog/table.h"

namespace gpuwhy {
namespace {

/// These tables cannot be replaced at run time, so a bad one is a bug that any test meets.
void read_built_in(std::string_view name, const std::function<void(Row&)>& read) {
  read_table(name, embedded_tables().at(name), read).or_else([](const Error& error) {
    throw std::logic_error(error.message);
  });
}

std::string expand(std::string text, const StringMap& terms) {
  for (size_t at = text.find('{'); at != std::string::npos;) {
    const std::string name(before(std::string_view(text).substr(at + 1), "}"));
    const auto term = terms.find(name);
    if (term != terms.end()) text.replace(at, name.size() + 2, term->second);
    at = text.find('{', term == terms.end() ? at + 1 : at);
  }
  return text;
}

/// "NoDevice" is "NO_DEVICE" in the driver's names.
std::string driver_spelling(const std::string& name) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::string spelt;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool ends_acronym = i + 1 < name.size() && !is_capital(name[i + 1]);
    if (i > 0 && is_capital(name[i]) && (!is_capital(name[i - 1]) || ends_acronym)) spelt += '_';
    spelt += name[i];
  }
  return upper(spelt);
}

/// The ways in which programs print the errors that have the same causes.
struct Spellings {
  Strings names;
  Strings numbers;
  Strings plain_texts;
  Strings distinct_texts;

  void add(Row& row) {
    for (const std::string& name : row.list("names"))
      append(names, Strings{name, driver_spelling(name)});
    // Most of the low numbers meant other errors before CUDA 10.1.
    if (const int number = row.number("number");
        number >= 100 || has(std::array{2, 3, 34, 35, 46}, number))
      numbers.push_back(std::to_string(number));
    if (const std::string text = row.text("text"); !text.empty())
      (row.text("alone") == "yes" ? distinct_texts : plain_texts).push_back(text);
  }

  std::string pattern() const {
    Strings all = distinct_texts;
    all.push_back(strf("(?:cudaError|hipError|CUDA_ERROR_|HIP_ERROR_)(?:{})\\b", join(names, "|")));
    if (!plain_texts.empty()) all.push_back(strf("{{error}}(?:{})", join(plain_texts, "|")));
    if (!numbers.empty())
      all.push_back(
          strf(R"({{error-number}}(?:{0})\b|\[(?:{0})\] Call to cu)", join(numbers, "|")));
    return join(all, "|");
  }
};

Code code_named(std::string_view name) {
  const auto code = parse_code(name);
  if (!code)
    throw std::logic_error(strf("a table names the code '{}', which does not exist", name));
  return *code;
}

Message symptom_with(std::string pattern, Strings facts, const std::string& causes) {
  Message message{.pattern = std::move(pattern), .facts = std::move(facts), .symptom = true};
  for (const std::string& word : words(causes)) {
    if (word == "...") {
      message.open = true;
      continue;
    }
    Suspect& suspect = message.causes.emplace_back(Suspect{code_named(trim(word, "?!"))});
    if (word.starts_with('?')) suspect.mark = Suspect::Mark::needs_fact;
    if (word.starts_with('!')) suspect.mark = Suspect::Mark::despite_facts;
  }
  return message;
}

template <class Item, class Read>
std::vector<Item> rows_of(std::string_view table, const Read& read) {
  std::vector<Item> items;
  read_built_in(table, [&](Row& row) { items.push_back(read(row)); });
  return items;
}

template <class Enum>
Enum choice_in(Row& row, std::string_view column) {
  const auto choice = parse_enum<Enum>(row.text(column));
  if (!choice) row.complain(strf("'{}' is no {}", row.text(column), column));
  return choice.value_or(Enum());
}

const StringMap& shorthands() {
  static const StringMap terms = [] {
    StringMap all;
    read_built_in("paste-terms.tsv", [&](Row& row) { all[row.text("name")] = row.text("text"); });
    return all;
  }();
  return terms;
}

Family family_in(Row& row) {
  const auto index_of = [&](const std::string& name) {
    const auto found = std::ranges::find(family_words(), name, &FamilyWords::name);
    if (found == family_words().end()) throw std::logic_error("no family has the word " + name);
    return static_cast<size_t>(found - family_words().begin());
  };
  Family family{.component = index_of(row.required("component"))};
  for (const std::string& name : row.list("troubles")) family.troubles.push_back(index_of(name));
  Strings facts = row.list("facts");
  append(facts, family_words()[family.component].facts);
  family.message = symptom_with("", facts, expand(row.required("causes"), shorthands()));
  family.message.open = true;
  family.message.loose = true;
  return family;
}

std::vector<Message> load_messages() {
  const StringMap& terms = shorthands();
  std::vector<Message> messages;
  read_built_in("symptoms.tsv", [&](Row& row) {
    std::string pattern = expand(row.required("pattern"), terms);
    // People retype messages.
    if (!contains(pattern, "[A-Z]")) pattern = "(?i)" + pattern;
    Message& message = messages.emplace_back(
        symptom_with(pattern, row.list("facts"), expand(row.text("causes"), terms)));
    message.meaning = row.text("meaning");
    message.fix = expand(row.text("fix"), terms);
  });
  std::map<std::pair<std::string, std::string>, Spellings> errors;
  read_built_in("runtime-errors.tsv",
                [&](Row& row) { errors[{row.required("causes"), row.text("facts")}].add(row); });
  for (const auto& [key, spellings] : errors)
    messages.push_back(symptom_with(expand(spellings.pattern(), terms), words(key.second),
                                    expand(key.first, terms)));
  read_built_in("paste-facts.tsv", [&](Row& row) {
    messages.push_back({expand(row.required("pattern"), terms), row.list("facts")});
  });
  return messages;
}

std::vector<Cause> load_causes() {
  std::vector<Cause> causes;
  read_built_in("causes.tsv", [&](Row& row) {
    const std::string windows = row.text("windows");
    Cause& cause = causes.emplace_back(Cause{.code = code_named(row.required("code")),
                                             .vendor = parse_enum<Vendor>(row.text("vendor")),
                                             .arises_elsewhere = windows != "-",
                                             .claim = row.required("claim"),
                                             .fix = row.required("fix"),
                                             .windows_fix = windows == "-" ? "" : windows,
                                             .decide = row.list("decide")});
    for (const std::string& command : words(row.text("commands"), ";"))
      cause.commands.push_back(words(command));
  });
  return causes;
}

}  // namespace

const std::vector<Message>& known_messages() {
  static const std::vector<Message> messages = load_messages();
  return messages;
}

std::string Message::condition() const {
  for (const std::string& fact : facts)
    if (fact.starts_with("when=")) return std::string(after(fact, "="));
  return {};
}

const std::vector<FamilyWords>& family_words() {
  static const auto all = rows_of<FamilyWords>("family-words.tsv", [](Row& row) {
    return FamilyWords{choice_in<FamilyWords::Kind>(row, "kind"), row.required("name"),
                       expand(row.required("pattern"), shorthands()), row.list("facts")};
  });
  return all;
}

const std::vector<Family>& known_families() {
  static const auto all = rows_of<Family>("families.tsv", family_in);
  return all;
}

const std::vector<Circumstance>& known_circumstances() {
  static const auto all = rows_of<Circumstance>("circumstances.tsv", [](Row& row) {
    return Circumstance{
        code_named(row.required("cause")),          row.text("when"),
        choice_in<Circumstance::Lean>(row, "lean"), row.text("claim"),
        choice_in<Circumstance::Use>(row, "use"),   expand(row.text("fix"), shorthands())};
  });
  return all;
}

const std::vector<BadSystem>& known_bad_systems() {
  static const auto all = rows_of<BadSystem>("known-bad-systems.tsv", [](Row& row) {
    return BadSystem{code_named(row.required("code")),
                     row.list("archs"),
                     row.text("below_kernel"),
                     row.text("topic"),
                     row.required("problem"),
                     row.required("fix"),
                     row.required("source")};
  });
  return all;
}

const std::map<std::string, TopicCounts>& counted_topics() {
  static const auto all = [] {
    std::map<std::string, TopicCounts> topics;
    read_built_in("priors.tsv", [&](Row& row) {
      TopicCounts& counts = topics[row.required("topic")];
      counts.reports = row.number("reports");
      for (const std::string& entry : row.list("causes"))
        counts.causes[code_named(before(entry, "="))] = std::stod(std::string(after(entry, "=")));
    });
    return topics;
  }();
  return all;
}

const Cause* find_cause(Code code) {
  static const std::vector<Cause> causes = load_causes();
  const auto found = std::ranges::find(causes, code, &Cause::code);
  return found == causes.end() ? nullptr : &*found;
}

const VendorLibrary* library_named_by(const Catalog& catalog, const Symptom& symptom) {
  const std::string library = base_name(symptom.detail("library"));
  if (!library.empty()) return catalog.vendor_library(library);
  const std::string product = lower(symptom.detail("product") + symptom.detail("symbol"));
  for (const VendorLibrary& row : catalog.vendor_libraries)
    if (!row.wheel.empty() && product.starts_with(lower(row.name))) return &row;
  return nullptr;
}

}  // namespace gpuwhy
