// The readers of each form of project file.
#pragma once

#include <functional>

#include "formats/config/datum.h"
#include "model/project.h"

namespace gpuwhy {

inline constexpr size_t kLargestProjectFile = size_t{16} << 20;
inline constexpr size_t kMostListed = 20'000;
inline constexpr size_t kMostIndexes = 16;

class TextFile {
 public:
  TextFile(std::string path, std::string text);

  const std::string& path() const { return path_; }
  /// With a newline for each kind of line end.
  const std::string& text() const { return text_; }
  int line_count() const { return static_cast<int>(starts_.size()); }
  std::string_view text_of(int number) const;
  FileLine line(int number) const;
  /// The path of a file that this one names.
  std::string beside(std::string_view name) const;

 private:
  std::string path_;
  std::string text_;
  std::vector<size_t> starts_;
};

/// Those in its URLs. A line that has any is never shown, and so never edited.
std::string hide_credentials(std::string text);

/// What one target's readers may look at.
class ProjectFiles {
 public:
  using Read = std::function<Result<std::string>(const std::string& path)>;
  ProjectFiles(Read read, StringMap shell) : variables(std::move(shell)), read_(std::move(read)) {}

  /// At most 200 files and 64 MiB in all, which also ends any loop of includes.
  Result<TextFile> open(const std::string& path);

  const StringMap variables;

 private:
  Read read_;
  int opened_ = 0;
  size_t bytes_ = 0;
};

/// The arguments of one `pip install`, with those in the files that they name.
class PipReader {
 public:
  PipReader(ProjectFiles& files, Project& project)
      : files_(files), project_(project), first_(project.entries.size()) {}

  Result<void> read_file(const TextFile& file, bool constrains = false);
  Result<void> read_line(std::string_view text, const FileLine& line, bool constrains = false);
  /// `place` finds a file that they name.
  using Place = std::function<std::string(const std::string&)>;
  Result<void> read_arguments(const Strings& arguments, const FileLine& line, const Place& place);
  /// Gives the packages the indexes, which hold for all of them. uv stops at the first that has
  /// one.
  void finish(bool by_uv = false);

 private:
  Result<void> read_requirement(const std::string& text, const std::string& written,
                                const FileLine& line, const Place& place, bool constrains);
  Result<void> read_option(std::string_view option, const std::string& value, const FileLine& line,
                           const Place& place);

  ProjectFiles& files_;
  Project& project_;
  size_t first_;
  std::optional<PackageIndex> main_index_;
  std::vector<PackageIndex> more_indexes_;
};

/// Fails if it is no requirement.
Result<Listed> listed_from(const std::string& text, FileLine line);

/// $NAME, ${NAME} and ${NAME:-WORD} with their kin. One that is unset, with no default, is added to
/// `unset`.
std::string expand_variables(std::string_view text, const StringMap& variables, Strings& unset);

Result<void> read_requirements(ProjectFiles& files, const TextFile& file, Project& project);
Result<void> read_pyproject(ProjectFiles& files, const TextFile& file, const Datum& toml,
                            Project& project);
Result<void> read_lock(const TextFile& file, const Datum& toml, Project& project);
Result<void> read_conda_file(ProjectFiles& files, const TextFile& file, const Datum& yaml,
                             Project& project);
/// "pytorch=2.1=*cuda*".
Listed conda_package(const std::string& text, FileLine line);

struct DockerBuild {
  std::string context;
  std::string stage;
  StringMap arguments;
};
Result<void> read_dockerfile(ProjectFiles& files, const TextFile& file, const DockerBuild& build,
                             Project& project);

/// One for each service.
Result<std::vector<Project>> read_compose(ProjectFiles& files, const TextFile& file);

/// A file of any form but Compose's, which its name or else its text shows.
Result<Project> read_project_file(ProjectFiles& files, const TextFile& file,
                                  const Strings& extras = {});

}  // namespace gpuwhy
