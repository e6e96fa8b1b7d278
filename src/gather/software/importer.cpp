#include "gather/software/importer.h"

#include "base/path.h"
#include "base/version.h"
#include "gather/software/windows/windows.h"

namespace gpuwhy {
namespace {

/// A broken extension can lack thousands of symbols; a few identify the cause.
constexpr size_t kMostSymbols = 20;

OpenMode mode_of(const LoadOptions& options) {
  return {options.global, options.lazy, options.caller, options.search};
}

void note_glibc_needed(const Mapped& mapped, const Strings& system_folders,
                       Fact<std::string>& needed) {
  if (std::ranges::any_of(system_folders,
                          [&](const auto& folder) { return parent_of(mapped.path) == folder; }))
    return;
  for (const VersionNeed& need : mapped.object->dynamic->version_needs) {
    const std::string version(after(need.name, "GLIBC_"));
    if (!need.weak && Version(version) > Version(needed.value)) needed.set(version, mapped.path);
  }
}

/// The distribution that lists a library of this name, where that is gone.
std::string loser_of(const Survey& survey, const std::string& soname) {
  for (const auto& [path, owner] : survey.site.libraries_named(base_name(soname)))
    if (owner->distribution.installer <= Installer::uv && !survey.tree.exists(path))
      return owner->distribution.name;
  return {};
}

/// "9.10.2.21" of "<10.0,>=9.10.2.21".
std::string lower_limit(const std::string& limits) {
  for (const std::string& limit : words(limits, ", ()"))
    if (starts_with_any(limit, {">=", "==", "~="})) return limit.substr(2);
  return {};
}

}  // namespace

Importer::Importer(Survey& survey, Package& package)
    : survey_(survey), package_(package), process_(survey.started) {
  // Without what it runs on, it is judged by its own code and libraries, if it has any.
  if (!package.parent.empty() && !survey.build.package(package.parent))
    absent_parent_ = std::exchange(package.parent, "");
  if (package.parent.empty()) {
    record(survey.start_up, {});
    opened_.clear();
  } else if (const auto parent = survey.imported.find(package.parent);
             parent != survey.imported.end()) {
    process_ = parent->second;
    inherited_ = process_.mapped().size();
  } else {
    ok_ = false;
  }
}

Importer::Importer(Survey& survey, Package& package, const std::string& program)
    : survey_(survey), package_(package), process_(survey.loader) {
  record(process_.start(program), {});
  opened_.clear();
}

bool Importer::record(Attempt attempt, const LoadOptions& options) {
  const bool succeeded = attempt.succeeded();
  if (succeeded && !attempt.loads.empty())
    opened_.emplace_back(attempt.loads[0].soname, mode_of(options));
  if (std::ranges::any_of(attempt.loads, &Load::failed))
    survey_.format.alternatives(survey_.loader, survey_.other_library_folders(), attempt);
  for (Load& load : attempt.loads) {
    load.package = package_.name;
    load.variant = variant_;
    load.need = std::max(load.need, options.need);
    load.guessed = (options.guessed || load.guessed) && load.failed();
    if (!load.failed() && !load.problem.empty() && load.need != Need::optional)
      package_.unfamiliar = load.problem;
    if (load.feature.empty()) load.feature = options.feature;
    if (load.missing_symbols.size() > kMostSymbols) load.missing_symbols.resize(kMostSymbols);
    if (const Installed* owner = survey_.site.owner_of(load.winner))
      load.owner = owner->distribution.name;
    if (load.status == LoadStatus::missing) load.owner = loser_of(survey_, load.soname);
    if (!load.failed() && load.reason != Via::loaded)
      if (const VendorLibrary* row = survey_.catalog.vendor_library(load.winner);
          row && row->compute)
        survey_.expect_library(load.winner, Role::compute);
    survey_.build.loads.push_back(std::move(load));
  }
  if (!succeeded && options.need == Need::import) ok_ = false;
  return succeeded;
}

bool Importer::load(const std::string& name, const LoadOptions& options) {
  if (!ok_) return false;
  Attempt attempt = process_.dlopen(name, mode_of(options));
  const Load* failure = attempt.first_failure();
  if (!failure || failure->status != LoadStatus::missing)
    return record(std::move(attempt), options);

  for (const auto& [code, before] : preludes_) {
    // The prelude runs before this package, so what the package has loaded goes on top of it.
    Process after = before;
    for (const auto& [earlier, mode] : opened_) after.dlopen(earlier, mode);
    Attempt second = after.dlopen(name, mode_of(options));
    if (!second.succeeded()) continue;
    for (Load& load : second.loads) {
      const auto was_missing = [&](const Load& first) {
        return first.failed() && first.soname == load.soname;
      };
      if (std::ranges::any_of(attempt.loads, was_missing)) load.works_after = code;
    }
    process_ = std::move(after);
    return record(std::move(second), options);
  }
  return record(std::move(attempt), options);
}

bool Importer::try_load(const std::string& name, const LoadOptions& options) {
  if (!ok_) return false;
  Attempt attempt = process_.dlopen(name, mode_of(options));
  // The loader maps a library that is cut short, and the process dies on touching what is not
  // there.
  if (const Load* failure = attempt.first_failure();
      failure && failure->status == LoadStatus::unreadable) {
    const Object* object = survey_.objects.get(failure->winner).value_or(nullptr);
    if (object && object->identity && object->damaged) return record(std::move(attempt), options);
  }
  return attempt.succeeded() && record(std::move(attempt), {.need = Need::optional,
                                                            .caller = options.caller,
                                                            .global = options.global,
                                                            .lazy = options.lazy,
                                                            .search = options.search});
}

std::string Importer::import(const std::string& folder, const std::string& name,
                             const LoadOptions& options) {
  std::string path = survey_.site.extension(folder, name);
  if (const std::string tag = python_tag_of(base_name(path)); !tag.empty())
    package_.python_tag.fill(tag, path);
  // Python does not see a module that is tagged for another version.
  const Fact<std::string>& python = survey_.build.python.version;
  if (package_.python_tag.known() && python.known() && package_.python_tag.value != python.value)
    ok_ = false;
  load(path, options);
  return path;
}

void Importer::import_or_load(const std::string& path, const LoadOptions& options) {
  const std::string name = base_name(path);
  if (!python_tag_of(name).empty())
    import(parent_of(path), std::string(before(name, ".")), options);
  else
    load(path, options);
}

void Importer::add_variant(Variant variant, const std::function<void()>& replay) {
  const Process before = process_;
  const auto opened = opened_;
  const bool was_ok = ok_;
  variant_ = package_.variants.size();
  package_.variants.push_back(std::move(variant));
  replay();
  variant_.reset();
  const std::vector<Mapped>& mapped = process_.mapped();
  for (size_t i = before.mapped().size(); i < mapped.size(); ++i)
    mapped_by_variants_.push_back(mapped[i]);
  process_ = before;
  opened_ = opened;
  ok_ = was_ok;
}

void Importer::add_own_library(const std::string& path) {
  add_library(survey_, package_, path, Role::primary, variant_);
}

void Importer::allow_prelude(std::string code, Process process) {
  preludes_.emplace_back(std::move(code), std::move(process));
}

void Importer::allow_torch_first() {
  if (const auto torch = survey_.imported.find("torch"); torch != survey_.imported.end())
    allow_prelude("import torch", torch->second);
}

void Importer::load_cudnn_parts() {
  if (survey_.on_windows()) return load_cudnn_dlls(*this);
  const Mapped* cudnn = process_.find("libcudnn[.-]*");
  if (!cudnn) return;
  const std::string caller = cudnn->path;
  const int major = Version(library_version(caller)).part(0);
  // The other parts come in as dependencies of these. Before version 8 it was one file.
  for (const char* part : {"ops", "cnn"}) {
    const std::string name = strf("libcudnn_{}{}.so.{}", part, major == 8 ? "_infer" : "", major);
    if (major >= 8 && !load(name, {.need = Need::gpu, .caller = caller, .lazy = true})) return;
  }
  for (const char* engine : {"engines_precompiled", "engines_runtime_compiled", "heuristic"})
    if (const Mapped* graph = process_.find("libcudnn_graph.so*"))
      load(strf("libcudnn_{}.so.{}", engine, major), {.need = Need::feature,
                                                      .feature = "convolutions",
                                                      .caller = graph->path,
                                                      .lazy = true,
                                                      .guessed = true});
}

void Importer::refuse_older_cudnn(const Installed* installed, std::string feature) {
  const Mapped* cudnn = process_.find("libcudnn.so*");
  if (!cudnn || !installed) return;
  Outdated copy{.path = survey_.tree.tidy(cudnn->path), .feature = std::move(feature)};
  copy.version = library_version(survey_.tree.real_path(copy.path).value_or(""));
  if (const Installed* owner = survey_.site.owner_of(copy.path)) {
    copy.owner = owner->distribution.name;
    if (survey_.catalog.is_vendor_wheel(copy.owner)) copy.version = owner->distribution.version;
  }
  for (const std::string& line : survey_.site.requirements(*installed))
    if (const auto wanted = parse_requirement(line);
        wanted && wanted->name.starts_with("nvidia-cudnn-cu"))
      copy.oldest = Version(lower_limit(wanted->limits)).head(2);
  const Version found(copy.version);
  if (found.size() > 1 && found.shares(Version(copy.oldest), 1) && found < Version(copy.oldest))
    package_.outdated.push_back(std::move(copy));
}

void Importer::load_driver(const std::string& caller) {
  load(std::string(survey_.format.driver_library), {.need = Need::gpu, .caller = caller});
}

void Importer::import_finished() {
  if (ok_) survey_.imported.emplace(package_.name, process_);
}

void Importer::note_glibc() {
  std::vector<Mapped> mapped = process_.mapped();
  append(mapped, mapped_by_variants_);
  for (size_t i = inherited_; i < mapped.size(); ++i)
    note_glibc_needed(mapped[i], survey_.loader.system.default_folders(),
                      survey_.build.glibc_needed);
  const auto is_own_file = [&](const std::string& path) {
    const Installed* owner = survey_.site.owner_of(normalize(path));
    return owner && owner->distribution.name == package_.installed_as();
  };
  Fact<std::string> own;
  for (size_t i = std::max(inherited_, survey_.started.mapped().size()); i < mapped.size(); ++i)
    if (is_under(mapped[i].path, package_.path) || is_own_file(mapped[i].path) ||
        !contains(mapped[i].path, "-packages/"))
      note_glibc_needed(mapped[i], survey_.loader.system.default_folders(), own);
  if (own.known()) package_.settings["lowest_glibc"] = own.value;
}

std::span<const Load> Importer::own_loads() const {
  return std::span(survey_.build.loads).subspan(first_load_);
}

void Importer::add_vendor_libraries() {
  for (const Load& load : own_loads()) {
    if (load.package != package_.name || load.failed() || load.winner.empty()) continue;
    if (!package_.parent.empty() && load.reason == Via::loaded) continue;
    const VendorLibrary* row = survey_.catalog.vendor_library(load.winner);
    if (row && row->compute)
      add_library(survey_, package_, load.winner, Role::compute, load.variant);
    else if (survey_.detail == Detail::full &&
             (row || base_name(load.winner).starts_with("libaotriton")))
      add_library(survey_, package_, load.winner, Role::other, load.variant);
  }
}

/// A package for another system lacks none of its files, though none has the name that was tried.
void Importer::disown_if_foreign() {
  std::vector<Load>& loads = survey_.build.loads;
  const auto is_own = [&](const Load& load) { return load.package == package_.name; };
  if (std::ranges::none_of(own_loads(), [&](const Load& load) {
        return is_own(load) && load.depth == 0 && load.failed();
      }))
    return;
  for (const BinaryFormat& format : all_binary_formats()) {
    const auto has_modules = [&](const char* folders) {
      return !survey_.tree.glob(package_.path, strf("{}*{}", folders, format.module_suffix))
                  .empty();
    };
    if (&format == &survey_.format || (!has_modules("") && !has_modules("*/"))) continue;
    std::erase_if(loads, is_own);
    package_.variants.clear();
    package_.backend.set_unknown(strf("it is built for {}, and lies among software for {}",
                                      format.system, survey_.format.system));
  }
}

void Importer::finish(bool with_vendor_libraries) {
  import_finished();
  if (!absent_parent_.empty() && package_.libraries.empty() && !package_.backend.known())
    package_.backend.set_unknown(strf("it runs on {}, which is not there", absent_parent_));
  disown_if_foreign();
  note_glibc();
  if (survey_.on_windows()) note_old_msvc_runtime(survey_, package_);
  if (with_vendor_libraries) add_vendor_libraries();
  survey_.add_package(std::move(package_));
}

}  // namespace gpuwhy
