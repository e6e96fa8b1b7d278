// The layout is that of docs/gguf.md in ggml's repository.
#include "formats/gguf.h"

namespace gpuwhy {
namespace {

constexpr uint64_t kLargestGgufHeader = uint64_t{256} << 20;
constexpr uint64_t kMostGgufKeys = 1 << 14;
constexpr uint64_t kMostTensors = 1 << 16;
constexpr uint64_t kLongestGgufText = 256;
constexpr uint64_t kLongestGgufList = 4096;
constexpr uint32_t kGgufString = 8;
constexpr uint32_t kGgufArray = 9;

/// By the type of a value; 0 for a string and an array.
constexpr std::array<uint64_t, 13> kGgufWidths{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

struct TensorType {
  uint32_t id;
  uint64_t numbers;  // in a block
  uint64_t bytes;
};

constexpr TensorType kTensorTypes[] = {
    {0, 1, 4},      {1, 1, 2},     {2, 32, 18},    {3, 32, 20},    {6, 32, 22},    {7, 32, 24},
    {8, 32, 34},    {10, 256, 84}, {11, 256, 110}, {12, 256, 144}, {13, 256, 176}, {14, 256, 210},
    {15, 256, 292}, {16, 256, 66}, {17, 256, 74},  {18, 256, 98},  {19, 256, 50},  {20, 32, 18},
    {21, 256, 110}, {22, 256, 82}, {23, 256, 136}, {24, 1, 1},     {25, 1, 2},     {26, 1, 4},
    {27, 1, 8},     {28, 1, 8},    {29, 256, 56},  {30, 1, 2},     {34, 256, 54},  {35, 256, 66},
    {39, 32, 17},   {40, 64, 36},  {41, 128, 18}};

/// Reads forwards through a window, as a vocabulary is a long run of short strings.
class GgufCursor {
 public:
  explicit GgufCursor(const ByteSource& file) : file_(file) {}
  uint64_t at() const { return at_; }

  Result<void> skip(uint64_t count) {
    if (!fits(at_, count, file_.size()))
      return fail("it is cut short in its header, at byte {}", file_.size());
    at_ += count;
    if (at_ > kLargestGgufHeader)
      return fail("its header is larger than the limit of {}", byte_size(kLargestGgufHeader));
    return {};
  }

  Result<std::string_view> take(uint64_t count) {
    constexpr uint64_t kWindow = 256 << 10;
    const uint64_t start = at_;
    GPUWHY_CHECK(skip(count));
    if (at_ > window_at_ + window_.size()) {
      GPUWHY_TRY(window, file_.read(start, std::min(kWindow, file_.size() - start), "header"));
      window_ = std::move(window);
      window_at_ = start;
    }
    return std::string_view(window_).substr(start - window_at_, count);
  }

  Result<uint64_t> number(uint64_t width) {
    GPUWHY_TRY(bytes, take(width));
    uint64_t value = 0;
    for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
    return value;
  }

  /// Empty if it is too long to be of interest.
  Result<std::string> text() {
    GPUWHY_TRY(length, number(8));
    if (length > kLongestGgufText) return skip(length).map([] { return std::string(); });
    return take(length).map([](std::string_view bytes) { return std::string(bytes); });
  }

 private:
  const ByteSource& file_;
  uint64_t at_ = 0;
  std::string window_;
  uint64_t window_at_ = 0;
};

Result<void> read_gguf_value(GgufCursor& cursor, const std::string& key, Gguf& gguf) {
  GPUWHY_TRY(type, cursor.number(4));
  const bool is_list = type == kGgufArray;
  GPUWHY_TRY(item, is_list ? cursor.number(4) : Result<uint64_t>(type));
  GPUWHY_TRY(count, is_list ? cursor.number(8) : Result<uint64_t>(1));
  if (item >= kGgufWidths.size() || item == kGgufArray || count > kLargestGgufHeader)
    return malformed("value of " + key, cursor.at());
  for (uint64_t i = 0; item == kGgufString && is_list && i < count; ++i) {
    GPUWHY_TRY(length, cursor.number(8));
    GPUWHY_CHECK(cursor.skip(length));
  }
  if (item == kGgufString && is_list) return {};
  if (item == kGgufString)
    return cursor.text().map([&](std::string text) { gguf.texts[key] = std::move(text); });
  const bool is_real = item == 6 || item == 12;
  constexpr size_t kMostListsKept = 1024;
  if (is_real || count > kLongestGgufList || (is_list && gguf.numbers.size() > kMostListsKept))
    return cursor.skip(count * kGgufWidths.at(item));
  std::vector<uint64_t> values;
  for (uint64_t i = 0; i < count; ++i) {
    GPUWHY_TRY(value, cursor.number(kGgufWidths.at(item)));
    values.push_back(value);
  }
  gguf.numbers[key] = std::move(values);
  return {};
}

struct PlacedTensor {
  GgufTensor tensor;  // with no bytes yet if its type is a later one
  uint64_t offset = 0;
};

Result<PlacedTensor> read_gguf_tensor(GgufCursor& cursor) {
  constexpr uint64_t kMostNumbers = uint64_t{1} << 48;
  GPUWHY_TRY(name, cursor.text());
  GPUWHY_TRY(dimensions, cursor.number(4));
  if (dimensions > 4) return malformed("shape of " + name, cursor.at());
  PlacedTensor placed{{name}};
  uint64_t numbers = 1;
  for (uint64_t i = 0; i < dimensions; ++i) {
    GPUWHY_TRY(length, cursor.number(8));
    if (length > kMostNumbers / std::max<uint64_t>(numbers, 1))
      return malformed("shape of " + name, cursor.at());
    numbers *= length;
    if (i == 1) placed.tensor.rows = length;
  }
  GPUWHY_TRY(type, cursor.number(4));
  GPUWHY_TRY(offset, cursor.number(8));
  placed.offset = offset;
  if (const auto* known = std::ranges::find(kTensorTypes, type, &TensorType::id);
      known != std::end(kTensorTypes))
    placed.tensor.bytes = numbers / known->numbers * known->bytes;
  return placed;
}

/// Tensors lie one after another, so the next one's place gives the size of one of a later type.
Result<void> size_tensors(std::vector<PlacedTensor> placed, uint64_t data_bytes, Gguf& gguf) {
  std::ranges::stable_sort(placed, {}, &PlacedTensor::offset);
  for (size_t i = 0; i < placed.size(); ++i) {
    auto& [tensor, offset] = placed[i];
    const bool is_last = i + 1 == placed.size();
    if (!fits(offset, tensor.bytes, data_bytes))
      return fail("it is cut short: {} lies beyond its end. Download it again", tensor.name);
    const uint64_t room = (is_last ? data_bytes : placed[i + 1].offset) - offset;
    if (tensor.bytes == 0 || tensor.bytes > room)
      tensor.bytes = std::min(room, data_bytes - offset);
    gguf.tensors.push_back(std::move(tensor));
  }
  return {};
}

}  // namespace

bool is_gguf(const ByteSource& file) { return file.read(0, 4, "magic number") == "GGUF"; }

Result<Gguf> read_gguf(const ByteSource& file) {
  if (!is_gguf(file)) return fail("it is not a GGUF file");
  GgufCursor cursor(file);
  GPUWHY_CHECK(cursor.skip(4));
  GPUWHY_TRY(version, cursor.number(4));
  if (version != 2 && version != 3)
    return fail("it is GGUF of version {}, and gpuwhy reads the little-endian versions 2 and 3",
                version);
  GPUWHY_TRY(tensor_count, cursor.number(8));
  GPUWHY_TRY(key_count, cursor.number(8));
  if (tensor_count > kMostTensors || key_count > kMostGgufKeys)
    return fail("it has more than the limit of {} tensors or {} keys", kMostTensors, kMostGgufKeys);
  Gguf gguf;
  for (uint64_t i = 0; i < key_count; ++i) {
    GPUWHY_TRY(key, cursor.text());
    GPUWHY_CHECK(read_gguf_value(cursor, key, gguf));
  }
  std::vector<PlacedTensor> placed;
  for (uint64_t i = 0; i < tensor_count; ++i) {
    GPUWHY_TRY(tensor, read_gguf_tensor(cursor));
    placed.push_back(std::move(tensor));
  }
  const std::vector<uint64_t>& stated = gguf.numbers["general.alignment"];
  const uint64_t alignment = stated.empty() ? 32 : stated[0];
  if (alignment == 0 || alignment > kLargestGgufHeader)
    return fail("its alignment is {}", alignment);
  const uint64_t data = (cursor.at() + alignment - 1) / alignment * alignment;
  GPUWHY_CHECK(size_tensors(std::move(placed), file.size() - std::min(data, file.size()), gguf));
  return gguf;
}

}  // namespace gpuwhy
