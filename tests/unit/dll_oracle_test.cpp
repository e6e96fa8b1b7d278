// The PE reader and the DLL search, against answers that tests/windows takes from pefile and Wine.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/file.h"
#include "base/path.h"
#include "gather/loader/binary_formats.h"


namespace gpuwhy {
namespace {

using Json = nlohmann::json;

Json oracles_answers(const char* variable) {
  const char* path = std::getenv(variable);
  return path ? Json::parse(read_input(path, size_t{1} << 30).value()) : Json();
}

TEST(Pe, ListsWhatPefileDoes) {
  const Json files = oracles_answers("GPUWHY_PEFILE_LISTS");
  if (files.empty()) GTEST_SKIP() << "tests/windows/test_real_dlls.py runs this";
  for (const auto& [path, expected] : files.items()) {
    const auto file = open_folder_tree("/")->open(path).value();
    const Pe pe = Pe::open(*file).value();
    Json imports = Json::array();
    const std::vector<PeImport> listed = pe.imports().value();
    for (const PeImport& import : listed)
      imports.push_back(Json::array({import.library, import.delayed, import.functions}));
    EXPECT_EQ(imports, expected["imports"]) << path;
    EXPECT_TRUE(Json(pe.exports().value().names) == expected["exports"]) << path;
    EXPECT_EQ(pe.file_version(), expected["version"]) << path;
  }
}

TEST(DllSearch, LoadsWhatWineDoes) {
  const Json cases = oracles_answers("GPUWHY_WINE_LOADS");
  if (cases.empty()) GTEST_SKIP() << "tests/windows/test_dll_search.py runs this";
  const auto tree = open_folder_tree("/");
  for (const Json& real : cases) {
    ObjectCache objects(*tree, Os::windows);
    LoaderContext context{objects, LoaderSystem(*tree, "x86_64", ""), {}, real["folder"]};
    context.format = &binary_format_of(Os::windows);
    context.windows = view_of_windows(*tree, real["variables"].get<StringMap>());
    Process process(context);
    bool loaded = process.start(real["program"]).succeeded();
    process.dll_folders() = {real["added"].get<Strings>(), real["set"].get<std::string>()};
    for (const Json& step : real["steps"])
      loaded = process.dlopen(step[0], {.search = step[1].get<DllSearch>()}).succeeded();
    std::set<std::string> mapped;
    for (const Mapped& dll : process.mapped())
      if (lower(base_name(dll.path)).starts_with("graph")) mapped.insert(dll.path);
    EXPECT_EQ(loaded, real["loaded"].get<bool>()) << real;
    EXPECT_EQ(Json(mapped), real["mapped"]) << real;
  }
}

}  // namespace
}  // namespace gpuwhy
