#include "formats/tar.h"

#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr size_t kTarBlock = 512;
constexpr uint64_t kLargestExtension = 1 << 20;
constexpr uint64_t kLargestSize = uint64_t{1} << 60;

std::string_view text_field(std::string_view block, size_t at, size_t size) {
  const std::string_view field = block.substr(at, size);
  return field.substr(0, field.find('\0'));
}

/// Octal, or big-endian binary if the first bit is set.
std::optional<uint64_t> number_field(std::string_view block, size_t at, size_t size) {
  if ((block[at] & 0x80) == 0) {
    const std::string_view digits = trim(text_field(block, at, size));
    return digits.empty() ? 0 : parse_number(digits, 8);
  }
  uint64_t value = 0;
  for (const char byte : block.substr(at + 1, size - 1)) {
    if (value > kLargestSize >> 8) return std::nullopt;
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

/// Records of the form "LENGTH KEY=VALUE\n". False if they are corrupt.
bool read_pax(std::string_view text, StringMap& extension) {
  while (!text.empty() && text[0] != '\0') {
    const size_t digits = before(text, " ").size();
    const auto length = parse_number(text.substr(0, digits));
    if (!length || *length > text.size() || *length < digits + 2) return false;
    const std::string_view record = text.substr(digits + 1, *length - digits - 2);
    const std::string_view key = before(record, "=");
    if (one_of(key, {"path", "linkpath", "size"})) extension[std::string(key)] = after(record, "=");
    if (key.starts_with("GNU.sparse")) extension["sparse"] = "1";
    text.remove_prefix(*length);
  }
  return true;
}

Result<TarEntry> entry_of(std::string_view block, uint64_t at, const StringMap& extension) {
  TarEntry entry{.path = lookup(extension, "path"),
                 .link = lookup(extension, "linkpath"),
                 .at = at + kTarBlock};
  if (entry.path.empty()) {
    // GNU's own format keeps other things where ustar has the prefix.
    const bool ustar = text_field(block, 257, 6) == "ustar";
    const std::string_view prefix = ustar ? text_field(block, 345, 155) : "";
    entry.path = strf("{}{}{}", prefix, prefix.empty() ? "" : "/", text_field(block, 0, 100));
  }
  if (entry.link.empty()) entry.link = text_field(block, 157, 100);
  entry.mode = static_cast<uint32_t>(number_field(block, 100, 8).value_or(0) & 07777);
  const auto size = extension.contains("size") ? parse_number(lookup(extension, "size"))
                                               : number_field(block, 124, 12);
  if (!size || *size > kLargestSize)
    return fail("the size of {} at byte {} is corrupt", entry.path, at);

  const char type = block[156];
  if (type == 'S' || extension.contains("sparse"))
    return fail("{} is a sparse member; make the archive without --sparse", entry.path);
  using enum TarEntry::Kind;
  const bool has_data = type < '1' || type > '6';
  entry.size = has_data ? *size : 0;
  entry.kind = type == '1'                                              ? hard_link
               : type == '2'                                            ? symlink
               : type == '5' || (has_data && entry.path.ends_with('/')) ? folder
               : has_data                                               ? file
                                                                        : other;
  return entry;
}

/// Long names and pax records come as members of their own, before the one that they describe.
Result<void> read_extension(Unpacker& data, char type, const TarEntry& entry,
                            StringMap& extension) {
  if (entry.size > kLargestExtension)
    return fail("the header at byte {} is too large", entry.at - kTarBlock);
  std::string text(entry.size, '\0');
  GPUWHY_TRY(got, data.read(entry.at, text));
  if (got < text.size()) return fail("truncated: it stops at byte {}, in a header", entry.at + got);
  if (type == 'L' || type == 'K')
    extension[type == 'L' ? "path" : "linkpath"] = text_field(text, 0, text.size());
  if (type == 'x' && !read_pax(text, extension))
    return fail("the header at byte {} is corrupt", entry.at - kTarBlock);
  return {};
}

Result<void> visit_whole(Unpacker& data, const TarEntry& entry,
                         const std::function<Result<void>(const TarEntry&)>& visit) {
  GPUWHY_CHECK(data.check_limit(entry.at + entry.size));
  Result<void> visited = visit(entry);
  char last = 0;
  GPUWHY_TRY(got, data.read(entry.at + entry.size - 1, {&last, 1}));
  if (got == 1) return visited;
  GPUWHY_TRY(end, data.finish());
  return fail("truncated: it stops at byte {}", end);
}

/// Only padding follows the end. More than that shows that a header was overwritten with zeros.
Result<void> check_padding(Unpacker& data, uint64_t at) {
  constexpr uint64_t kLargestPadding = 8 << 20;
  constexpr uint64_t kPaddingOfNothing = 20 * kTarBlock;
  std::string rest(kPaddingOfNothing + 1, '\0');
  for (uint64_t done = 0; done < (at == 0 ? kPaddingOfNothing : kLargestPadding);
       done += rest.size()) {
    GPUWHY_TRY(got, data.read(at + done, rest));
    if (rest.find_first_not_of('\0') != std::string::npos) break;
    if (got < rest.size()) return data.finish().map([](uint64_t) {});
  }
  return fail("it is zeroed from byte {}, and does not end there", at);
}

}  // namespace

bool is_tar_header(std::string_view block) {
  if (block.size() < kTarBlock) return false;
  uint64_t sum = 0;
  for (size_t i = 0; i < kTarBlock; ++i)
    sum += i >= 148 && i < 156 ? ' ' : static_cast<unsigned char>(block[i]);
  return number_field(block, 148, 8) == sum;
}

Result<void> read_tar(Unpacker& data, bool needs_end_marker,
                      const std::function<Result<void>(const TarEntry&)>& visit) {
  StringMap extension;
  std::string block(kTarBlock, '\0');
  std::string previous = "the start";
  for (uint64_t at = 0;;) {
    const auto got = data.read(at, block);
    if (!got) return fail("{}, after {}", got.error().message, previous);
    const bool blank = block.find_first_not_of('\0') >= *got;
    if (blank && extension.empty() && (*got == kTarBlock || !needs_end_marker))
      return check_padding(data, at);
    if (at == 0 && !is_tar_header(block)) return fail("it holds no tar archive");
    if (*got < kTarBlock)
      return fail("truncated: it stops at byte {}, in the header after {}", at + *got, previous);
    if (!is_tar_header(block)) return fail("no tar header at byte {}, after {}", at, previous);

    const char type = block[156];
    const bool extends = type != '\0' && contains("xgLK", {&type, 1});
    GPUWHY_TRY(entry, entry_of(block, at, extends ? StringMap() : std::exchange(extension, {})));
    if (extends)
      GPUWHY_CHECK(read_extension(data, type, entry, extension));
    else if (const auto read = visit_whole(data, entry, visit); !read)
      return fail("{}, in {}", read.error().message, entry.path.substr(0, 200));
    at = entry.at + (entry.size + kTarBlock - 1) / kTarBlock * kTarBlock;
    if (!extends) previous = entry.path.substr(0, 200);
  }
}

}  // namespace gpuwhy
