// Tab-separated text with a header line and # comments.
#pragma once

#include <functional>

#include "base/result.h"
#include "base/text.h"
#include "model/arch.h"

namespace gpuwhy {

/// What the lines of one table share.
struct TableContext {
  std::vector<std::string_view> columns;
  /// Hundreds of releases have a few dozen lists among them.
  std::map<std::string, std::vector<Arch>> arch_lists;
};

/// One line's cells, by column name. A bad cell is remembered, and reported by read_table.
class Row {
 public:
  Row(TableContext& table, std::string_view line) : table_(table), cells_(split(line, '\t')) {}

  std::string text(std::string_view column);
  /// For a column that an earlier release's table lacks.
  std::string optional(std::string_view column) {
    return has(table_.columns, column) ? text(column) : "";
  }
  std::string required(std::string_view column);
  Strings list(std::string_view column) { return words(text(column)); }
  int number(std::string_view column);
  std::vector<Arch> archs(std::string_view column);
  std::optional<Arch> arch(std::string_view column);
  void complain(std::string problem);
  const std::string& problem() const { return problem_; }

 private:
  TableContext& table_;
  std::vector<std::string_view> cells_;
  std::string problem_;
};

Result<void> read_table(std::string_view name, std::string_view text,
                        const std::function<void(Row&)>& read);

}  // namespace gpuwhy
