// Tab-separated text with a header line and # comments.
#pragma once

#include <functional>

#include "base/result.h"
#include "base/text.h"
#include "model/arch.h"

namespace gpuwhy {

/// One line's cells, by column name. A bad cell is remembered, and reported by read_table.
class Row {
 public:
  Row(const std::vector<std::string_view>& columns, std::string_view line)
      : columns_(columns), cells_(split(line, '\t')) {}

  std::string text(std::string_view column);
  /// For a column that an earlier release's table lacks.
  std::string optional(std::string_view column) {
    return has(columns_, column) ? text(column) : "";
  }
  std::string required(std::string_view column);
  Strings list(std::string_view column) { return words(text(column)); }
  int number(std::string_view column);
  std::vector<Arch> archs(std::string_view column);
  std::optional<Arch> arch(std::string_view column);
  void complain(std::string problem);
  const std::string& problem() const { return problem_; }

 private:
  const std::vector<std::string_view>& columns_;
  std::vector<std::string_view> cells_;
  std::string problem_;
};

Result<void> read_table(std::string_view name, std::string_view text,
                        const std::function<void(Row&)>& read);

}  // namespace gpuwhy
