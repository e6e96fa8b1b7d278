#include "catalog/project_build.h"

#include "base/version.h"
#include "catalog/known_images.h"
#include "catalog/project_choice.h"
#include "catalog/project_libraries.h"
#include "catalog/releases.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

Fact<std::string> python_of(const Project& project) {
  Fact<std::string> python = project.python;
  for (const char* version : {"3.12", "3.13", "3.11", "3.10", "3.14", "3.9", "3.8", "3.15"})
    if (satisfies(strf("{}.99", version), project.python_limits).value_or(true))
      python.fill(version, "the usual one that the project allows", FactState::assumed);
  if (!project.python_limits.empty())
    python.fill(Version(find_version(project.python_limits)).head(2), project.file);
  return python;
}

/// "12.6" of "cu126", and "7.1" of "rocm7.1".
void adopt_variant(const std::string& variant, const Source& source, Package& package) {
  if (variant == "cpu") package.backend.set(Backend::cpu, source, FactState::implied);
  if (variant == "xpu") package.backend.set(Backend::xpu, source, FactState::implied);
  if (variant.starts_with("rocm")) package.backend.set(Backend::rocm, source, FactState::implied);
  if (!matches("cu[0-9][0-9]*", variant)) return;
  package.backend.set(Backend::cuda, source, FactState::implied);
  const std::string minor = variant.substr(4, 1);
  package.runtime_version.set(variant.substr(2, 2) + (parse_int(minor) ? "." + minor : ""), source,
                              FactState::implied);
}

class ProjectBuilder {
 public:
  ProjectBuilder(const Catalog& catalog, const Project& project, const Platform& platform,
                 Build& build)
      : catalog_(catalog),
        project_(project),
        platform_(platform),
        build_(build),
        needs_(needs_of(catalog, project, platform)),
        chooser_(catalog, project, platform, needs_) {}

  void add_all(const Host* host) {
    if (!project_.image.empty()) add_image(host);
    chooser_.read_conda_marks();
    for (const auto& [name, need] : needs_)
      if (!name.empty())
        build_.distributions.push_back(
            {.name = name, .version = need.wanted.pinned(), .source = need.listed->line.place()});
    chooser_.hold_by_ties();
    for (const bool own_indexes : {true, false})
      for (const auto& [name, need] : needs_)
        if (const Profile& profile = chooser_.profile_for(name);
            is_framework(name) && profile.publishing.tags_versions == own_indexes)
          add_framework(need, profile);
    for (const auto& [name, need] : needs_) {
      if (profile_named(name).tie == Tie::released_with)
        add_companion(need);
      else if (!is_framework(name) && has_gpu_code(catalog_, need))
        add_unjudged(need, "gpuwhy has no record of its builds");
    }
    if (needs_.contains("")) add_unjudged(needs_[""], needs_[""].doubt);
    for (Package& package : build_.packages)
      if (const auto chosen = chosen_.find(package.installed_as()); chosen != chosen_.end())
        settle_libraries(catalog_, needs_, chosen->second, package, build_);
    if (build_.packages.empty() && project_.service && !project_.image.empty() &&
        (project_.service->has_nvidia || has(project_.service->devices, "/dev/kfd")))
      build_.packages.push_back({.name = project_.image,
                                 .path = project_.image_line.place(),
                                 .backend = {.source = "gpuwhy does not know this image"}});
  }

 private:
  bool is_framework(const std::string& name) const {
    return chooser_.profile_for(name).framework != Framework::other;
  }

  void doubt_unpinned() {
    static const Strings bare = words(
        "python ubuntu debian fedora centos rockylinux almalinux amazonlinux scratch *nvidia/cuda "
        "rocm/dev-* */uv */python */ubuntu */miniforge* */miniconda* */micromamba");
    for (auto& [name, need] : needs_)
      if (need.wanted.pinned().empty() && need.doubt.empty() &&
          !matches_any(bare, ImageName(project_.image).repository))
        need.doubt = strf("{} may have it already, and pip would keep that", project_.image);
  }

