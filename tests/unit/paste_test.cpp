#include "gather/paste/paste.h"

#include <gtest/gtest.h>

#include "gather/paste/keys.h"
#include "gather/paste/lines.h"
#include "judge/explain/explain.h"

namespace gpuwhy {
namespace {

Strings lines_of(std::string_view bytes, size_t chunk) {
  Strings lines;
  LineReader reader([&](Line line) { lines.push_back(std::move(line.text)); });
  for (size_t at = 0; at < bytes.size(); at += chunk)
    EXPECT_TRUE(reader.feed(bytes.substr(at, chunk)));
  EXPECT_TRUE(reader.finish());
  return lines;
}

TEST(Paste, LinesDoNotDependOnWhereReadsEnd) {
  std::string utf16 = "\xff\xfe";
  // "a", U+1F600 as a surrogate pair, CR and LF.
  for (int i = 0; i < 600; ++i) utf16.append("a\0\x3d\xd8\x00\xde\r\0\n\0", 10);
  Strings expected(600, "a\U0001F600");
  expected.emplace_back();
  for (const size_t chunk : {1, 3, 4097, 65536}) EXPECT_EQ(lines_of(utf16, chunk), expected);
}

TEST(Paste, AWindowsPathIsNotUnescaped) {
  EXPECT_EQ(lines_of(R"(C:\env\nvidia\numpy)", 64), Strings{R"(C:\env\nvidia\numpy)"});
  EXPECT_EQ(lines_of(R"("one\ntwo\n",)", 64), (Strings{"one", "two"}));
}

TEST(Paste, APatternsKeysAreWhatNoMatchCanLack) {
  EXPECT_EQ(keys_of(R"(^No (?:CUDA|HIP) GPUs?\b)"), (Strings{"nohipgpu", "nocudagpu"}));
  EXPECT_EQ(keys_of(R"((?i)a\d+(?:long word)?b+ [Cc]ode\.x*)"), Strings{"code."});
  EXPECT_EQ(keys_of(R"(one[a-c]{2,3}|(two|[^x]three)+?)"), (Strings{"one", "two", "three"}));
  EXPECT_EQ(keys_of(R"(word|\d+)"), Strings{""});
}

TEST(Paste, AKeyIsFoundWhereverItsLineWasBroken) {
  KeyIndex index;
  index.add("no kernel image");
  index.add("gfx\\d+");
  const std::vector<std::vector<uint32_t>> expected{{3}, {}};
  EXPECT_EQ(index.places_in("a: No ker\nnel  image, gf-x1"), expected);
}

TEST(Paste, TextCutShortAnywhereIsStillExplained) {
  const std::string_view text =
      "CUDA error: system not yet initialized\n"
      "name, memory.total [MiB]\nNVIDIA L4, 23034 MiB\n"
      "01:00.0 3D controller: NVIDIA Corporation Device [10de:27b8] (rev a1)\n"
      "Name: gfx1030\nMarketing Name: AMD Instinct MI210\nHSA_OVERRIDE_GFX_VERSION=10.3.0\n"
      "HIP error: invalid device function\nSuccessfully installed torch-2.5.1+rocm6.2 jax-0.6.2\n"
      "/a/libcudnn.so.9: cannot open shared object file\nnvidia-cudnn-cu12==9.1.0\n";
  const Catalog& catalog = Catalog::built_in();
  for (size_t length = text.find('\n'); length <= text.size(); length += 13) {
    const auto paste = read_paste(catalog, text.substr(0, length));
    ASSERT_TRUE(paste);
    EXPECT_EQ(explain(catalog, *paste, nullptr).report.findings.at(0).code, Code::fabric_manager);
  }
}

}  // namespace
}  // namespace gpuwhy
