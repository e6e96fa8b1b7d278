// A model of one process under its system's loader. Nothing is mapped or run. Copying one is
// cheap, and is how another order of imports is tried.
#pragma once

#include "gather/loader/search.h"

namespace gpuwhy {

struct OpenMode {
  bool global = false;  ///< RTLD_GLOBAL
  bool lazy = false;    ///< RTLD_LAZY. Python and ctypes always use RTLD_NOW.
  std::string caller;   ///< the loaded object that calls dlopen; empty for the program
};

/// One start-up or dlopen. Unlike the real loader it goes on after a library is not found, so that
/// all that are missing get named.
struct Attempt {
  /// Their `need` is `import`, or `feature` for a function that fails only once it is called.
  std::vector<Load> loads;

  bool succeeded() const { return first_failure() == nullptr; }
  const Load* first_failure() const;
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
  /// The first object whose file name matches a pattern; null if none is loaded.
  const Mapped* find(std::string_view pattern) const;

 private:
  friend class GlibcLoader;

  LoaderContext* context_;
  std::vector<Mapped> mapped_;
  std::vector<size_t> global_;
  bool has_program_ = false;
};

}  // namespace gpuwhy
