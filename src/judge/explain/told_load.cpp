#include "judge/explain/told_load.h"

#include "base/path.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

int major_in(std::string_view file_name) { return Version(library_version(file_name)).part(0); }

/// Gathers the copies of one library that a text shows, the surest first.
class Copies {
 public:
  Copies(const Clues& clues, std::string soname)
      : clues_(clues), soname_(std::move(soname)), row_(clues.catalog.vendor_library(soname_)) {}

  std::vector<Alternative> find() {
    if (row_ && !row_->wheel.empty()) {
      add_listed_wheels();
      if (found_.empty()) add_wheels_of_frameworks();
    }
    add_listed_files();
    if (row_ && major_in(soname_) > 0) add_toolkits();
    return std::move(found_);
  }

 private:
  void add(int major, std::string path, Evidence sign, bool certain = true) {
    const bool suitable = major_in(soname_) == 0 || major == major_in(soname_);
    found_.push_back({.path = std::move(path),
                      .suitable = suitable,
                      .sign = std::move(sign),
                      .certain = certain});
  }

  /// 0 if the catalog cannot say.
  int major_under(int cuda) const {
    return major_in(clues_.catalog.cuda_soname(library_stem(soname_), cuda));
  }

  /// Relative where the text does not show the environment.
  std::string path_in_wheel(int cuda) const {
    const std::string inner = path_join(row_->wheel_folder(cuda), soname_);
    const std::string& site = clues_.paste.site_packages;
    return site.empty() ? inner : path_join(site, inner);
  }

  void add_listed_wheels() {
    for (const Distribution& installed : clues_.build.distributions) {
      const bool has_suffix = matches(row_->wheel + "-cu1?", installed.name);
      if (!has_suffix && installed.name != row_->wheel) continue;
      const int cuda = parse_int(after(installed.name, row_->wheel + "-cu")).value_or(13);
      const int by_toolkit = major_under(cuda);
      add(by_toolkit ? by_toolkit : Version(installed.version).part(0), path_in_wheel(cuda),
          {strf("{} {} is installed", installed.name, installed.version),
           installed.source.empty() ? clues_.build.target : installed.source});
    }
  }

  /// On Linux, a framework from pip can bring NVIDIA's wheels for its CUDA version.
  void add_wheels_of_frameworks() {
    if (is_windows(clues_.host) || clues_.build.kind != TargetKind::paste) return;
    for (const Package& package : clues_.build.packages) {
      const auto cudnn_of = profile_of(package.framework).cuda_wheels.cudnn_brought;
      const int cudnn =
          cudnn_of && package.backend.is(Backend::cuda) ? cudnn_of(package.version) : 0;
      if (cudnn == 0) continue;
      const int cuda = Version(package.runtime_version.value).part(0);
      if (const int major = soname_.starts_with("libcudnn") ? cudnn : major_under(cuda))
        add(major, path_in_wheel(cuda),
            {strf("{} brings {} {} in a wheel", describe(package), row_->name, major),
             package.path});
    }
  }

  void add_listed_files() {
    for (const Evidence& file : clues_.paste.files) {
      const std::string name = base_name(file.fact);
      const bool is_same = library_stem(name) == library_stem(soname_) ||
                           (name.starts_with("libcudnn") && soname_.starts_with("libcudnn"));
      if (is_same && !library_version(name).empty())
        add(major_in(name), file.fact, {file.fact + " exists", file.source});
    }
  }

  /// A toolkit may have been installed without this library.
  void add_toolkits() {
    for (const Toolkit& toolkit : clues_.host.toolkits) {
      if (toolkit.backend != row_->backend) continue;
      const int release = Version(toolkit.version.value).part(0);
      int major = toolkit.backend == Backend::cuda ? major_under(release) : 0;
      if (toolkit.backend != Backend::cuda &&
          library_stem(soname_) == info_of(toolkit.backend).runtime_library)
        major = release;
      if (major > 0)
        add(major, "",
            {strf("{} {} is installed", title(toolkit.backend), toolkit.version.value),
             toolkit.version.source},
            false);
    }
  }

  const Clues& clues_;
  const std::string soname_;
  const VendorLibrary* row_;
  std::vector<Alternative> found_;
};

}  // namespace

std::optional<Load> load_told_by(const Clues& clues) {
  const Symptom& symptom = clues.symptom;
  const std::string path = symptom.detail("library");
  // A library whose symbols are complained of was found.
  if (path.empty() || !symptom.detail("symbol").empty()) return std::nullopt;
  Load load{.soname = base_name(path), .status = LoadStatus::missing};
  if (symptom.allows(Code::executable_stack)) {
    load.status = LoadStatus::executable_stack;
    load.winner = path;
    load.problem = "glibc refuses that from version 2.41";
  } else {
    load.alternatives = Copies(clues, load.soname).find();
  }
  return load;
}

}  // namespace gpuwhy
