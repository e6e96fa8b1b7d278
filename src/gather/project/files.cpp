#include "base/encoding.h"
#include "base/path.h"
#include "gather/project/readers.h"

namespace gpuwhy {

TextFile::TextFile(std::string path, std::string text)
    : path_(std::move(path)), text_(replace_all(to_utf8(std::move(text)), "\r\n", "\n")) {
  std::ranges::replace(text_, '\r', '\n');
  for (size_t at = 0; at < text_.size(); at = std::min(text_.find('\n', at), text_.size()) + 1)
    starts_.push_back(at);
}

std::string_view TextFile::text_of(int number) const {
  if (number < 1 || number > line_count()) return {};
  return before(std::string_view(text_).substr(starts_[static_cast<size_t>(number) - 1]), "\n");
}

FileLine TextFile::line(int number) const {
  constexpr size_t kLongestEdited = 1000;
  const auto next = static_cast<size_t>(number);
  const bool is_short =
      number >= 1 && number <= line_count() &&
      (next < starts_.size() ? starts_[next] : text_.size()) - starts_[next - 1] <= kLongestEdited;
  return {path_, number, std::string(is_short ? text_of(number) : "")};
}

std::string TextFile::beside(std::string_view name) const {
  while (name.starts_with("./")) name.remove_prefix(2);
  return contains(path_, "/") ? path_join(parent_of(path_), name) : std::string(name);
}

Result<TextFile> ProjectFiles::open(const std::string& path) {
  constexpr int kMostFiles = 200;
  if (opened_ >= kMostFiles || bytes_ > 4 * kLargestProjectFile)
    return fail(
        "its files include each other in a loop, or are beyond the limit of {} files and 64 MiB",
        kMostFiles);
  auto text = read_(path);
  if (!text) return Failure(Error{strf("{}: {}", path, text.error().message), text.error().number});
  ++opened_;
  bytes_ += text->size();
  TextFile file(path, std::move(*text));
  if (contains(file.text(), std::string_view("\0", 1))) return fail("{}: not a text file", path);
  return file;
}

}  // namespace gpuwhy
