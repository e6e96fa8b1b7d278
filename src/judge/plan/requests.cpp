#include "judge/plan/requests.h"

#include "base/version.h"
#include "catalog/releases.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

std::string name_in(const std::string& requirement) {
  return parse_requirement(requirement).value_or(Requirement()).name;
}

/// The package of the catalog that a name asks for; empty if there is none.
std::string package_for(const Catalog& catalog, const std::string& name) {
  for (const Profile& profile : all_profiles())
    if (has(profile.publishing.companions, name) || profile.publishing.alias == name)
      return to_string(profile.framework);
  return package_of(catalog, name);
}

Request& request_for(Wishes& wishes, const std::string& package) {
  const auto found = std::ranges::find(wishes.requests, package, &Request::package);
  return found != wishes.requests.end() ? *found : wishes.requests.emplace_back(Request{package});
}

void add_limits(std::string& limits, std::string_view more) {
  if (!more.empty()) limits += strf("{}{}", limits.empty() ? "" : ",", more);
}

/// Moves a +local version out of the limits.
std::string take_variant(std::string& limits) {
  const std::string variant(before(after(limits, "+"), ","));
  if (!variant.empty()) limits = replace_all(limits, "+" + variant, "");
  return variant;
}

void read_backend(const Requirement& requirement, Request& request) {
  const std::string spelt =
      requirement.name + " " + join(requirement.extras, " ") + " " + request.variant;
  if (const auto named = backend_in_name(spelt))
    request.backend = named;
  else if (request.variant.starts_with("cu"))
    request.backend = Backend::cuda;
  else if (contains(spelt, "cpu"))
    request.backend = Backend::cpu;
  // cupy-cuda12x and jax[cuda12] name a major version too.
  if (const std::string major(after(spelt, "cuda").substr(0, 2));
      request.variant.empty() && parse_int(major))
    request.variant = "cu" + major + "*";
}

Result<void> add_requirement(const Catalog& catalog, const std::string& text,
                             const Platform& platform, Wishes& wishes) {
  auto requirement = parse_requirement(text);
  const bool by_url =
      contains(text, "://") || starts_with_any(text, {".", "/"}) || text.ends_with(".whl");
  if (!requirement && !by_url)
    return fail("'{}' is not a requirement such as torch or torch>=2.4", text);
  if (by_url) {
    add_once(wishes.others, text);
    return {};
  }
  if (const auto valid = satisfies("0", requirement->limits); !valid)
    return fail("{}: {}", text, valid.error().message);
  const std::string package = package_for(catalog, requirement->name);
  const bool companion = has(profile_named(package).publishing.companions, requirement->name);
  if (package.empty()) {
    if (const std::string& needed = profile_named(requirement->name).publishing.brings;
        !needed.empty())
      request_for(wishes, needed);
    add_once(wishes.others, text);
    return {};
  }
  if (!marker_holds(requirement->marker, platform)) return {};
  Request& request = request_for(wishes, package);
  if (const std::string variant = take_variant(requirement->limits); !variant.empty())
    request.variant = variant;
  add_limits(companion ? request.companions[requirement->name] : request.limits,
             requirement->limits);
  read_backend(*requirement, request);
  for (const std::string& extra : requirement->extras)
    if (!contains(extra, "cu") && !contains(extra, "rocm") && !one_of(extra, {"cpu", "ctk"}) &&
        !extra.starts_with("device-"))
      add_once(request.extras, extra);
  return {};
}

/// The packages that have to be chosen although nobody named them.
void add_implied(const Profile& profile, const Build* existing, Wishes& wishes) {
  const std::string name = to_string(profile.framework);
  // Left to the installer, these would bring PyPI's build, whatever the GPU.
  for (const std::string& text : wishes.others)
    if (has(profile.publishing.dependents, name_in(text)) && !(existing && existing->package(name)))
      request_for(wishes, name);
  if (!profile.publishing.brings.empty() &&
      std::ranges::find(wishes.requests, name, &Request::package) != wishes.requests.end())
    request_for(wishes, profile.publishing.brings);
}

