#include <gtest/gtest.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/system.h"
#include "base/temporary.h"
#include "base/version.h"

namespace gpuwhy {
namespace {

TEST(Version, OrdersByNumberThenStage) {
  const Strings ascending{"",     "2.9.1",        "2.10.0.dev3", "2.10.0a1", "2.10.0rc2",
                          "2.10", "2.10.0.post1", "7.2",         "7.14",     "10.0"};
  for (size_t i = 1; i < ascending.size(); ++i)
    EXPECT_LT(Version(ascending[i - 1]), Version(ascending[i])) << ascending[i];
  EXPECT_EQ(Version("580"), Version("580.00.0+local"));
}

TEST(Version, MeetsLimits) {
  const std::tuple<const char*, const char*, bool> cases[] = {
      {"2.10.0+cu128", "==2.10.0", true},
      {"2.10.0+cu128", "==2.10.0+cpu", false},
      {"2.10.1", "==2.10.*", true},
      {"2.1.0", "==2.10.*", false},
      {"2.5.1", ">=2.4,!=2.5.*", false},
      {"3.9.2", "~=3.9.0", true},
      {"3.10", "~=3.9.0", false},
      {"2.11", "<2.11", false},
      {"1", "", true}};
  for (const auto& [version, limits, expected] : cases)
    EXPECT_EQ(satisfies(version, limits).value(), expected) << version << limits;
  EXPECT_FALSE(satisfies("1", "=1").has_value());
  EXPECT_FALSE(satisfies("1", "==latest").has_value());
}

TEST(Version, IsFoundInABanner) {
  EXPECT_EQ(find_version("NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19."),
            "535.104.05");
  EXPECT_EQ(find_version("no number 5. here"), "");
}

TEST(Escape, KeepsControlCodesFromTheTerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff\xc2\x9b é"), R"(a\x1b[2J\x0a\xff\xc2\x9b é)");
}

TEST(Text, SortsNumbersByValue) {
  Strings names{"card10", "card2", "card", "card02x"};
  std::ranges::sort(names, natural_less);
  EXPECT_EQ(names, (Strings{"card", "card2", "card02x", "card10"}));
}

TEST(Path, KnowsFoldersAndLibraryNames) {
  EXPECT_EQ(normalize("/a//b/./../../../c/"), "/c");
  EXPECT_TRUE(is_under("/usr/lib/x", "/usr/lib"));
  EXPECT_FALSE(is_under("/usr/lib64/x", "/usr/lib"));
  EXPECT_TRUE(is_library_name("libz.so.1.2"));
  EXPECT_FALSE(is_library_name("libz.so.1.hmac"));
}

TEST(Path, StopsAtADrive) {
  EXPECT_TRUE(is_absolute("C:/Users"));
  for (const char* relative : {"", "C:", "C:x", "oci:/x", "a/b"})
    EXPECT_FALSE(is_absolute(relative)) << relative;
  EXPECT_EQ(path_join("D:/work", "C:/x"), "C:/x");
  EXPECT_EQ(parent_of("C:/Users"), "C:/");
  EXPECT_EQ(parent_of("C:/"), "C:/");
  EXPECT_TRUE(is_root("C:/") && is_root("/") && !is_root("C:/Users") && !is_root(""));
  EXPECT_EQ(normalize("C:/a/../../b//c/."), "C:/b/c");
  EXPECT_TRUE(is_under("C:/WINDOWS/system32/x.dll", "C:/Windows/System32"));
  EXPECT_FALSE(is_under("/USR/lib/x", "/usr/lib"));
}

TEST(Path, HasSharesOnlyOnWindowsAndNeverInAnArchive) {
  EXPECT_EQ(normalize("//server/share/a/../../b"), kOnWindows ? "//server/share/b" : "/server/b");
  EXPECT_EQ(parent_of("//server/share/x"), "//server/share");
  EXPECT_EQ(parent_of("//server/share"), kOnWindows ? "//server/share" : "//server");
  EXPECT_EQ(normalize("//server/share/"), kOnWindows ? "//server/share" : "/server/share");
  EXPECT_EQ(normalize_within("//usr/lib/../../../x"), "/x");
  EXPECT_EQ(normalize_within("C:/x"), "/C:/x");
}

TEST(Path, IsRespeltFromWindows) {
  EXPECT_EQ(from_windows(R"(c:\Users\me)"), "C:/Users/me");
  EXPECT_EQ(from_windows(R"(\\?\C:\long)"), "C:/long");
  EXPECT_EQ(from_windows(R"(\\?\UNC\server\share\x)"), "//server/share/x");
  EXPECT_EQ(from_windows(R"(.\venv)"), "./venv");
  EXPECT_EQ(typed_path(R"(a\b)"), kOnWindows ? "a/b" : R"(a\b)");
}

TEST(FileSource, GivesTheSameBytesInAnyOrderAndSize) {
  std::string plain;
  for (uint32_t at = 0; at < 300'000; ++at) plain += static_cast<char>(at * at >> 7);
  auto file = temporary_file().value();
  ASSERT_TRUE(write_all(file.get(), plain));
  const auto source = file_source(std::move(file), plain.size());
  for (const size_t stride : {1, 61, 1500, 4095, 70'001, 299'990})
    for (size_t step = 0, at = 0; step < 2000; ++step, at = (at + stride) % plain.size()) {
      const size_t count = std::min(step % 1100, plain.size() - at);
      ASSERT_TRUE(source->read(at, count, "part").value() == plain.substr(at, count)) << at;
    }
}

TEST(FileSource, SaysSoIfTheFileShrinks) {
  auto file = temporary_file().value();
  ASSERT_TRUE(write_all(file.get(), "only this is left"));
  const auto source = file_source(std::move(file), 1000);
  EXPECT_TRUE(source->read(0, 17, "start"));
  EXPECT_EQ(source->read(10, 20, "rest").error().message,
            "the file shrank to offset 0x11 while it was being read");
}

}  // namespace
}  // namespace gpuwhy
