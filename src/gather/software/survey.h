// Reading one target: the state that the frameworks' readers share, and the steps they have in
// common.
#pragma once

#include <future>
#include <set>

#include "catalog/catalog.h"
#include "gather/software/libraries.h"
#include "gather/software/site.h"

namespace gpuwhy {

enum class Detail {
  for_verdict,
  full,  ///< also settings that take a search through a library, and GPU code that is not judged
};

struct SurveyOptions {
  const Tree& tree;
  const Catalog& catalog;
  StringMap variables;  ///< a whole environment
  std::string working_folder;
  Detail detail = Detail::for_verdict;
  std::string cpu =
      own_cpu();             ///< taken where the software offers several, or does not show its own
  bool uninstalled = false;  ///< there is no system around it, as for a wheel
  Strings arguments;         ///< that the program is started with
  Os system = Os::linux;     ///< whose build a pinned release stands for
  std::string python;        ///< the version that a project is judged for, if the user gave one
  /// To try a fix: in place of those that a service, a process or an activation would give it.
  std::optional<StringMap> loader_variables;
};

class Survey {
 public:
  /// `program` is what starts the process: Python, the program being checked, or nothing. `cpu`
  /// is used only where there is none.
  Survey(const SurveyOptions& options, Build& build, const std::string& program,
         const std::string& cpu);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const Tree& tree;
  const Catalog& catalog;
  const BinaryFormat& format;
  const Detail detail;
  const Strings arguments;
  Build& build;
  const Site site;
  ObjectCache objects;
  LoaderContext loader;
  /// The process just after start-up, and how start-up went.
  Process started;
  Attempt start_up;
  /// The process after each package's import, for the packages that are imported on top of it.
  std::map<std::string, Process> imported;

  /// A package with the version and requirements that its distribution's metadata gives.
  Package new_package(std::string name, Framework framework, std::string path,
                      const Installed* installed);
  bool is_claimed(const Installed& installed) const { return claimed_.contains(&installed); }
  /// Makes a distribution part of the next package to be added.
  void claim(const Installed* installed);

  std::string variable(std::string_view name) const { return lookup(loader.variables, name); }
  /// Of the whole environment, so not for what a manifest holds.
  std::string any_variable(std::string_view name) const { return lookup(all_variables_, name); }
  bool on_windows() const { return build.os == Os::windows; }
  const StringMap& all_variables() const { return all_variables_; }
  /// One of a package's own files, whose contents decide what it loads. If that cannot be read, the
  /// next package to be added has an unknown verdict.
  std::string text(const std::string& path) const { return tree.text(path, &unread_); }
  void note_unread(Unread entry) { unread_.push_back(std::move(entry)); }
  void add_package(Package package);
  bool has_gpu_code(const std::string& path) const {
    return !outline_of(tree, format, path).backends.empty();
  }

  /// For a package that turns out to have nothing to do with GPUs.
  void drop_package() {
    next_parts_.clear();
    unread_.clear();
  }

  /// Folders that hold libraries but that the loader does not search by itself.
  const Strings& other_library_folders();

  /// Records a name that a library was added by, and gives those that it had before.
  Strings note_name(const std::pair<uint64_t, uint64_t>& file, const std::string& path) const;

  /// Starts on a large library that a package is about to name, while the loading goes on.
  void expect_library(const std::string& path, Role role) const;
  /// Reads a library now, where its code decides what is loaded next.
  const Library& library(const std::string& path);
  /// Reads the code of every library that the packages name, and fills in what follows from it.
  void finish();

 private:
  Stubs stubs_for(Role role) const;
  /// Once for each path.
  Library take_library(const std::string& path, Stubs stubs) const;
  void read_libraries();

  mutable UnreadList unread_;
  mutable std::map<std::pair<uint64_t, uint64_t>, Strings> names_;
  StringMap all_variables_;
  std::set<const Installed*> claimed_;
  std::vector<const Installed*> next_parts_;
  std::map<std::string, std::vector<const Installed*>> parts_;
  std::optional<Strings> other_folders_;
  std::map<std::string, Library> libraries_;
  // Last, as their threads use the other members.
  mutable std::map<std::pair<std::string, Stubs>, std::future<Library>> expected_;
};

/// Names a library for Survey::finish to read, unless the package has it already or it is missing.
void add_library(const Survey& survey, Package& package, const std::string& path, Role role,
                 std::optional<size_t> variant = std::nullopt);

}  // namespace gpuwhy