  /// What its base brings stays, unless another version is asked for.
  void add_image(const Host* host) {
    auto package = package_of_image(catalog_, project_.image, host, build_.conditions);
    if (!package) return doubt_unpinned();
    // The Dockerfile's reader lists what a tag names exactly.
    if (!version_of(needs_, package->name).empty() ||
        (project_.form == Project::Form::dockerfile && !project_.entries.empty() &&
         project_.entries[0].line.number == project_.image_line.number))
      return;
    std::erase_if(needs_, [&](const auto& entry) {
      return entry.first == package->name || profile_named(entry.first).runs_on == package->name;
    });
    build_.packages.push_back(std::move(*package));
  }

  Package& add_unjudged(const Needed& need, const std::string& why) {
    const std::string& name = need.wanted.name;
    Package& package = build_.packages.emplace_back(
        Package{.name = name.empty() ? "the install at " + need.listed->line.place() : name,
                .version = need.wanted.pinned(),
                .path = need.listed->line.place()});
    package.backend.set_unknown(why);
    return package;
  }

  /// With no row, its variant, its other releases or NVIDIA's pins still show its back end.
  void add_uncatalogued(const Needed& need, const Profile& profile) {
    const std::string& name = need.wanted.name;
    Package& package =
        add_unjudged(need, strf("the catalog of {} has no such release", catalog_.date));
    const Strings variants = chooser_.variants_for(need, profile.publishing);
    std::optional<Backend> usual = name.ends_with("-cpu") || is_cpu_build(catalog_, name)
                                       ? Backend::cpu
                                       : backend_in_name(name);
    for (const Release* release : chooser_.rows_of(name))
      if (variants == Strings{""} && release->cpu == platform_.cpu &&
          ReleaseChooser::is_offered(*release, variants))
        usual = std::max(usual.value_or(Backend::cpu), release->backend);
    if (variants == Strings{"cuda"}) usual = Backend::cuda;
    if (usual) package.backend.set(*usual, "its name, and its other releases", FactState::implied);
    if (variants.size() == 1) adopt_variant(variants[0], package.path, package);
    const auto cuda = vendor_pin(catalog_, needs_, "libcudart");
    const bool is_its_pin =
        profile.cuda_wheels.declared || !build_.package(to_string(Framework::torch));
    if (cuda && is_its_pin && package.backend.is(Backend::cuda) && !cuda->second.empty())
      package.runtime_version.fill(Version(cuda->second).head(2),
                                   "the project's pin of the CUDA runtime", FactState::implied);
    if (const Version conda(version_of(needs_, "cuda-version") + version_of(needs_, "cudatoolkit"));
        need.listed->conda_build && package.backend.is(Backend::cuda) && !conda.empty())
      package.runtime_version.fill(conda.head(conda.size() > 1 ? 2 : 1),
                                   "the project's pin of CUDA", FactState::implied);
    if (!package.backend.is(Backend::cpu))
      package.libraries = {{.path = package.path, .damage = "the catalog does not have it"}};
  }

  void add_framework(const Needed& need, const Profile& profile) {
    const std::string& name = need.wanted.name;
    std::string doubt = chooser_.doubt_about(need, profile);
    const auto release = doubt.empty() ? chooser_.choose(need) : std::nullopt;
    if (release && build_.python.version.state == FactState::known &&
        !release->serves_python(platform_.python) && !need.listed->conda_build)
      doubt = strf("{} has no wheel for Python {}", release->label(), platform_.python);
    if (!doubt.empty()) {
      add_unjudged(need, doubt);
    } else if (!release) {
      add_uncatalogued(need, profile);
    } else {
      const Build own = build_of(catalog_, *release);
      build_.packages.push_back(own.packages[0]);
      if (Version(own.glibc_needed.value) > Version(build_.glibc_needed.value) && !build_.image)
        build_.glibc_needed = own.glibc_needed;
      if (need.wanted.pinned().empty())
        build_.assumptions.push_back(strf(
            "the installer takes {}, the newest that the catalog of {} has and the project allows",
            release->label(), catalog_.date));
      if (!release->taken_from.empty())
        build_.assumptions.push_back(
            strf("{} is built as {} is", release->label(), release->taken_from));
      chosen_[name] = *release;
    }
    Package& package = build_.packages.back();
    package.name = to_string(profile.framework);
    package.framework = profile.framework;
    package.distribution = name == package.name ? "" : name;
    if (const Package* base = build_.package(profile.publishing.brings);
        base && base->backend.is(package.backend.value))
      package.parent = base->name;
    const auto earlier = std::ranges::find(build_.packages, package.name, &Package::name);
    if (&*earlier == &package) return;
    build_.overlaps.push_back({{earlier->installed_as(), name}});
    if (!package.backend.is(Backend::cpu)) *earlier = package;
    build_.packages.pop_back();
  }

