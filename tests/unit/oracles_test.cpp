// Inner parts, against answers that the Python tests take from pefile, Wine and `packaging`.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/file.h"
#include "base/path.h"
#include "base/version.h"
#include "gather/loader/binary_formats.h"
#include "model/requirement.h"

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
    EXPECT_EQ(pe.file_version(), expected["version"].get<std::string>()) << path;
  }
}

TEST(Requirements, HoldWherePackagingSays) {
  const Json cases = oracles_answers("GPUWHY_PACKAGING_ANSWERS");
  if (cases.empty()) GTEST_SKIP() << "tests/cli/test_specifiers.py runs this";
  const auto as_json = [](const Result<bool>& answer) { return answer ? Json(*answer) : Json(); };
  for (const Json& c : cases["versions"])
    EXPECT_EQ(as_json(satisfies(c[0].get<std::string>(), c[1].get<std::string>())), c[2]) << c;
  for (const Json& c : cases["markers"]) {
    const Platform platform{c["python"], c["cpu"], c["windows"] == true ? Os::windows : Os::linux,
                            c["extras"].get<Strings>(), c["groups"].get<Strings>()};
    EXPECT_EQ(as_json(evaluate_marker(c["marker"].get<std::string>(), platform)), c["holds"]) << c;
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
      loaded = loaded && process.dlopen(step[0], {.search = step[1].get<DllSearch>()}).succeeded();
    std::set<std::string> mapped;
    for (const Mapped& dll : process.mapped())
      if (lower(base_name(dll.path)).starts_with("graph")) mapped.insert(dll.path);
    EXPECT_EQ(loaded, real["loaded"].get<bool>()) << real;
    // After a failure Wine keeps some of what it had loaded by then.
    EXPECT_TRUE(!loaded || Json(mapped) == real["mapped"]) << real;
  }
}

}  // namespace
}  // namespace gpuwhy
