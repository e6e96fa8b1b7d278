// CommonMark with GitHub's tables.
#include "base/escape.h"
#include "base/format.h"
#include "report/sheet.h"

namespace gpuwhy::sheet {
namespace {

bool is_word_character(char c) { return is_letter(c) || is_digit(c); }

/// Reads as exactly `raw`, on one line, and is no link.
std::string text(std::string_view raw) {
  const std::string plain = printable(trim(raw, " "));
  const size_t first_non_digit = plain.find_first_not_of("0123456789");
  std::string out;
  for (size_t i = 0; i < plain.size(); ++i) {
    const char c = plain[i];
    const char next = i + 1 < plain.size() ? plain[i + 1] : ' ';
    if (const size_t entity = std::string_view("<>&").find(c); entity != std::string_view::npos) {
      out += std::array{"&lt;", "&gt;", "&amp;"}.at(entity);
      continue;
    }
    const bool inside_word = i > 0 && is_word_character(plain[i - 1]) && is_word_character(next);
    const bool starts_list = (i == 0 && (c == '-' || c == '+' || c == '=')) ||
                             (i == first_non_digit && (c == '.' || c == ')') && next == ' ');
    const bool starts_link =
        (c == ':' && next == '/') || (c == '.' && i >= 3 && lower(plain.substr(i - 3, 3)) == "www");
    // After a space, a tilde cannot end a strike-through.
    const bool is_home = c == '~' && next == '/' && (i == 0 || plain[i - 1] == ' ');
    if ((contains("\\`*[]|~#$", std::string_view(&c, 1)) && !is_home) ||
        (c == '_' && !inside_word) || starts_list || starts_link)
      out += '\\';
    // GitHub finds mentions and addresses after escapes are undone, but not across a comment.
    out += c == '@' ? "@<!---->" : std::string(1, c);
  }
  return out;
}

std::string fenced(const Strings& lines, const char* language) {
  std::string body;
  for (const std::string& line : lines) body += printable(line) + "\n";
  std::string fence = "```";
  size_t run = 0;
  for (const char c : body) {
    run = c == '`' ? run + 1 : 0;
    if (run == fence.size()) fence += '`';
  }
  return strf("{0}{1}\n{2}{0}\n", fence, language, body);
}

std::string marked(const Cell& cell) {
  return cell.mark == Mark::bad ? "**" + text(cell.text) + "**" : text(cell.text);
}

std::string block(const Heading& heading) { return "## " + text(heading.text) + "\n"; }
std::string block(const Paragraph& paragraph) { return text(paragraph.text) + "\n"; }
std::string block(const Command& command) { return fenced({command.line}, "sh"); }

std::string block(const List& list) {
  std::string out;
  for (const std::string& item : list.items) out += "- " + text(item) + "\n";
  return out;
}

std::string block(const Table& table) {
  std::string out;
  for (const Row& row : table.rows) {
    for (const Cell& cell : row) out += "| " + marked(cell) + " ";
    out += "|\n";
    if (&row == table.rows.data()) out += "|" + join(Strings(row.size(), "---|"), "") + "\n";
  }
  return out;
}

/// Its title is in a paragraph, as Markdown's escapes mean nothing inside a tag.
std::string block(const Listing& listing) {
  const auto lines = split(trim(listing.text, "\n"), '\n');
  const std::string body = fenced({lines.begin(), lines.end()}, "text");
  if (listing.open) return text(listing.title) + "\n\n" + body;
  return strf("<details><summary>\n\n{}\n\n</summary>\n\n{}\n</details>\n", text(listing.title),
              body);
}

std::string block(const Charts& /*section*/) { return {}; }

std::string block(const Notice& notice) {
  const Finding& finding = notice.finding;
  std::string out =
      strf("### {}{} `{}`: {}\n", finding.certainty == Certainty::candidate ? "possible " : "",
           to_string(finding.severity), to_string(finding.code), text(finding.message));
  if (!notice.where.empty()) out += "\nWhere: " + text(notice.where) + "\n";
  List facts;
  for (const Evidence& evidence : finding.evidence)
    facts.items.push_back(evidence.fact + (evidence.source.empty()
                                               ? ""
                                               : " (from " + to_string(evidence.source) + ")"));
  if (!facts.items.empty()) out += "\n" + block(facts);
  if (!finding.fix.text.empty()) out += "\n**Fix:** " + text(finding.fix.text) + "\n";
  if (!finding.fix.edits.empty()) out += "\n" + fenced(edit_lines(finding.fix), "diff");
  if (!finding.fix.commands.empty()) out += "\n" + fenced(finding.fix.commands, "sh");
  return out;
}

}  // namespace

std::string write_markdown(const Sheet& sheet) {
  std::string out = "# " + text(sheet.title) + "\n";
  if (!sheet.outcome.text.empty()) out += "\n**" + text(sheet.outcome.text) + "**\n";
  for (const Block& each : sheet.blocks)
    if (const std::string lines = std::visit([](const auto& part) { return block(part); }, each);
        !lines.empty())
      out += "\n" + lines;
  return out + "\n" + text(sheet.footer) + "\n";
}

}  // namespace gpuwhy::sheet
