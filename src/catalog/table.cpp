#include "catalog/table.h"

namespace gpuwhy {

void Row::complain(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

std::string Row::text(std::string_view column) {
  const std::vector<std::string_view>& columns = table_.columns;
  const auto index = static_cast<size_t>(std::ranges::find(columns, column) - columns.begin());
  if (index == columns.size()) complain(strf("the header has no column '{}'", column));
  return index < cells_.size() ? std::string(trim(cells_[index])) : "";
}

std::string Row::required(std::string_view column) {
  std::string cell = text(column);
  if (cell.empty()) complain(strf("column '{}' is empty", column));
  return cell;
}

int Row::number(std::string_view column) {
  const std::string cell = text(column);
  const auto value = parse_int(cell);
  if (!value && !cell.empty()) complain(strf("'{}' in column '{}' is not a number", cell, column));
  return value.value_or(0);
}

std::vector<Arch> Row::archs(std::string_view column) {
  const auto [slot, added] = table_.arch_lists.try_emplace(text(column));
  std::vector<Arch>& found = slot->second;
  for (const std::string& word : added ? words(slot->first) : Strings()) {
    if (const auto parsed = parse_arch(word))
      found.push_back(*parsed);
    else
      complain(strf("'{}' in column '{}' is not a GPU architecture", word, column));
  }
  return found;
}

std::optional<Arch> Row::arch(std::string_view column) {
  const std::vector<Arch> found = archs(column);
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

Result<void> read_table(std::string_view name, std::string_view text,
                        const std::function<void(Row&)>& read) {
  TableContext table;
  std::vector<std::string_view>& columns = table.columns;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty() || line.starts_with('#')) continue;
    if (columns.empty()) {
      columns = split(trim(line), '\t');
      continue;
    }
    Row row(table, line);
    read(row);
    if (!row.problem().empty()) return fail("{}, line {}: {}", name, number, row.problem());
  }
  if (columns.empty()) return fail("{} has no header line", name);
  return {};
}

}  // namespace gpuwhy
