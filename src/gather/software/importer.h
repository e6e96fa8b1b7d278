// Replays what one package loads, in its order, and records each step in the build.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

struct LoadOptions {
  Need need = Need::import;
  std::string feature;  ///< what stops working, for Need::feature
  std::string caller;   ///< the loaded library that calls dlopen
  bool global = false;
  bool lazy = false;
  bool guessed = false;  ///< as in Load
  DllSearch search = DllSearch::safe;
};

class Importer {
 public:
  /// Starts from the process that `package.parent` left, or from Python's start-up.
  Importer(Survey& survey, Package& package);
  /// Starts a program of the package's own.
  Importer(Survey& survey, Package& package, const std::string& program);

  /// False once the package's import has failed, or that of what it runs on. Later steps are then
  /// skipped, as they would never be reached.
  bool ok() const { return ok_; }
  Process& process() { return process_; }

  /// An extension module, by its name within a folder. Returns its path.
  std::string import(const std::string& folder, const std::string& name,
                     const LoadOptions& options = {});
  /// By its path: as `import` if it is tagged for a Python, and otherwise as `load`.
  void import_or_load(const std::string& path, const LoadOptions& options = {});
  /// What a dlopen would do now. Nothing is loaded or recorded.
  Attempt rehearse(const std::string& name, const OpenMode& mode = {}) const {
    return Process(process_).dlopen(name, mode);
  }
  /// A dlopen by path or soname.
  bool load(const std::string& name, const LoadOptions& options = {});
  /// A dlopen whose failure the package ignores. It is recorded only if it succeeds, or would
  /// crash.
  bool try_load(const std::string& name, const LoadOptions& options = {});
  /// Records an attempt that the caller made on process().
  bool record(Attempt attempt, const LoadOptions& options);

  /// What `replay` loads, and the libraries that it adds, count only where the judge chooses this
  /// variant. Each variant starts from the process as it is now, and leaves it so.
  void add_variant(Variant variant, const std::function<void()>& replay);
  /// One of the package's own libraries, of the variant that is being added, if any.
  void add_own_library(const std::string& path);

  /// Python code that users can run first, and the process that it leaves. A load that fails for
  /// lack of a library is tried after each of these.
  void allow_prelude(std::string code, Process process);
  void allow_torch_first();

  /// The parts that cuDNN opens for its first convolution, if cuDNN is loaded.
  void load_cudnn_parts();
  /// Notes a cuDNN that is older than the one that `installed` asks for, and so was built against.
  void refuse_older_cudnn(const Installed* installed, std::string feature = "");
  /// The driver library, as the CUDA runtime opens it from `caller`.
  void load_driver(const std::string& caller);
  /// Marks the point that packages imported on top of this one start from.
  void import_finished();
  /// Adds the package to the build, by default with the vendor libraries that were loaded.
  void finish(bool with_vendor_libraries = true);

 private:
  std::span<const Load> own_loads() const;
  void note_glibc();
  void add_vendor_libraries();
  void disown_if_foreign();

  Survey& survey_;
  Package& package_;
  Process process_;
  size_t first_load_ = survey_.build.loads.size();  // those before it are other packages'
  std::string absent_parent_;
  size_t inherited_ = 0;
  bool ok_ = true;
  std::optional<size_t> variant_;
  std::vector<Mapped> mapped_by_variants_;
  std::vector<std::pair<std::string, OpenMode>> opened_;
  std::vector<std::pair<std::string, Process>> preludes_;
};

}  // namespace gpuwhy
