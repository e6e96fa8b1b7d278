// Variables in text, as Compose, a Dockerfile and pip fill them in.
#include "gather/project/readers.h"

namespace gpuwhy {
namespace {

class Expander {
 public:
  Expander(std::string_view text, const StringMap& variables, Strings& unset)
      : rest_(text), variables_(variables), unset_(unset) {}

  /// Within a default, it ends at the closing brace.
  std::string text(int depth) {
    constexpr int kDeepest = 16;
    const size_t longest = rest_.size() + 4096;
    std::string out;
    while (!rest_.empty() && out.size() < longest && (depth == 0 || !take("}"))) {
      if (take("$$")) {
        out += '$';
      } else if (depth < kDeepest && take("$")) {
        out += variable(depth);
      } else {
        out += rest_[0];
        rest_.remove_prefix(1);
      }
    }
    return out;
  }

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string variable(int depth) {
    const bool braced = take("{");
    const std::string name(rest_.begin(), std::ranges::find_if_not(rest_, [](char c) {
                             return is_letter(c) || is_digit(c) || c == '_';
                           }));
    rest_.remove_prefix(name.size());
    if (name.empty() && !braced) return "$";
    const std::string value = lookup(variables_, name);
    const bool is_set = braced && take(":") ? !value.empty() : variables_.contains(name);
    if (braced && take("-")) return is_set ? (text(depth + 1), value) : text(depth + 1);
    if (braced && take("+")) return is_set ? text(depth + 1) : (text(depth + 1), "");
    const bool is_plain = !braced || take("?") || rest_.starts_with('}');
    if (braced) text(depth + 1);
    constexpr size_t kMostNamed = 8;
    if ((!is_set || !is_plain) && unset_.size() < kMostNamed) add_once(unset_, name);
    return is_plain ? value : "";
  }

  std::string_view rest_;
  const StringMap& variables_;
  Strings& unset_;
};

}  // namespace

std::string expand_variables(std::string_view text, const StringMap& variables, Strings& unset) {
  return contains(text, "$") ? Expander(text, variables, unset).text(0) : std::string(text);
}

}  // namespace gpuwhy
