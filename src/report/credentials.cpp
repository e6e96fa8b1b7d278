#include "report/credentials.h"

#include "base/format.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

/// `url` is what follows "://".
std::string hide_in_url(std::string_view url, bool is_web) {
  std::string out;
  // A password may hold a slash, and then what precedes the slash has a colon and is no port.
  const std::string_view authority = before(url, "/");
  const bool cut_password = !contains(authority, "@") && !authority.starts_with('[') &&
                            !trim(after(authority, ":"), "0123456789").empty();
  if (const size_t at = (cut_password ? url : authority).rfind('@'); at != std::string_view::npos) {
    out = "CREDENTIALS";
    url.remove_prefix(at);
  }
  // A space, or the end of a quoted line, may come before the "@".
  if (const std::string_view port = after(authority, ":");
      is_web && out.empty() && cut_password && !is_digit(port[0]))
    return "CREDENTIALS";
  std::string_view path = before(url, "?");
  // pip's own fragments are no secret.
  const std::string_view fragment = after(path, "#");
  const bool has_value =
      contains(fragment, "=") && !starts_with_any(fragment, {"sha256=", "egg=", "subdirectory="});
  if (has_value) path = before(path, "#");
  if (const std::string_view rest = after(path, "/t/"); !rest.empty())
    out += strf("{}/t/TOKEN{}", before(path, "/t/"), rest.substr(before(rest, "/").size()));
  else
    out += path;
  if (has_value) out += "#FRAGMENT";
  return after(url, "?").empty() ? out : out + "?QUERY";
}

/// HF_TOKEN=..., --api-key=... and the like.
std::string without_assigned_secrets(std::string_view text) {
  std::string out;
  while (contains(text, "=")) {
    const std::string_view lead = before(text, "=");
    text.remove_prefix(lead.size() + 1);
    out.append(lead).push_back('=');
    const std::string name = replace_all(upper(lead), "-", "_");
    const bool is_secret =
        std::ranges::any_of(std::array{"_TOKEN", "_KEY", "SECRET", "PASSWORD"},
                            [&](const char* ending) { return name.ends_with(ending); });
    const size_t quote = starts_with_any(text, {"\"", "'"}) ? 1 : 0;
    const size_t end = std::min(text.size(), text.find_first_of(" \t\n\"'", quote));
    if (!is_secret || end == quote) continue;
    out.append(text.substr(0, quote)).append("SECRET");
    text.remove_prefix(end);
  }
  return out.append(text);
}

}  // namespace

std::string without_credentials(std::string_view text) {
  std::string out;
  while (contains(text, "://")) {
    const std::string_view rest = after(text, "://");
    std::string_view url = rest.substr(0, rest.find_first_of(" \t\n"));
    // The next URL of a list, or of a query, is looked at by itself.
    if (const size_t next = url.find("://"); next != std::string_view::npos)
      url = url.substr(0, std::min(next, url.find_last_of(",;=", next)));
    while (!url.empty() && contains("\"').,;", url.substr(url.size() - 1))) url.remove_suffix(1);
    const std::string_view lead = before(text, "://");
    out +=
        strf("{}://{}", lead, hide_in_url(url, lead.ends_with("http") || lead.ends_with("https")));
    text = rest.substr(url.size());
  }
  return without_assigned_secrets(out.append(text));
}

}  // namespace gpuwhy
