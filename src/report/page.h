// Text for a terminal. Everything that is put on a page is escaped, so that no input can reach the
// terminal as a control code.
#pragma once

#include "base/text.h"

namespace gpuwhy {

enum class Tone { plain, good, bad, caution, strong, faint };

class Page {
 public:
  explicit Page(bool colour, bool verbose = false) : colour_(colour), verbose_(verbose) {}

  /// Whether the evidence, the sources and what does not count are wanted too.
  bool verbose() const { return verbose_; }

  /// Adds to the current line.
  Page& put(std::string_view text, Tone tone = Tone::plain);
  Page& line(std::string_view text = "", Tone tone = Tone::plain);
  /// An empty line, unless the page is empty or ends with one.
  Page& gap();
  /// "  label     text", with prose wrapped under itself.
  Page& field(std::string_view label, std::string_view prose);
  /// As field, never wrapped: for paths and commands.
  Page& verbatim(std::string_view label, std::string_view text, Tone tone = Tone::plain);
  /// Columns padded to their widest cell.
  Page& table(const std::vector<Strings>& rows, size_t indent);
  /// Prose after a label, wrapped with two spaces of indent.
  Page& paragraph(std::string_view label, std::string_view prose);

  std::string take() { return std::move(text_); }

 private:
  bool colour_;
  bool verbose_;
  std::string text_;
};

}  // namespace gpuwhy
