#include "report/secrets.h"

#include "base/format.h"
#include "base/node_list.h"
#include "base/path.h"
#include "report/credentials.h"

namespace gpuwhy {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNotInPath = " \t\n\"'`,;:=()<>[]|";

bool is_word_character(char c) { return is_letter(c) || is_digit(c); }
bool is_hex(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
bool is_name_character(char c) { return is_word_character(c) || c == '-' || c == '_' || c == '.'; }

template <class Test>
size_t run_length(std::string_view text, const Test& test) {
  return static_cast<size_t>(std::ranges::find_if_not(text, test) - text.begin());
}

/// Such a name identifies nobody, and hiding it wherever it occurs would garble the report.
bool is_common_word(std::string_view name) {
  static const Strings kCommon = words(
      "admin amd an apps as at be bin build builder by cache check conda cpu cuda cupy data debian "
      "default dev do docker driver env envs fails gfx git gpu home host if in include inspect "
      "install is it jax jetson lib lib64 linux local localhost no node nvidia of on onnxruntime "
      "opt or pdsh pip project projects python python3 pytorch rocm root runner runs shared sm so "
      "software tensorflow tmp to torch torchaudio torchvision triton ubuntu user usr uv venv "
      "venvs vllm x86");
  return name.size() < 2 || trim(name, kDigits).empty() || has(kCommon, name);
}

/// A node or a folder may be called cu126 or H100, but that is not what these mean:
/// "2.10.0+cu126", "/whl/cu126", "NVIDIA H100".
bool names_a_product(std::string_view lead, std::string_view name) {
  if (lead.ends_with('+') || lead.ends_with("/whl/"))
    return one_of(trim(name, "0123456789."), {"cu", "cuda", "rocm"});
  return name.find_first_of(kDigits) != std::string_view::npos && upper(name) == name &&
         std::ranges::any_of(std::array{"NVIDIA ", "Tesla ", "RTX ", "Instinct "},
                             [&](const char* brand) { return lead.ends_with(brand); });
}

/// Sites also have /nethome, /home_nfs and /autofs/svm1_home1.
bool holds_homes(std::string_view folder) {
  const std::string_view word = trim(folder, kDigits);
  if (one_of(word, {"home", "homes", "Users", "users", "user", "u"})) return true;
  return starts_with_any(word, {"home-", "home_"}) ||
         (word.ends_with("home") && !starts_with_any(word, {"cuda", "rocm", "conda", "python"}));
}

/// Whether the folder at `at` holds users' folders, and is not one itself.
bool is_shelf(const std::vector<std::string_view>& parts, size_t at) {
  constexpr size_t kLongestGroupNumber = 5;
  const std::string_view part = parts[at];
  if (part.size() == 1 && is_letter(part[0])) return lower(parts[at + 1]).starts_with(lower(part));
  if (trim(part, ".0123456789").empty()) return part.size() <= kLongestGroupNumber;
  return one_of(part, {"users", "jusers", "staff", "students", "faculty", "guests", "sd"});
}

/// A whole UUID, or as much of a GPU's as a variable gave.
size_t uuid_length(std::string_view text, bool of_gpu) {
  const size_t length = run_length(text, [](char c) { return is_hex(c) || c == '-'; });
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  if (length >= kShape.size() &&
      std::ranges::equal(text.substr(0, kShape.size()), kShape,
                         [](char a, char b) { return (a == '-') == (b == '-'); }))
    return kShape.size();
  const bool is_word = length < text.size() && is_letter(text[length]);
  const bool has_digit = text.substr(0, length).find_first_of(kDigits) != std::string_view::npos;
  return of_gpu && !is_word && (has_digit || length >= 6) ? length : 0;
}

/// The domain that follows a host's name. A single label could as well be a file's ending.
size_t domain_length(std::string_view text) {
  std::string_view domain = text.substr(0, run_length(text, is_name_character));
  while (domain.ends_with('.')) domain.remove_suffix(1);
  const bool is_domain =
      std::ranges::count(domain, '.') > 1 ||
      one_of(domain, {".local", ".lan", ".localdomain", ".cluster", ".internal"});
  return domain.starts_with('.') && is_domain ? domain.size() : 0;
}

/// Windows allows "Users/Sean O'Brien/". How much of `rest` belongs to a name that `path` ends in.
size_t rest_of_full_name(std::string_view path, std::string_view rest) {
  constexpr size_t kLongestName = 32;
  const std::string folded = lower(path);
  if (!contains(folded, "/users/") || contains(after(folded, "/users/"), "/")) return 0;
  const size_t length = run_length(rest.substr(0, kLongestName), [](char c) {
    return is_name_character(c) || c == ' ' || c == '\'' || (c & 0x80) != 0;
  });
  const bool is_closed = starts_with_any(rest.substr(length), {"/", ">"});
  return is_closed && length > 0 && rest[length - 1] != ' ' ? length : 0;
}

std::string host_alias(size_t index) {
  std::string letters;
  for (; index > 0; index /= 26)
    letters.insert(letters.begin(), static_cast<char>('A' + index % 26));
  return letters.empty() ? "HOST" : "HOST-" + letters;
}

const char* home_in_shell(std::string_view lead, char quote) {
  if (quote != 0) return quote == '"' ? "$HOME" : R"('"$HOME"')";
  return lead.empty() || lead.ends_with(' ') ? "~" : R"("$HOME")";
}

}  // namespace

void Secrets::add(std::string_view secret, Kind kind, std::string alias) {
  if (secret.empty() || ((kind == Kind::user || kind == Kind::host) && is_common_word(secret)))
    return;
  aliases_.try_emplace(std::string(secret), Alias{kind, std::move(alias)});
  lengths_.insert(secret.size());
}

void Secrets::add_home(std::string_view folder) {
  while (folder.ends_with('/')) folder.remove_suffix(1);
  if (!is_absolute(folder) || folder == "/tmp") return;
  add(folder, Kind::home, "~");
  if (!folder.starts_with('/')) add(replace_all(folder, "/", "\\"), Kind::home, "~");
}

void Secrets::add_user(std::string_view name) { add(name, Kind::user, "USER"); }

void Secrets::add_hosts(Strings names) {
  sort_nodes(names);
  std::erase_if(names, [&](const std::string& name) {
    return is_common_word(name) || aliases_.contains(name);
  });
  const auto prefix_of = [](std::string_view name) {
    return name.substr(0, name.find_last_not_of(kDigits) + 1);
  };
  for (size_t first = 0, end = 0; first < names.size(); first = end) {
    const std::string_view prefix = prefix_of(names[first]);
    while (end < names.size() && prefix_of(names[end]) == prefix) ++end;
    const std::string alias = host_alias(hosts_++);
    if (end - first > 1) add(strf("{}[", prefix), Kind::node_list, alias + "[");
    // An error may mention a node that is not among these.
    if (const std::string_view word = trim(prefix, "-_");
        end - first > 1 && word.size() > 2 && !is_common_word(word))
      add(prefix, Kind::node_prefix, alias);
    for (size_t i = first; i < end; ++i) {
      const std::string own = end - first > 1 ? alias + names[i].substr(prefix.size()) : alias;
      add(names[i], Kind::host, own);
      add(before(names[i], "."), Kind::host, own);
      add(lower(before(names[i], ".")), Kind::host, own);
    }
  }
}

/// /home/NAME, and its kin on clusters and under WSL: /gpfs/home/n/NAME, /home1/0123/NAME,
/// /scratch/NAME, /mnt/c/Users/NAME.
void Secrets::learn_from_path(std::string_view path) {
  constexpr size_t kDeepest = 4;
  const auto parts = split(path, '/');
  for (size_t i = 1; i < parts.size() && !parts[i].ends_with("-packages"); ++i) {
    if (i > kDeepest && parts[i] != "home") continue;
    const bool is_home = holds_homes(parts[i]);
    if (!is_home && parts[i] != "media" && !trim(parts[i], kDigits).ends_with("scratch")) continue;
    size_t name = i + 1;
    while (name + 1 < parts.size() && is_shelf(parts, name)) ++name;
    if (name >= parts.size()) return;
    const std::string_view user = trim(parts[name], ".");
    if (user.empty() || parts[name].starts_with('.')) return;
    add_user(user);
    // DOMAIN\name, whose backslash has become a slash.
    if (is_home && name + 1 < parts.size() && user.size() > 1 && upper(user) == user &&
        lower(parts[name + 1]) == parts[name + 1] && !parts[name + 1].starts_with('.'))
      add_user(parts[name + 1]);
    if (is_home)
      add_home(path.substr(0, static_cast<size_t>(user.data() - path.data()) + user.size()));
    return;
  }
}

/// "name@host:~$", "[name@host folder]$", "name@host ~ %", and ssh's "name@host: Permission
/// denied".
void Secrets::learn_from_prompt(std::string_view text, size_t at) {
  size_t start = at;
  while (start > 0 && is_name_character(text[start - 1])) --start;
  const std::string_view host =
      text.substr(at + 1, run_length(text.substr(at + 1), is_name_character));
  const std::string_view rest = text.substr(at + 1 + host.size());
  const char lead = start == 0 ? ' ' : text[start - 1];
  if (start == at || host.empty() || host == "sha256" || lead == '/') return;
  const bool has_folder =
      rest.starts_with(' ') && (lead == '[' || starts_with_any(rest, {" ~", " /", " MINGW"}) ||
                                after(rest.substr(1), " ").starts_with('%'));
  if (!rest.starts_with(':') && !has_folder) return;
  add_user(text.substr(start, at - start));
  add_hosts({std::string(host)});
}

void Secrets::learn_from(std::string_view text) {
  const std::string plain =
      replace_all(replace_all(without_credentials(text), "\\\\", "/"), "\\", "/");
  const std::string_view all = plain;
  for (size_t at = 0; (at = all.find('@', at)) != std::string_view::npos; ++at)
    learn_from_prompt(all, at);
  for (size_t at = 0; (at = all.find('~', at)) != std::string_view::npos;) {
    const bool starts_word = at == 0 || !is_word_character(all[at - 1]);
    const std::string_view rest = all.substr(++at);
    const size_t length = run_length(rest, is_name_character);
    if (starts_word && rest.substr(length).starts_with('/')) add_user(rest.substr(0, length));
  }
  for (size_t at = 0; (at = all.find('/', at)) != std::string_view::npos;) {
    size_t end = std::min(all.size(), all.find_first_of(kNotInPath, at));
    const std::string_view path = all.substr(at, end - at);
    end += rest_of_full_name(path, all.substr(end));
    if (at == 0 || all[at - 1] != ':' || !path.starts_with("//") || path.starts_with("///"))
      learn_from_path(all.substr(at, end - at).substr(path.starts_with("///") ? 2 : 0));
    at = end;
  }
}

std::optional<std::pair<size_t, std::string>> Secrets::find_at(std::string_view text,
                                                               size_t at) const {
  const std::string_view rest = text.substr(at);
  const std::string_view lead = text.substr(0, at);
  const bool mid_word = at > 0 && is_word_character(lead.back());
  if (const size_t length =
          uuid_length(rest.substr(0, 64),
                      !mid_word && at >= 4 && one_of(upper(lead.substr(at - 4)), {"GPU-", "MIG-"})))
    return std::pair(length, "UUID");
  if (mid_word && is_word_character(rest[0])) return std::nullopt;
  for (const size_t length : lengths_) {
    const auto found =
        length > rest.size() ? aliases_.end() : aliases_.find(rest.substr(0, length));
    if (found == aliases_.end()) continue;
    const Kind kind = found->second.kind;
    // "-I/home/name" is the home folder, but "/opt/root" is not root's.
    if (mid_word && kind == Kind::home && found->first.rfind('/') == 0) continue;
    const char next = length < rest.size() ? rest[length] : ' ';
    if (kind == Kind::node_prefix ? !is_digit(next)
                                  : kind != Kind::node_list && is_word_character(next))
      continue;
    if (names_a_product(lead, found->first)) continue;
    return std::pair(length + (kind == Kind::host ? domain_length(rest.substr(length)) : 0),
                     found->second.text);
  }
  return std::nullopt;
}

std::string Secrets::hide(std::string_view text) const {
  const std::string plain = without_credentials(text);
  std::string out;
  for (size_t at = 0; at < plain.size();) {
    const auto secret = find_at(plain, at);
    out += secret ? secret->second : plain.substr(at, 1);
    at += secret ? secret->first : 1;
  }
  return out;
}

std::string Secrets::hide_in_command(std::string_view command) const {
  const std::string plain = without_credentials(command);
  std::string out;
  char quote = 0;
  for (size_t at = 0; at < plain.size();) {
    if (const auto secret = find_at(plain, at)) {
      out += secret->second == "~" ? home_in_shell(out, quote) : secret->second;
      at += secret->first;
      continue;
    }
    const char c = plain[at++];
    out += c;
    if (c == '\\' && quote != '\'' && at < plain.size())
      out += plain[at++];
    else if (c == quote)
      quote = 0;
    else if (quote == 0 && (c == '\'' || c == '"'))
      quote = c;
  }
  return replace_all(out, R"( ''"$HOME")", R"( "$HOME")");
}

}  // namespace gpuwhy
