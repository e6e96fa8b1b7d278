// Python's versions and their limits. See "Version specifiers" among the packaging standards.
#include <re2/re2.h>

#include "base/text.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

struct PythonVersion {
  uint64_t epoch = 0;
  std::vector<uint64_t> release;
  std::optional<std::pair<char, uint64_t>> pre;
  std::optional<uint64_t> post;
  std::optional<uint64_t> dev;
  Strings local;

  /// Orders versions, leaving out the local part.
  auto key() const {
    std::vector<uint64_t> numbers = release;
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    const char stage = dev && !post ? '0' : 'z';
    return std::tuple(epoch, numbers, pre.value_or(std::pair<char, uint64_t>(stage, 0)), post, !dev,
                      dev);
  }
  bool starts_as(const PythonVersion& other, size_t count) const {
    std::vector<uint64_t> padded = release;
    padded.resize(count);
    return epoch == other.epoch && std::equal(padded.begin(), padded.end(), other.release.begin());
  }
};

uint64_t number_in(std::string_view digits) {
  return digits.empty() ? 0 : parse_number(digits).value_or(UINT64_MAX);
}

std::optional<PythonVersion> parse_python_version(std::string_view text) {
  PythonVersion version;
  std::string epoch, release(trim(text)), pre, pre_number, post, dev, local;
  // Nearly all are plain, and compiling the pattern takes longer than a check's other work.
  const auto parts = split(release, '.');
  if (release.find_first_not_of("0123456789.") != std::string::npos || has(parts, "")) {
    static const RE2 form(
        R"(v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?(\d*))?)"
        R"((-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?)");
    if (!RE2::FullMatch(lower(trim(text)), form, &epoch, &release, &pre, &pre_number, &post, &dev,
                        &local))
      return std::nullopt;
  }
  version.epoch = number_in(epoch);
  for (const std::string_view part : split(release, '.'))
    version.release.push_back(number_in(part));
  if (!pre.empty()) version.pre = {pre[0] <= 'b' ? pre[0] : 'c', number_in(pre_number)};
  if (!post.empty()) version.post = number_in(trim(post, "-_.postrev"));
  if (!dev.empty()) version.dev = number_in(trim(dev, "-_.dev"));
  for (const std::string& part : words(local, "-_."))
    version.local.push_back(parse_number(part) ? std::to_string(number_in(part)) : part);
  return version;
}

bool is_below(const PythonVersion& have, PythonVersion bound) {
  if (!bound.pre && !bound.dev) bound.dev = 0;  // not its pre-releases
  return have.key() < bound.key();
}

bool is_above(PythonVersion have, const PythonVersion& bound) {
  if (!bound.post && !bound.dev && have.post) {  // not its post-releases
    have.post.reset();
    have.dev.reset();
  }
  return have.key() > bound.key();
}

Result<bool> meets(std::string_view written, const PythonVersion& have, std::string_view limit) {
  const std::string_view op = limit.substr(0, limit.find_first_not_of("<>=!~"));
  std::string_view want = trim(limit.substr(op.size()));
  if (op == "===") return lower(written) == lower(want);
  const bool is_prefix = want.ends_with(".*");
  want.remove_suffix(is_prefix ? 2 : 0);
  const auto bound = parse_python_version(want);
  const bool compares = op == "==" || op == "!=";
  if (!bound || (!compares && (is_prefix || !bound->local.empty())) ||
      (is_prefix && (bound->pre || bound->post || bound->dev || !bound->local.empty())) ||
      (op == "~=" && bound->release.size() < 2))
    return fail("'{}' is not a version limit such as ==2.10.0 or >=2.4", limit);
  if (compares)
    return (op == "==") == (is_prefix ? have.starts_as(*bound, bound->release.size())
                                      : have.key() == bound->key() &&
                                            (bound->local.empty() || bound->local == have.local));
  if (op == "~=")
    return have.key() >= bound->key() && have.starts_as(*bound, bound->release.size() - 1);
  if (op == ">=") return have.key() >= bound->key();
  if (op == "<=") return have.key() <= bound->key();
  if (op == ">") return is_above(have, *bound);
  if (op == "<") return is_below(have, *bound);
  return fail("'{}' needs one of ==, !=, ~=, >=, <=, > or < before the version", limit);
}

}  // namespace

Result<bool> satisfies(std::string_view version, std::string_view limits) {
  if (limits.empty()) return true;
  // A vendor's version, such as 6.2.41134-65d174c3e, counts by its leading numbers.
  auto have = parse_python_version(version);
  if (!have) have = parse_python_version(Version(version).head(Version(version).size()));
  bool all = true;
  for (const std::string& limit : words(limits, ",")) {
    if (trim(limit).empty()) continue;
    GPUWHY_TRY(met, meets(version, have.value_or(PythonVersion()), trim(limit)));
    all = all && met;
  }
  return all;
}

}  // namespace gpuwhy
