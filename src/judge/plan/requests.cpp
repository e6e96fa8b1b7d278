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
    // A framework's own wheel says which build it is.
    const auto wheel =
        requirement_of_wheel(requirement && !requirement->url.empty() ? requirement->url : text);
    const bool is_known = wheel && contains(wheel->limits, "+") &&
                          (profile_named(wheel->name).tie == Tie::released_with ||
                           find_release(catalog, wheel->name + wheel->limits, platform.cpu));
    if (!is_known) {
      add_once(wishes.others, text);
      return {};
    }
    requirement = Requirement{.name = wheel->name,
                              .limits = wheel->limits,
                              .marker = requirement ? requirement->marker : ""};
  }
  if (const auto valid = satisfies("0", requirement->limits); !valid)
    return fail("{}: {}", text, valid.error().message);
  GPUWHY_TRY(applies, evaluate_marker(requirement->marker, platform));
  if (!applies) return {};
  const std::string package = package_for(catalog, requirement->name);
  const bool companion = has(profile_named(package).publishing.companions, requirement->name);
  if (package.empty()) {
    if (const std::string& needed = profile_named(requirement->name).publishing.brings;
        !needed.empty())
      request_for(wishes, needed);
    add_once(wishes.others, text);
    return {};
  }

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

/// Left to the installer, it would be PyPI's build, whatever the GPU.
void add_brought(const Catalog& catalog, Requirement brought, const Build* existing,
                 Wishes& wishes) {
  const std::string package = package_for(catalog, brought.name);
  const Distribution* installed = existing ? existing->distribution(brought.name) : nullptr;
  if (package.empty() || is_cpu_build(catalog, brought.name) ||
      (installed && satisfies(installed->version, brought.limits).value_or(true)))
    return;
  Request& request = request_for(wishes, package);
  if (has(profile_named(package).publishing.companions, brought.name)) {
    request.companions.emplace(brought.name, "");
    if (const Package* parent = existing ? existing->package(package) : nullptr)
      request.near = public_version(parent->version);
    return;
  }
  Request narrowed = request;
  add_limits(narrowed.limits, brought.limits);
  if (brought.name != package) read_backend(brought, narrowed);
  if (std::ranges::any_of(catalog.releases,
                          [&](const Release& release) { return narrowed.allows(release); }))
    request = narrowed;
}

void add_dependents(const Catalog& catalog, const Build* existing, Wishes& wishes) {
  Strings compiled;
  bool is_resolved = false;  // then the resolver's caller names the packages
  for (const std::string& text : wishes.others) {
    const Requirement wanted = parse_requirement(text).value_or(Requirement());
    const Dependent* row = catalog.dependent(wanted.name);
    if (!row) continue;
    for (Requirement brought : row->brings) {
      if (!row->is_resolved && contains(wanted.limits, "=="))
        brought.limits.clear();  // they are the newest release's
      add_brought(catalog, brought, existing, wishes);
    }
    if (row->compiled) compiled.push_back(wanted.name);
    is_resolved = is_resolved || row->is_resolved;
  }
  for (Request& request : wishes.requests)
    request.like_pypi = !compiled.empty() && request.variant.empty() &&
                        profile_named(request.package).publishing.tags_versions;
  if (!compiled.empty() && !is_resolved)
    wishes.notes.push_back(
        strf("With {} comes GPU code that gpuwhy cannot judge until it is installed, and that may "
             "be only for NVIDIA's GPUs; run 'gpuwhy check' then.",
             prose_list(compiled, 3)));
}

/// `pip freeze` lists what came with one build, and another brings its own.
void drop_vendor_pins(const Catalog& catalog, Wishes& wishes) {
  const auto brings_its_own = [](const Request& request) {
    return profile_named(request.package).cuda_wheels.declared;
  };
  const auto request = std::ranges::find_if(wishes.requests, brings_its_own);
  if (request == wishes.requests.end()) return;
  const size_t dropped = std::erase_if(wishes.others, [&](const std::string& text) {
    return contains(text, "==") && comes_with_a_build(catalog, name_in(text));
  });
  if (dropped > 0)
    wishes.notes.push_back(
        strf("{} of the vendor's own packages {} left out, as {} brings those that it needs.",
             counted(dropped, "pin"), dropped == 1 ? "is" : "are", request->package));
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
  if ((!variant.empty() && !matches(variant, release.variant)) ||
      (only_pypi && !release.index.empty()))
    return false;
  if (!avoid_runtime.empty() && Version(release.version) == Version(near) &&
      Version(release.runtime)
          .shares(Version(avoid_runtime), std::min<size_t>(2, Version(release.runtime).size())))
    return false;
  return std::ranges::all_of(companions, [&](const auto& wanted) {
    const std::string version = lookup(release.companions, wanted.first);
    return version == "*" ||
           (!version.empty() && satisfies(version, wanted.second).value_or(false));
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
  add_dependents(catalog, existing, wishes);
  for (const Profile& profile : all_profiles())
    if (!profile.publishing.brings.empty() &&
        std::ranges::find(wishes.requests, to_string(profile.framework), &Request::package) !=
            wishes.requests.end())
      request_for(wishes, profile.publishing.brings);
  drop_vendor_pins(catalog, wishes);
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
    if (profile.is_application() &&
        replace_all(name, "-", "") ==
            replace_all(normalize_name(to_string(profile.framework)), "-", ""))
      return fail(
          "{0} is an application, which pip does not install; the package of that name on PyPI is "
          "at most a client. Install it from its own releases, then run 'gpuwhy check {0}'",
          to_string(profile.framework));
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
