#include "model/json_codec.h"

namespace gpuwhy {
namespace codec {
namespace {

/// Makes each object once all its members are known. The library's own way adds them one by one,
/// and copies all that an ordered object holds each time that it grows.
class DocumentBuilder {
 public:
  Json take() { return std::move(values_.at(0)); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_array(size_t /*size*/) { return open(); }
  bool start_object(size_t /*size*/) { return open(); }

  bool key(const std::string& name) {
    keys_.push_back(name);
    return true;
  }

  bool end_array() {
    const auto first = values_.end() - held();
    return close(
        Json::array_t(std::make_move_iterator(first), std::make_move_iterator(values_.end())));
  }

  bool end_object() {
    Json::object_t members;
    members.reserve(static_cast<size_t>(held()));
    for (auto left = held(); left > 0; --left)
      members[*(keys_.end() - left)] = std::move(*(values_.end() - left));
    keys_.erase(keys_.end() - held(), keys_.end());
    return close(std::move(members));
  }

  template <class Fault>
  static bool parse_error(size_t /*at*/, const std::string& /*token*/, const Fault& fault) {
    throw Fault(fault);
  }

 private:
  std::ptrdiff_t held() const { return std::ssize(values_) - starts_.back(); }

  void limit_depth() const {
    constexpr size_t kDeepest = 64;
    if (starts_.size() > kDeepest) throw WrongShape(": nested too deeply");
  }

  bool add(Json value) {
    limit_depth();
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    limit_depth();
    starts_.push_back(std::ssize(values_));
    return true;
  }

  bool close(Json whole) {
    values_.erase(values_.end() - held(), values_.end());
    starts_.pop_back();
    return add(std::move(whole));
  }

  std::vector<Json> values_;
  Strings keys_;
  std::vector<std::ptrdiff_t> starts_;  // in `values_`, of each list or object that is open
};

}  // namespace

Writer start_document(const char* kind, const Stamp& stamp) {
  Writer writer;
  writer("schema", kSchemaVersion);
  writer("kind", std::string(kind));
  writer("tool_version", stamp.tool_version);
  writer("catalog_date", stamp.catalog_date);
  return writer;
}

std::string dump(const Json& json, Layout layout) {
  // ASCII only, so that no control character of an input reaches a terminal.
  return json.dump(layout == Layout::indented ? 2 : -1, ' ', true, Json::error_handler_t::replace) +
         "\n";
}

Result<void> read_document(std::string_view text, std::string_view kind,
                           const std::function<void(Reader&)>& read) {
  try {
    DocumentBuilder builder;
    Json::sax_parse(text, &builder);
    const Json json = builder.take();
    Reader reader(json);
    int schema = 0;
    std::string found_kind;
    reader("schema", schema);
    reader("kind", found_kind);
    if (schema < 1 || found_kind.empty()) return fail("JSON, but not written by gpuwhy");
    if (schema > kSchemaVersion)
      return fail(
          "written with schema {}, and this gpuwhy reads up to schema {}; use a newer gpuwhy",
          schema, kSchemaVersion);
    if (found_kind != kind)
      return fail("the output of 'gpuwhy {}', where that of 'gpuwhy {} --json' is needed",
                  found_kind, kind);
    read(reader);
    return {};
  } catch (const Json::parse_error& error) {
    return fail("not valid JSON at byte {}{}", error.byte,
                error.byte > text.size() ? ": it ends early" : "");
  } catch (const Json::exception& error) {
    return fail("not valid JSON: {}", after(error.what(), "] "));
  } catch (const WrongShape& error) {
    return fail("wrong content at ${}", error.what());
  }
}

}  // namespace codec

}  // namespace gpuwhy
