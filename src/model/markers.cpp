// Environment markers, evaluated as Python's `packaging` does.
#include "base/version.h"
#include "model/requirement.h"

namespace gpuwhy {
namespace {

StringMap marker_variables(const Platform& platform) {
  const bool windows = platform.os == Os::windows;
  const Version python(platform.python);
  const std::string full = python.size() == 2 ? python.head(2) + ".99" : platform.python;
  return {{"sys_platform", windows ? "win32" : "linux"},
          {"platform_system", windows ? "Windows" : "Linux"},
          {"os_name", windows ? "nt" : "posix"},
          {"platform_machine", windows && platform.cpu == "x86_64" ? "AMD64" : platform.cpu},
          {"python_version", python.empty() ? "" : python.head(2)},
          {"python_full_version", full},
          {"implementation_version", full},
          {"implementation_name", "cpython"},
          {"platform_python_implementation", "CPython"},
          {"python_implementation", "CPython"},
          {"platform_release", ""},
          {"platform_version", ""}};
}

class MarkerReader {
 public:
  MarkerReader(std::string_view text, const Platform& platform)
      : rest_(text), platform_(platform), variables_(marker_variables(platform)) {}

  std::optional<bool> whole() {
    const bool value = any(0);
    return is_bad_ || !trim(rest_).empty() ? std::nullopt : std::optional(value);
  }

 private:
  struct Operand {
    std::string text;
    bool is_variable = false;
  };

  static bool is_in_name(char c) { return is_letter(c) || c == '_' || c == '.'; }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token) ||
        (is_letter(token[0]) && rest_.size() > token.size() && is_in_name(rest_[token.size()])))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool refuse() {
    is_bad_ = true;
    rest_ = {};
    return false;
  }

  bool any(int depth) {
    bool found = false;
    do {
      bool all = true;
      do all = term(depth) && all;
      while (take("and"));
      found = found || all;
    } while (take("or"));
    return found;
  }

  bool term(int depth) {
    constexpr int kDeepest = 100;
    if (take("(")) {
      const bool value = depth < kDeepest ? any(depth + 1) : refuse();
      return take(")") ? value : refuse();
    }
    const Operand left = operand();
    for (const std::string_view op : {"===", "==", "!=", "~=", "<=", ">=", "<", ">", "in", "not"})
      if (take(op)) return op != "not" || take("in") ? compare(left, op, operand()) : refuse();
    return refuse();
  }

  Operand operand() {
    for (const std::string_view quote : {"'", "\""})
      if (take(quote)) {
        if (!contains(rest_, quote)) refuse();
        return {std::string(before(std::exchange(rest_, after(rest_, quote)), quote))};
      }
    const std::string name(rest_.begin(), std::ranges::find_if_not(rest_, is_in_name));
    rest_.remove_prefix(name.size());
    return {replace_all(name, ".", "_"), true};
  }

  bool compare(const Operand& left, std::string_view op, const Operand& right) {
    const std::string& name = left.is_variable ? left.text : right.text;
    const std::string& literal = left.is_variable ? right.text : left.text;
    if (left.is_variable == right.is_variable) return refuse();
    if (one_of(name, {"extra", "extras", "dependency_groups"}))
      return has(name == "dependency_groups" ? platform_.groups : platform_.extras,
                 normalize_name(literal)) != one_of(op, {"!=", "not"});
    if (!variables_.contains(name)) return refuse();
    const std::string& fact = variables_[name];
    if (fact.empty()) return true;
    const std::string& first = left.is_variable ? fact : literal;
    const std::string& second = left.is_variable ? literal : fact;
    if (one_of(op, {"in", "not"})) return contains(second, first) == (op == "in");
    if (name.ends_with("_version") && !contains(second, ","))
      if (const auto met = satisfies(first, strf("{}{}", op, second))) return *met;
    if (one_of(op, {"~=", "==="})) return refuse();
    return op.size() == 2 && (first == second) == (op != "!=");
  }

  std::string_view rest_;
  const Platform& platform_;
  StringMap variables_;
  bool is_bad_ = false;
};

}  // namespace

Result<bool> evaluate_marker(std::string_view marker, const Platform& platform) {
  if (trim(marker).empty()) return true;
  if (const auto value = MarkerReader(marker, platform).whole()) return *value;
  return fail("'{}' is not a marker such as sys_platform == 'linux'", marker);
}

std::string both_markers(const std::string& one, const std::string& other) {
  return one.empty() || other.empty() ? one + other : strf("({}) and ({})", one, other);
}

}  // namespace gpuwhy
