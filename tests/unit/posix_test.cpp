// What only the Linux build does, or can be compared with.
#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>

#include "base/escape.h"
#include "base/process.h"

namespace gpuwhy {
namespace {

TEST(Escape, ARealShellGetsTheWordBack) {
  for (const std::string word :
       {"plain", "", "a b", "it's", "$(x) `y` *;~", "torch[a,b]>=2", "line\nbreak\\n'\xff", "=x"}) {
    const auto outcome =
        run_command({.arguments = {"bash", "-c", "printf '[%s]' " + shell_word(word)}});
    EXPECT_EQ(outcome.value().out, "[" + word + "]");
  }
}

TEST(Process, ReportsStatusSignalAndTimeLimit) {
  EXPECT_EQ(run_command({.arguments = {"sh", "-c", "exit 7"}})->status, 7);
  EXPECT_EQ(run_command({.arguments = {"sh", "-c", "kill -TERM $$"}})->signal, 15);
  EXPECT_TRUE(
      run_command({.arguments = {"sh", "-c", "yes"}, .time_limit = std::chrono::milliseconds(30)})
          ->timed_out);
  for (const char* missing : {"/no/such/program", "no-such-program"}) {
    const auto outcome = run_command({.arguments = {missing}});
    EXPECT_TRUE(!outcome && outcome.error().not_found()) << missing;
  }
}

TEST(Wildcards, MatchAsTheCLibrarysDo) {
  const Strings pieces{"a",    "b",           "1",     "-",    "]",     "*",
                       "*",    "?",           "[ab]",  "[!a]", "[^b]",  "[]a]",
                       "[a-]", "[[:digit:]]", "[0-9]", "\\*",  "[a\\]]"};
  const std::string letters = "aab1-]*[/";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int matched = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string pattern;
    std::string text;
    for (size_t left = random() % 5; left > 0; --left) pattern += pieces[random() % pieces.size()];
    for (size_t left = random() % 5; left > 0; --left) text += letters[random() % letters.size()];
    if (round % 10 == 0) pattern += "[a";
    const bool expected = ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    ASSERT_EQ(matches(pattern, text), expected) << pattern << " on " << text;
    matched += expected;
  }
  EXPECT_GT(matched, 2000);
}

}  // namespace
}  // namespace gpuwhy
