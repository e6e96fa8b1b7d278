#include "catalog/project_build.h"

#include "base/version.h"
#include "catalog/known_images.h"
#include "catalog/needs.h"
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
        needs_(needs_of(catalog, project, platform)) {
    for (const Release& release : catalog.releases)
      rows_[distribution_of(release)].push_back(&release);
  }

  void add_all(const Host* host) {
    if (!project_.image.empty()) add_image(host);
    read_conda_marks();
    for (const auto& [name, need] : needs_)
      if (!name.empty())
        build_.distributions.push_back(
            {.name = name, .version = need.wanted.pinned(), .source = need.listed->line.place()});
    hold_by_ties();
    for (const bool own_indexes : {true, false})
      for (const auto& [name, need] : needs_)
        if (const Profile& profile = profile_for(name);
            is_framework(name) && profile.publishing.tags_versions == own_indexes)
          add_framework(need, profile);
    for (const auto& [name, need] : needs_) {
      if (profile_named(name).tie == Tie::released_with)
        add_companion(need);
      else if (!is_framework(name) && has_gpu_code(need))
        add_unjudged(need, "gpuwhy has no record of its builds");
    }
    if (needs_.contains("")) add_unjudged(needs_[""], needs_[""].doubt);
    for (Package& package : build_.packages) settle_libraries(package);
    if (build_.packages.empty() && project_.service && !project_.image.empty() &&
        (project_.service->has_nvidia || has(project_.service->devices, "/dev/kfd")))
      build_.packages.push_back({.name = project_.image,
                                 .path = project_.image_line.place(),
                                 .backend = {.source = "gpuwhy does not know this image"}});
  }

 private:
  const Profile& profile_for(const std::string& distribution) const {
    if (const auto rows = rows_.find(distribution); rows != rows_.end())
      return profile_named(rows->second[0]->package);
    for (const Profile& profile : all_profiles()) {
      const Publishing& publishing = profile.publishing;
      if ((matches_any(publishing.builds, distribution) &&
           !matches_any(publishing.unrelated, distribution)) ||
          (rows_.contains(to_string(profile.framework)) &&
           distribution == to_string(profile.framework) + "-cpu"))
        return profile;
    }
    return profile_of(Framework::other);
  }
  bool is_framework(const std::string& name) const {
    return profile_for(name).framework != Framework::other;
  }

  std::string version_of(const std::string& name) const {
    const auto need = needs_.find(name);
    return need == needs_.end() ? "" : need->second.wanted.pinned();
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
    if (!version_of(package->name).empty() ||
        (project_.form == Project::Form::dockerfile && !project_.entries.empty() &&
         project_.entries[0].line.number == project_.image_line.number))
      return;
    std::erase_if(needs_, [&](const auto& entry) {
      return entry.first == package->name || profile_named(entry.first).runs_on == package->name;
    });
    build_.packages.push_back(std::move(*package));
  }

  /// conda chooses torch's build by its build string, and by packages that exist for that.
  void read_conda_marks() {
    const Profile& torch = profile_of(Framework::torch);
    const std::string own = to_string(torch.framework);
    for (const std::string& name :
         {torch.publishing.conda_name, torch.publishing.conda_name + "-gpu",
          torch.publishing.conda_name + "-cpu"}) {
      const auto found = needs_.find(name);
      if (found == needs_.end() || !found->second.listed->conda_build) continue;
      Needed need = needs_.extract(found).mapped();
      const std::string marks = name + need.listed->conda_build.value_or("");
      const Version cuda(version_of(torch.publishing.conda_name + "-cuda"));
      if (contains(marks, "cpu") || needs_.contains("cpuonly"))
        conda_variant_ = "cpu";
      else if (!cuda.empty())
        conda_variant_ = strf("cu{}{}", cuda.part(0), cuda.part(1));
      else if (contains(marks, "gpu") || contains(marks, "cuda"))
        conda_variant_ = "cuda";
      need.wanted.name = own;
      needs_[own] = need;
    }
    if (needs_.contains(own) && needs_[own].listed->conda_build)
      std::erase_if(needs_, [&](const auto& entry) {
        return profile_named(entry.first).runs_on == own && entry.second.listed->conda_build;
      });
  }

  /// A release of vLLM, or of torchvision, goes with one of torch.
  void hold_by_ties() {
    for (auto& [name, need] : needs_) {
      const auto base = needs_.find(profile_named(name).publishing.brings);
      if (base == needs_.end() || !rows_.contains(name)) continue;
      const auto release = choose(need);
      const std::string pin = release ? lookup(release->companions, base->first) : "";
      const std::string own = public_version(base->second.wanted.pinned());
      if (!own.empty() &&
          (project_.is_locked || pin.empty() || pin == own ||
           (need.wanted.pinned().empty() && project_.form != Project::Form::dockerfile)))
        continue;
      if (!pin.empty() && own.empty())
        add_limits(base->second.wanted.limits, "==" + pin);
      else
        base->second.doubt = strf("its version depends on that of {}", name);
    }
  }

  bool suits_companions(const Release& release) const {
    return std::ranges::all_of(
        profile_named(release.package).publishing.companions, [&](const std::string& name) {
          const auto need = needs_.find(name);
          return need == needs_.end() || satisfies(lookup(release.companions, name),
                                                   before(need->second.wanted.limits, "+"))
                                             .value_or(true);
        });
  }

  /// Patterns for the builds that can be had, where "" stands for PyPI's.
  Strings variants_for(const Needed& need, const Publishing& publishing) const {
    if (const std::string tag(after(need.wanted.pinned(), "+")); !tag.empty()) return {tag};
    if (need.listed->conda_build) return {conda_variant_.empty() ? "?" : conda_variant_};
    if (publishing.chosen_by_extras) {
      std::string marks = join(need.wanted.extras, " ");
      for (const auto& entry : needs_)
        if (matches_any(publishing.parts, entry.first)) marks += " " + entry.first;
      if (contains(marks, "rocm")) return {"rocm*"};
      return {contains(marks, "cuda") ? (contains(marks, "cuda13") ? "cu13" : "cu12") : "cpu"};
    }
    Strings variants;
    for (const PackageIndex& index :
         publishing.tags_versions ? need.source->indexes : std::vector<PackageIndex>())
      if (const std::string variant = variant_of_index(index.url); !variant.empty())
        variants.push_back(variant);
    if (variants.empty() || need.source->from_pypi) variants.emplace_back("");
    return variants;
  }

  static bool is_offered(const Release& release, const Strings& variants) {
    return matches_any(variants, release.variant) ||
           (has(variants, "") && release.index.empty() && !release.install.empty());
  }

  /// As an installer would: the newest, and of one version, that with a +variant.
  std::optional<Release> choose(const Needed& need) const {
    const std::string& name = need.wanted.name;
    const std::string pinned = public_version(need.wanted.pinned());
    const Strings variants = variants_for(need, profile_for(name).publishing);
    std::vector<Release> rows = sibling_releases(catalog_, name, pinned, true);
    if (rows_.contains(name))
      for (const Release* release : rows_.at(name)) rows.push_back(*release);
    std::erase_if(rows, [&](const Release& release) {
      return release.cpu != platform_.cpu || !is_offered(release, variants) ||
             !satisfies(release.version, pinned.empty() ? need.wanted.limits : "==" + pinned)
                  .value_or(false) ||
             (pinned.empty() && !suits_companions(release));
    });
    if (rows.empty()) return std::nullopt;
    return *std::ranges::max_element(rows, {}, [&](const Release& release) {
      return std::tuple(release.serves_python(platform_.python), Version(release.version),
                        matches_any(variants, release.variant), release.backend != Backend::cpu);
    });
  }

  std::string doubt_about(const Needed& need, const Profile& profile) const {
    if (!need.doubt.empty()) return need.doubt;
    const Strings& wheels = need.listed->wheels;
    if (!wheels.empty() && std::ranges::none_of(wheels, [&](const std::string& wheel) {
          return matches_any(
              {"any.whl",
               platform_.os == Os::windows ? "win_amd64.whl" : "*linux*" + platform_.cpu + ".whl"},
              wheel);
        }))
      return "the lock has no wheel of it for this system and CPU";
    if (contains(need.wanted.pinned(), "+")) return {};
    if (need.listed->conda_build && !profile.publishing.tags_versions)
      return "conda chooses its build";
    if (!need.wanted.url.empty() && !need.is_brought) return "it comes from a URL or a file";
    for (const PackageIndex& index : need.source->indexes)
      if (variant_of_index(index.url).empty() &&
          (matches_any(
               {"*jetson*", "*radeon*", "*repo.amd*", "*" + to_string(profile.framework) + "*"},
               index.url) ||
           (profile.publishing.tags_versions && index.url.starts_with("uv:"))))
        return "it may come from an index whose builds gpuwhy does not know";
    return {};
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

  /// The project's pin of one of NVIDIA's wheels, as CUDA's major version and its own.
  std::optional<std::pair<int, std::string>> vendor_pin(const std::string& stem) const {
    const VendorLibrary* row = catalog_.vendor_library(stem + ".so");
    for (const int major : {13, 12, 11})
      if (row && needs_.contains(row->wheel_name(major)))
        return std::pair(major, version_of(row->wheel_name(major)));
    return std::nullopt;
  }

  /// With no row, its variant, its other releases or NVIDIA's pins still show its back end.
  void add_uncatalogued(const Needed& need, const Profile& profile) {
    const std::string& name = need.wanted.name;
    Package& package =
        add_unjudged(need, strf("the catalog of {} has no such release", catalog_.date));
    const Strings variants = variants_for(need, profile.publishing);
    std::optional<Backend> usual = name.ends_with("-cpu") || is_cpu_build(catalog_, name)
                                       ? Backend::cpu
                                       : backend_in_name(name);
    for (const Release* release : rows_.contains(name) && variants == Strings{""}
                                      ? rows_.at(name)
                                      : std::vector<const Release*>())
      if (release->cpu == platform_.cpu && is_offered(*release, variants))
        usual = std::max(usual.value_or(Backend::cpu), release->backend);
    if (variants == Strings{"cuda"}) usual = Backend::cuda;
    if (usual) package.backend.set(*usual, "its name, and its other releases", FactState::implied);
    if (variants.size() == 1) adopt_variant(variants[0], package.path, package);
    const auto cuda = vendor_pin("libcudart");
    const bool is_its_pin =
        profile.cuda_wheels.declared || !build_.package(to_string(Framework::torch));
    if (cuda && is_its_pin && package.backend.is(Backend::cuda) && !cuda->second.empty())
      package.runtime_version.fill(Version(cuda->second).head(2),
                                   "the project's pin of the CUDA runtime", FactState::implied);
    if (const Version conda(version_of("cuda-version") + version_of("cudatoolkit"));
        need.listed->conda_build && package.backend.is(Backend::cuda) && !conda.empty())
      package.runtime_version.fill(conda.head(conda.size() > 1 ? 2 : 1),
                                   "the project's pin of CUDA", FactState::implied);
    if (!package.backend.is(Backend::cpu))
      package.libraries = {{.path = package.path, .damage = "the catalog does not have it"}};
  }

  void add_framework(const Needed& need, const Profile& profile) {
    const std::string& name = need.wanted.name;
    std::string doubt = doubt_about(need, profile);
    const auto release = doubt.empty() ? choose(need) : std::nullopt;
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
    const Strings variants = variants_for(need, profile_named(profile.runs_on).publishing);
    const auto fits = [&](const Release& release) {
      return release.cpu == platform_.cpu && is_offered(release, variants) &&
             lookup(release.companions, name) == version;
    };
    const Release* release =
        fits(parent->second) || need.wanted.pinned().empty()
            ? (is_offered(parent->second, variants) ? &parent->second : nullptr)
            : nullptr;
    for (const Release* other : rows_.at(profile.runs_on))
      if (!release && fits(*other)) release = other;
    if (!release || version == "*") return;
    Package package = build_of(catalog_, *release).packages[0];
    std::tie(package.name, package.version, package.framework, package.parent) = std::tuple(
        name, strf("{}+{}", version, release->variant), profile.framework, profile.runs_on);
    build_.packages.push_back(std::move(package));
  }

  bool has_gpu_code(const Needed& need) const {
    const std::string& name = need.wanted.name;
    const auto is_part = [&](const Profile& profile) {
      return matches_any(profile.publishing.parts, name);
    };
    if (name.empty() || name.ends_with("-cpu") || comes_with_a_build(catalog_, name) ||
        std::ranges::any_of(all_profiles(), is_part))
      return false;
    if (need.listed->conda_build && matches_any({"*cuda*", "libcu*", "cudnn", "nccl"}, name))
      return false;
    if (const Dependent* row = catalog_.dependent(name); row && row->compiled) return true;
    if (matches_any({"*-gpu", "*-gpu-*", "*-cuda", "*-cuda1*", "*-cu1[0-9]*", "*-rocm*"}, name))
      return true;
    // A row that has only advice is of a build for the CPU.
    if (const SoftwareRow* row = catalog_.software_row(name, need.wanted.pinned()))
      return !row->incidental && (row->advice.empty() || !row->for_cuda_12.empty());
    const bool is_compiled = !need.listed->wheels.empty() && !has(need.listed->wheels, "any.whl");
    return !need.is_brought && is_compiled &&
           std::ranges::any_of(need.listed->depends_on, [&](const std::string& other) {
             return catalog_.is_vendor_wheel(other) || profile_named(other).interface.has_symbol;
           });
  }

  /// A package that does not ask for NVIDIA's libraries itself gets them from others, or not at
  /// all.
  void settle_libraries(Package& package) {
    const auto chosen = chosen_.find(package.installed_as());
    const CudaWheels& wheels = profile_of(package.framework).cuda_wheels;
    if (chosen == chosen_.end() || !package.backend.is(Backend::cuda) || wheels.declared ||
        !package.parent.empty())
      return;
    const Release& release = chosen->second;
    const int major = Version(release.runtime).part(0);
    const Strings extras = words(strf(fmt::runtime(wheels.extras), major), "[],");
    const Strings& asked = needs_.at(package.installed_as()).wanted.extras;
    const bool by_extras =
        !extras.empty() && Version(release.version) >= Version(wheels.since) &&
        std::ranges::all_of(extras, [&](const std::string& extra) { return has(asked, extra); });
    const Package* torch = build_.package(to_string(Framework::torch));
    const int torchs = torch && torch->backend.is(Backend::cuda)
                           ? Version(torch->runtime_version.value).part(0)
                           : 0;
    const VendorLibrary* cublas = catalog_.vendor_library("libcublas.so");
    const bool by_wheels = by_extras || torchs == major ||
                           (cublas && needs_.contains(cublas->wheel_name(major)) &&
                            (!wheels.any_cudnn || vendor_pin("libcudnn")));
    const bool by_image = Version(after(project_.image, "cuda:")).part(0) == major &&
                          !contains(project_.image, "-base") &&
                          (!wheels.any_cudnn || contains(project_.image, "cudnn"));
    if (!by_wheels && !by_image) package.unsupplied = torchs ? Strings() : release.install;
    if (by_wheels && !by_image && !wheels.finds_them)
      add_once(build_.conditions, "once NVIDIA's wheels are on its search path");
    const std::string cudnn = strf("nvidia-cudnn-cu{}", major);
    if (by_extras && wheels.any_cudnn && !torchs && !needs_.contains(cudnn))
      build_.distributions.push_back({.name = cudnn, .source = package.path});
    // An unpinned one is the newest that its limits allow.
    for (Distribution& distribution : build_.distributions)
      if (distribution.name == cudnn && distribution.version.empty() && !torchs &&
          !catalog_.cudnn_limits.empty() &&
          (!needs_.contains(cudnn) ||
           satisfies(catalog_.cudnn_limits.back().dropped_by, needs_[cudnn].wanted.limits)
               .value_or(false)))
        distribution.version = catalog_.cudnn_limits.back().dropped_by + " or later";
  }

  const Catalog& catalog_;
  const Project& project_;
  const Platform& platform_;
  Build& build_;
  Needs needs_;
  std::map<std::string, std::vector<const Release*>> rows_;
  std::map<std::string, Release> chosen_;

  std::string conda_variant_;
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
