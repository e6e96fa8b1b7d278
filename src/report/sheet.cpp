#include "report/sheet.h"

namespace gpuwhy::sheet {
namespace {

struct TextVisitor {
  const Visit& visit;
  const Visit& visit_command;

  void operator()(Heading& heading) const { visit(heading.text); }
  void operator()(Paragraph& paragraph) const { visit(paragraph.text); }
  void operator()(Command& command) const { visit_command(command.line); }
  void operator()(List& list) const {
    for (std::string& item : list.items) visit(item);
  }
  void operator()(Table& table) const {
    for (Row& row : table.rows)
      for (Cell& cell : row) visit(cell.text);
  }
  void operator()(Listing& listing) const {
    visit(listing.title);
    visit(listing.text);
  }
  void operator()(Charts& section) const {
    for (Chart& chart : section.charts) visit(chart.title);
  }
  void operator()(Notice& notice) const {
    Finding& finding = notice.finding;
    for (std::string* text : {&notice.where, &finding.message, &finding.fix.text}) visit(*text);
    for (std::string& command : finding.fix.commands) visit_command(command);
    for (Edit& edit : finding.fix.edits) {
      visit(edit.file);
      for (Strings* lines : {&edit.remove, &edit.add}) std::ranges::for_each(*lines, visit);
    }
    for (Evidence& evidence : finding.evidence) {
      visit(evidence.fact);
      std::string source = to_string(evidence.source);
      visit(source);
      evidence.source = std::move(source);
    }
  }
};

}  // namespace

Mark mark_of(Verdict verdict) {
  constexpr std::array kMarks{Mark::bad, Mark::doubt, Mark::idle, Mark::good};
  return kMarks.at(static_cast<size_t>(verdict));
}

void Sheet::add_section(std::string heading, std::vector<Block> content) {
  std::erase_if(content, [](const Block& block) {
    const auto* list = std::get_if<List>(&block);
    const auto* table = std::get_if<Table>(&block);
    return (list && list->items.empty()) || (table && table->rows.size() < 2);
  });
  if (content.empty()) return;
  add(Heading{std::move(heading)});
  append(blocks, content);
}

void for_each_text(Sheet& sheet, const Visit& visit, const Visit& visit_command) {
  visit(sheet.title);
  visit(sheet.outcome.text);
  for (Block& block : sheet.blocks)
    std::visit(TextVisitor{visit, visit_command ? visit_command : visit}, block);
}

}  // namespace gpuwhy::sheet