  void add_companion(const Needed& need) {
    const std::string& name = need.wanted.name;
    const Profile& profile = profile_named(name);
    const auto parent = chosen_.find(profile.runs_on);
    if (parent == chosen_.end()) return;
    const std::string version = need.wanted.pinned().empty()
                                    ? lookup(parent->second.companions, name)
                                    : public_version(need.wanted.pinned());
    const Strings variants = chooser_.variants_for(need, profile_named(profile.runs_on).publishing);
    const auto fits = [&](const Release& release) {
      return release.cpu == platform_.cpu && ReleaseChooser::is_offered(release, variants) &&
             lookup(release.companions, name) == version;
    };
    const Release* release =
        fits(parent->second) || need.wanted.pinned().empty()
            ? (ReleaseChooser::is_offered(parent->second, variants) ? &parent->second : nullptr)
            : nullptr;
    for (const Release* other : chooser_.rows_of(profile.runs_on))
      if (!release && fits(*other)) release = other;
    if (!release || version == "*") return;
    Package package = build_of(catalog_, *release).packages[0];
    std::tie(package.name, package.version, package.framework, package.parent) = std::tuple(
        name, strf("{}+{}", version, release->variant), profile.framework, profile.runs_on);
    build_.packages.push_back(std::move(package));
  }

  const Catalog& catalog_;
  const Project& project_;
  const Platform& platform_;
  Build& build_;
  Needs needs_;
  ReleaseChooser chooser_;
  std::map<std::string, Release> chosen_;
};

}  // namespace

std::string variant_of_index(std::string_view url) {
  for (const std::string& part : words(before(url, "?"), "/"))
    if (matches_any({"cpu", "xpu", "cu[0-9][0-9]*", "rocm[0-9]*"}, part) &&
        !contains(url, "jetson"))
      return part;
  return {};
}

Build build_of(const Catalog& catalog, const std::shared_ptr<const Project>& project,
               Platform platform, const Host* host) {
  const bool is_container = !project->image.empty();
  Build build{.target = project->target,
              .kind = TargetKind::project,
              .os = is_container ? Os::linux : platform.os,
              .project = project};
  if (is_container) build.image = Image{.variables = project->variables};
  if (const Version cuda(after(project->image, "nvidia/cuda:")); !cuda.empty() && build.image)
    build.image->requirements["the base image"] = "cuda>=" + cuda.head(2);
  build.cpu.set(platform.cpu, "the machine", FactState::assumed);
  const Fact<std::string> python = python_of(*project);
  if (!project->entries.empty()) build.python.version = python;
  build.python.project = project->uv;
  if (build.python.version.state == FactState::assumed)
    build.assumptions.push_back(strf("{} is installed for Python {}; --python names another",
                                     project->target, python.value));
  for (const std::string& extra : platform.extras)
    build.conditions.push_back("with its extra " + extra);
  if (!project->condition.empty()) build.conditions.push_back(project->condition);
  platform = {python.value, platform.cpu, build.os, platform.extras, project->groups};
  append(platform.extras, project->extras);
  for (const std::string& extra : Strings(platform.extras))
    platform.extras.push_back(normalize_name(project->extra_prefix + extra));
  ProjectBuilder(catalog.for_system(build.os), *project, platform, build).add_all(host);
  return build;
}

}  // namespace gpuwhy
