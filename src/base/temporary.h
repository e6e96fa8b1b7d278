// Scratch space under TMPDIR or /var/tmp that is gone after any exit, SIGKILL included. On
// Windows it is under TMP.
#pragma once

#include "base/file.h"

namespace gpuwhy {

/// An open file that nothing else can find, or on Windows that goes when it is closed.
Result<Descriptor> temporary_file();

/// For tools that need a path. A child process removes it once this one lets go or ends. Windows
/// has none, as no tool is run there.
class TemporaryFolder {
 public:
  /// By default in the scratch folder.
  static Result<std::unique_ptr<TemporaryFolder>> make(std::string parent = "");
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  TemporaryFolder() = default;

  std::string path_;
  Descriptor lifeline_;
  int janitor_ = -1;
};

}  // namespace gpuwhy
