// Two visitors, one that writes JSON and one that reads it. A type lists its keys once, in a
// `fields` function, so the two directions cannot drift apart. Private to the *_json.cpp files.
#pragma once

#include <nlohmann/json.hpp>

#include "base/result.h"
#include "model/arch.h"
#include "model/documents.h"
#include "model/fact.h"

namespace gpuwhy::codec {

using Json = nlohmann::ordered_json;

template <class T, class Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

template <class T>
concept Plain = std::is_arithmetic_v<T> || Is<T, std::string> || Is<T, StringMap>;

/// Thrown while reading, and caught by read_document.
struct WrongShape : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Writer {
 public:
  Json object = Json::object();

  template <class T>
  void operator()(const char* key, const T& value) {
    object[key] = encode(value);
  }

  /// The value is plain or null; its state and source go in the "facts" map beside it.
  template <class T>
  void operator()(const char* key, const Fact<T>& fact) {
    object[key] = fact.known() ? encode(fact.value) : Json();
    if (fact.unknown() && fact.source.empty()) return;
    facts_[key] = {{"state", to_string(fact.state)}, {"source", to_string(fact.source)}};
  }

  /// A string that is null when empty.
  void nullable(const char* key, const std::string& text) {
    object[key] = text.empty() ? Json() : Json(text);
  }

  /// Several members under one key.
  template <class Members>
  void group(const char* key, const Members& members) {
    Writer inner;
    members(inner);
    object[key] = inner.finish();
  }

  Json finish() {
    if (!facts_.empty()) object["facts"] = std::move(facts_);
    return std::move(object);
  }

  template <class T>
  static Json encode(const T& value) {
    if constexpr (Plain<T>) {
      return value;
    } else if constexpr (NamedEnum<T> || Is<T, Arch> || Is<T, Code> || Is<T, Source>) {
      return to_string(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? encode(*value) : Json();
    } else if constexpr (requires { value.begin(); }) {
      Json list = Json::array();
      for (const auto& item : value) list.push_back(encode(item));
      return list;
    } else {
      Writer inner;
      fields(inner, value);
      return inner.finish();
    }
  }

 private:
  Json facts_ = Json::object();
};

/// Missing keys keep their defaults; unknown keys and enumeration values are passed over.
class Reader {
 public:
  explicit Reader(const Json& object) : object_(object) {
    if (!object.is_object()) throw WrongShape(": expected an object");
  }

  template <class T>
  void operator()(const char* key, T& value) const {
    within(key, [&](const Json& json) { decode(json, value); });
  }

  template <class T>
  void operator()(const char* key, Fact<T>& fact) const {
    FactState state = FactState::unknown;
    within("facts", [&](const Json& facts) {
      Reader(facts).group(key, [&](const Reader& entry) {
        entry("state", state);
        std::string source;
        entry("source", source);
        fact.source = parse_source(std::move(source));
      });
    });
    if (state == FactState::absent) fact.state = state;
    within(key, [&](const Json& json) {
      if (decode(json, fact.value)) fact.state = std::max(state, FactState::known);
    });
  }

  void nullable(const char* key, std::string& text) const { (*this)(key, text); }

  /// False for a key that the writer did not know, and true for one that it gave as null.
  bool has_key(const char* key) const { return object_.contains(key); }

  /// For an enumeration whose default would be a wrong guess at a value from a later version.
  template <class T>
  bool is_new(const char* key) const {
    bool known = true;
    within(key, [&](const Json& json) {
      T value{};
      known = decode(json, value);
    });
    return !known;
  }

  template <class Members>
  void group(const char* key, const Members& members) const {
    within(key, [&](const Json& json) {
      Reader inner(json);
      members(inner);
    });
  }

  /// False if the value is one that this version does not know.
  template <class T>
  static bool decode(const Json& json, T& value) {
    if constexpr (Plain<T>) {
      try {
        json.get_to(value);
      } catch (const Json::exception&) {
        throw WrongShape(strf(": unexpected {}", json.type_name()));
      }
    } else if constexpr (NamedEnum<T> || Is<T, Arch>) {
      std::string name;
      decode(json, name);
      std::optional<T> parsed;
      if constexpr (NamedEnum<T>)
        parsed = parse_enum<T>(name);
      else
        parsed = parse_arch(name);
      if (parsed) value = *parsed;
      return parsed.has_value();
    } else if constexpr (requires { value.has_value(); }) {
      return decode(json, value.emplace());
    } else if constexpr (requires { value.begin(); }) {
      if (!json.is_array()) throw WrongShape(": expected a list");
      for (const Json& item : json)
        if (!decode(item, value.emplace_back())) value.pop_back();
    } else {
      Reader inner(json);
      fields(inner, value);
    }
    return true;
  }

 private:
  template <class Action>
  void within(const char* key, const Action& action) const {
    const auto& members = object_.get_ref<const Json::object_t&>();
    const auto found =
        std::ranges::find(members, std::string_view(key), &Json::object_t::value_type::first);
    if (found == members.end() || found->second.is_null()) return;
    try {
      action(found->second);
    } catch (const WrongShape& inner) {
      throw WrongShape(strf(".{}{}", key, inner.what()));
    }
  }

  const Json& object_;
};

template <class V>
inline constexpr bool kWriting = std::same_as<V, Writer>;

/// A key that is written only where it has a value.
template <class V>
void rare(V& v, const char* key, auto& value) {
  if (!kWriting<V> || !value.empty()) v(key, value);
}

template <class V>
void fields(V& v, Is<VulkanDriver> auto& x) {
  v("manifest", x.manifest);
  v("library", x.library);
  v.nullable("api_version", x.api_version);
  v.nullable("problem", x.problem);
  rare(v, "processors", x.processors);
}

template <class V>
void fields(V& v, Is<ComputeDriver> auto& x) {
  v("library", x.library);
  v.nullable("named_by", x.named_by);
  v.nullable("version", x.version);
  v.nullable("problem", x.problem);
  v.nullable("devices", x.devices);
}

template <class V>
void fields(V& v, Is<ComputeRuntime> auto& x) {
  v.nullable("loader", x.loader);
  v.nullable("narrowed_by", x.narrowed_by);
  v("drivers", x.drivers);
}

template <class V>
void fields(V& v, Is<IntelRuntimes> auto& x) {
  v("level_zero", x.level_zero);
  v("opencl", x.opencl);
}

template <class V>
void fields(V& v, Is<DriverLibrary> auto& x) {
  v("path", x.path);
  v.nullable("version", x.version);
  v("kind", x.kind);
}

void fields(Writer& v, const Finding& x);

/// A Writer that holds the keys with which every document starts.
Writer start_document(const char* kind, const Stamp& stamp);
std::string dump(const Json& json, Layout layout);

/// Parses a document, checks its kind and schema, and hands it to `read`.
Result<void> read_document(std::string_view text, std::string_view kind,
                           const std::function<void(Reader&)>& read);

}  // namespace gpuwhy::codec
