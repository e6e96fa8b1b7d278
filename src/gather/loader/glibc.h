// glibc's dynamic loader, at work on one Process.
#pragma once

#include "gather/loader/process.h"

namespace gpuwhy {

class GlibcLoader {
 public:
  explicit GlibcLoader(Process& process)
      : context_(process.context_),
        mapped_(process.mapped_),
        global_(process.global_),
        has_program_(process.has_program_) {}

  Attempt start(const std::string& program);
  Attempt dlopen(const std::string& name, const OpenMode& mode);

 private:
  struct Request {
    std::string name;
    std::optional<size_t> requester;
    int depth = 0;
    bool by_dlopen = false;
  };

  std::optional<size_t> program() const {
    return has_program_ ? std::optional<size_t>(0) : std::nullopt;
  }
  std::optional<size_t> by_name(std::string_view name) const;
  std::vector<SearchPath> search_paths(std::optional<size_t> requester) const;
  Found locate(const std::string& name, std::optional<size_t> requester) const;
  std::optional<size_t> map(const Request& request, Attempt& attempt);
  void map_needs(size_t first, bool by_dlopen, Attempt& attempt);
  void preload(Attempt& attempt);
  void finish_start(Attempt& attempt);
  Attempt start_unknown_program();
  std::vector<size_t> closure(size_t root) const;
  bool refuses_executable_stack(bool by_dlopen) const;

  // In binding.cpp.
  bool aborts_lookup(const Import& wanted, const std::vector<size_t>& scope,
                     const std::vector<const SymbolTable*>& tables) const;
  void check_versions(size_t first, Attempt& attempt) const;
  void bind(size_t first, const std::vector<size_t>& scope, bool lazy, Attempt& attempt) const;
  void report_unbound(size_t index, const std::vector<Import>& unbound, bool lazy,
                      Attempt& attempt) const;

  LoaderContext* context_;
  std::vector<Mapped>& mapped_;
  std::vector<size_t>& global_;
  bool& has_program_;
};

}  // namespace gpuwhy
