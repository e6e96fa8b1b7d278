// Windows' loader, at work on one Process. See Microsoft's "Dynamic-link library search order".
#pragma once

#include "gather/loader/process.h"

namespace gpuwhy {

class DllLoader {
 public:
  explicit DllLoader(Process& process) : context_(*process.context_), process_(process) {}

  Attempt start(const std::string& program);
  Attempt open(const std::string& name, const OpenMode& mode);

 private:
  using Places = std::vector<std::pair<Via, std::string>>;

  Places places_for(DllSearch search, const std::string& own_folder) const;
  void search(const Places& places, Load& load) const;
  void settle_absent(const Places& places, Load& load) const;
  const Object* map(const std::string& name, const std::string& requester, int depth,
                    const Places& places, Attempt& attempt);
  void map_imports(const Mapped& importer, int depth, const Places& places, Attempt& attempt);

  LoaderContext& context_;
  Process& process_;
};

/// Gives each load that failed the other copies in `folders` and on PATH.
void find_dll_alternatives(LoaderContext& context, const Strings& folders, Attempt& attempt);

}  // namespace gpuwhy