/// One letter wrong, missing, added or swapped; two in a long name.
bool is_slip_for(const std::string& typed, const std::string& name) {
  if (typed.size() < 4) return std::ranges::is_permutation(typed, name);
  if (!has(nearest(typed, {name}), name) || typed.starts_with(name) || typed.ends_with(name))
    return false;
  if (name.size() >= 10)
    return std::ranges::is_permutation(typed.substr(0, 2), name.substr(0, 2)) &&
           typed.size() + 2 >= name.size() && typed.size() <= name.size() + 2 &&
           std::ranges::count_if(typed, [&](char c) { return !has(name, c); }) <= 1;
  const auto [a, b] = std::ranges::mismatch(typed, name);
  const std::string_view rest(a, typed.end());
  const std::string_view wanted(b, name.end());
  return std::ranges::is_permutation(typed, name) || rest == wanted.substr(1) ||
         (!rest.empty() && (rest.substr(1) == wanted || rest.substr(1) == wanted.substr(1)));
}

}  // namespace

bool Request::allows(const Release& release) const {
  if (release.package != package || !satisfies(release.version, limits).value_or(false))
    return false;
  if (!variant.empty() && !matches(variant, release.variant)) return false;
  if (!avoid_runtime.empty() && Version(release.version) == Version(near) &&
      Version(release.runtime)
          .shares(Version(avoid_runtime), std::min<size_t>(2, Version(release.runtime).size())))
    return false;
  return std::ranges::all_of(companions, [&](const auto& wanted) {
    const std::string version = lookup(release.companions, wanted.first);
    return !version.empty() && satisfies(version, wanted.second).value_or(false);
  });
}

std::string Request::label() const {
  std::string text =
      package + limits + (variant.empty() ? "" : (limits.empty() ? " " : "+") + variant);
  for (const auto& [name, own] : companions)
    if (!own.empty()) text += strf(" with {}{}", name, own);
  return text;
}

Result<Wishes> read_wishes(const Catalog& catalog, const Strings& requirements,
                           const Build* existing, const Platform& platform) {
  Wishes wishes;
  for (const std::string& text : requirements)
    GPUWHY_CHECK(add_requirement(catalog, text, platform, wishes));
  for (const Profile& profile : all_profiles()) add_implied(profile, existing, wishes);
  for (Request& request : wishes.requests)
    for (const std::string& name : profile_named(request.package).publishing.companions)
      if (existing && existing->distribution(name)) request.companions.emplace(name, "");
  return wishes;
}

Result<void> check_spelling(const Catalog& catalog, const std::string& requirement) {
  const std::string name = name_in(requirement);
  Strings known;
  for (const Profile& profile : all_profiles()) {
    const Publishing& publishing = profile.publishing;
    if (name.empty() || name == publishing.alias) return {};
    if (name == publishing.placeholder)
      return fail("'{}' on PyPI is a placeholder; the package is called {}", name,
                  to_string(profile.framework));
    if (name == publishing.brought)
      return fail("'{}' on PyPI is a placeholder; the builds of {} that need it bring it", name,
                  to_string(profile.framework));
    append(known, publishing.companions);
    if (!publishing.brings.empty()) known.push_back(to_string(profile.framework));
  }
  for (const Release& release : catalog.releases) {
    add_once(known, release.package);
    add_once(known, distribution_of(release));
  }
  if (has(known, name)) return {};
  std::erase_if(known, [&](const std::string& framework) { return !is_slip_for(name, framework); });
  if (known.empty()) return {};
  return fail(
      "no framework is known as '{}'; the nearest: {}. If you do mean that package, list it in a "
      "file given with -r",
      name, join(nearest(name, known), ", "));
}

}  // namespace gpuwhy
