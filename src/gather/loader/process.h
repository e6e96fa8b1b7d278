// A model of one process under its system's loader. Nothing is mapped or run. Copying one is
// cheap, and is how another order of imports is tried.
#pragma once

#include "gather/loader/search.h"

namespace gpuwhy {

/// Where Windows looks for a DLL that is asked for by name, and for all that one needs.
enum class DllSearch {
  safe,      ///< as for Python's import and ctypes: its own folder and the added ones, and not PATH
  standard,  ///< plain LoadLibrary
  altered,   ///< as that, with its own folder in place of the program's
};

/// What a Windows process has done to its own search.
struct DllFolders {
  Strings added;    ///< by os.add_dll_directory
  std::string set;  ///< by SetDllDirectory
  Strings on_path;  ///< before the PATH that it was given
};

struct OpenMode {
  bool global = false;  ///< RTLD_GLOBAL
  bool lazy = false;    ///< RTLD_LAZY. Python and ctypes always use RTLD_NOW.
  std::string caller;   ///< the loaded object that calls dlopen; empty for the program
  DllSearch search = DllSearch::safe;
};

/// One start-up or dlopen. Unlike the real loader it goes on after a library is not found, so that
/// all that are missing get named.
struct Attempt {
  /// Their `need` is `import`, or `feature` for a function that fails only once it is called.
  std::vector<Load> loads;

  bool succeeded() const { return first_failure() == nullptr; }
  const Load* first_failure() const;
  /// The file that a request led to; empty if none. With no program, the C library comes before it.
  std::string winner_for(std::string_view name) const;
};

struct Mapped {
  const Object* object = nullptr;
  std::string path;  ///< as opened, which is what $ORIGIN comes from
  std::string origin;
  Strings names;                 ///< that it was requested by
  std::optional<size_t> loader;  ///< the object that needed it; none if it was opened by dlopen
  std::vector<size_t> needs;
  bool uses_driver = false;
};

class Process {
 public:
  /// Until start() succeeds there is no program. Symbols that a program might supply, those with
  /// no version, are then not checked.
  explicit Process(LoaderContext& context) : context_(&context) {}

  Attempt start(const std::string& program);
  /// A failed dlopen leaves the process as it was.
  Attempt dlopen(const std::string& name, const OpenMode& mode = {});

  const std::vector<Mapped>& mapped() const { return mapped_; }
  DllFolders& dll_folders() { return dll_folders_; }
  /// The first object whose file name matches a pattern; null if none is loaded.
  const Mapped* find(std::string_view pattern) const;

 private:
  friend class GlibcLoader;
  friend class DllLoader;

  LoaderContext* context_;
  std::vector<Mapped> mapped_;
  std::vector<size_t> global_;
  bool has_program_ = false;
  DllFolders dll_folders_;
};

}  // namespace gpuwhy
