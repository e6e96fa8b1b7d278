#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "binaries.h"
#include "formats/c_header.h"
#include "formats/constants.h"
#include "formats/elf.h"
#include "formats/gpu_code.h"
#include "formats/python_files.h"

namespace gpuwhy::test {
namespace {

Library scan(const std::string& file) { return scan_gpu_code(MemorySource(file)).library; }

std::string summary(const Library& library) {
  Strings parts;
  for (const CodeEntry& entry : total_code(library))
    parts.push_back(
        strf("{} {} x{}", to_string(entry.code.arch), to_string(entry.code.kind), entry.count));
  return join(parts, ", ") + library.damage;
}

std::string msgpack(const char* json) {
  const auto bytes = nlohmann::json::to_msgpack(nlohmann::json::parse(json));
  return {bytes.begin(), bytes.end()};
}

std::string kpack_archive() {
  return "KPAK" + u32(1) + u64(64) + std::string(48, '\0') +
         msgpack(
             R"({"gfx_arches": ["gfx1100"], "toc": {"lib/a.so#0": {"gfx1100": {"ordinal": 0, "original_size": 7}},
                                                     "lib/a.so#1": {"gfx1100": {"ordinal": 1, "original_size": 9}}}})");
}

std::string mixed_library() {
  const std::string plain = bundle({"gfx90a", "gfx1030"});
  return elf_with(
      {{".nv_fatbin", fatbin(fatbin_entry(2, 80, kZstd) + fatbin_entry(2, 90, kLz4) +
                             fatbin_entry(1, 90, 0, ".version 8.7 .entry k"))},
       {".hip_fatbin", plain + compressed_bundle(1, 0, plain) + compressed_bundle(1, 1, plain) +
                           compressed_bundle(3, 1, plain)},
       {".rocm_kpack_ref",
        msgpack(
            R"({"kernel_name": "lib/a.so", "kpack_search_paths": ["../.kpack/a_@GFXARCH@.kpack"]})")}});
}

TEST(Fatbin, ReadsKindsSuffixesAndGroups) {
  const std::string common = fatbin(fatbin_entry(2, 80) + fatbin_entry(1, 80, 0, ".entry"));
  const Library library = scan(
      elf_with({{".nv_fatbin", common + common +
                                   fatbin(fatbin_entry(2, 90, kSuffixA) +
                                          fatbin_entry(2, 120, kSuffixF) + fatbin_entry(8, 75))}}));
  EXPECT_EQ(summary(library),
            "sm_75 lto x1, sm_80 native x2, sm_80 ptx x2, sm_90a native x1, sm_120f native x1");
  ASSERT_EQ(library.groups.size(), 2U);
  EXPECT_EQ(library.groups[0].containers, 2U);
  EXPECT_EQ(library.groups[0].entries[1].code.ptx_version, "8.7");
}

TEST(Fatbin, TellsStubsFromKernelsUnderEachCompression) {
  for (const uint64_t flags : {uint64_t{0}, kLz4, kZstd})
    for (const bool has_kernel : {false, true})
      EXPECT_EQ(scan(fatbin(fatbin_entry(2, 52, flags, cubin(has_kernel)))).groups.at(0).stub,
                !has_kernel)
          << flags;
}

TEST(Fatbin, OpensASmallContainerWhereOnlyItCanTellThatAGpuIsServed) {
  const auto served = [](const std::string& file, Stubs stubs) {
    Strings archs;
    for (const CodeGroup& group : scan_gpu_code(MemorySource(file), stubs).library.groups)
      for (const CodeEntry& entry : group.entries)
        if (!group.stub) add_once(archs, to_string(entry.code.arch));
    return archs;
  };
  const std::string file = fatbin(fatbin_entry(2, 80)) + fatbin(fatbin_entry(2, 80)) +
                           fatbin(fatbin_entry(2, 52, 0, cubin(false))) +
                           fatbin(fatbin_entry(2, 80) + fatbin_entry(2, 90));
  for (const Stubs stubs : {Stubs::each, Stubs::where_telling})
    EXPECT_EQ(served(file, stubs), (Strings{"sm_80", "sm_90"}));
}

TEST(Fatbin, CountsRelocatableCodeOnlyOnItsOwn) {
  const std::string old = fatbin(fatbin_entry(2, 70));
  EXPECT_EQ(summary(scan(elf_with({{"__nv_relfatbin", old}}))), "sm_70 native x1");
  EXPECT_EQ(summary(scan(
                elf_with({{"__nv_relfatbin", old}, {".nv_fatbin", fatbin(fatbin_entry(2, 80))}}))),
            "sm_80 native x1");
}

TEST(Fatbin, NamesTheOffsetOfAFaultAndKeepsWhatCameBefore) {
  const std::string good = fatbin(fatbin_entry(2, 80));
  for (const std::string& bad : {std::string(32, 'x'), std::string(8192, '\0') + good}) {
    const Library library = scan(good + bad);
    EXPECT_EQ(library.damage, strf("corrupt fatbin container at offset {:#x}", good.size()));
    EXPECT_EQ(library.groups.size(), 1U);
  }
  EXPECT_EQ(summary(scan(good + std::string(24, '\0') + good)), "sm_80 native x2");
}

TEST(Bundle, ReadsEveryVersionAndMethodBackToBack) {
  const std::string plain = bundle({"gfx942:sramecc+:xnack-", "gfx11-generic", "amdgcnspirv"});
  std::string section = plain + std::string(5, '\0');
  for (const int version : {1, 2, 3})
    for (const int method : {0, 1}) section += compressed_bundle(version, method, plain);
  EXPECT_EQ(summary(scan(elf_with({{".hip_fatbin", section}}))),
            "gfx942:sramecc+:xnack- native x7, amdgcnspirv spirv x7, gfx11-generic native x7");
}

TEST(Bundle, AnUnknownVersionOrTargetIsNotPassedOver) {
  EXPECT_PRED2(contains, scan(compressed_bundle(4, 1, bundle({"gfx90a"}))).damage, "version 4");
  EXPECT_PRED2(contains, scan(bundle({"nonsense"})).damage, "unknown target");
}

TEST(Kpack, ReadsArchivesAndReferences) {
  EXPECT_EQ(summary(scan(kpack_archive())), "gfx1100 native x2");
  const GpuCodeScan library = scan_gpu_code(MemorySource(mixed_library()));
  EXPECT_EQ(library.kpack->kernel_name, "lib/a.so");
  EXPECT_EQ(library.library.kpack_paths, Strings{"../.kpack/a_@GFXARCH@.kpack"});
  EXPECT_PRED2(contains, scan("KPAK" + u32(1) + u64(16) + std::string(100000, '\x91')).damage,
               "corrupt kpack index");
}

TEST(AnyFile, TruncatedAtEveryLengthIsReportedWithAnOffset) {
  for (const std::string& whole :
       {mixed_library(), kpack_archive(), fatbin(fatbin_entry(2, 80)),
        compressed_bundle(1, 1, bundle({"gfx90a"})), bundle({"gfx90a"})}) {
    ASSERT_EQ(scan(whole).damage, "");
    for (size_t length = 0; length < whole.size(); ++length)
      ASSERT_PRED2(contains, scan(whole.substr(0, length)).damage, "offset 0x") << length;
  }
}

TEST(AnyFile, SurvivesAChangeToEveryByte) {
  const std::string whole = mixed_library();
  size_t noticed = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const char value : {'\0', '\x7f', '\xff'}) {
      std::string changed = whole;
      changed[at] = value;
      noticed += scan(changed).damage.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(noticed, whole.size() / 2);
}

TEST(Elf, FindsStringsAcrossBlockBoundaries) {
  const std::string padding((1 << 20) - 8, '\0');
  const MemorySource file(
      elf_with({{".rodata", padding + std::string("sm_80 sm_90 sm_100\0\1sm_75\1", 26)}}));
  EXPECT_EQ(find_strings(file, "sm_").value(), Strings{"sm_80 sm_90 sm_100"});
}

TEST(Headers, ReadBuildStringsOfBothSpellings) {
  const StringMap settings = parse_build_strings(R"X(#define CAFFE2_BUILD_STRINGS { \
    {"A", "say \"x\""}, \
    {"EMPTY", ""}, \
    {"B", R"PYT(-D{"q" (y))PYT"}, })X");
  EXPECT_EQ(settings, (StringMap{{"A", "say \"x\""}, {"B", "-D{\"q\" (y)"}}));
  EXPECT_EQ(parse_defines("#define ON() 1\n# define N 12 // twelve\n/* #undef M */"),
            (StringMap{{"ON", "1"}, {"N", "12"}}));
}

TEST(PythonFiles, ReadConstantsAndMetadata) {
  EXPECT_EQ(parse_assignments("__version__ = '2.1'\ncuda: Optional[str] = \"12.9\"  # it's\nhip = "
                              "None\n  inner = 'x'\ndebug = False\r\n"),
            (StringMap{{"__version__", "2.1"}, {"cuda", "12.9"}, {"debug", "False"}}));
  EXPECT_EQ(
      parse_core_metadata("Name: a\r\nRequires-Dist: b==1\r\n\r\nRequires-Dist: in the description")
          .requirements,
      Strings{"b==1"});
  const auto files =
      parse_record("\"a,b/x.so\",sha256=abc,12\na/y.py,sha256=d,3\nz.so,,\n,\n", {".so"});
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(files[0].path, "a,b/x.so");
  EXPECT_EQ(files[0].size, 12U);
}

}  // namespace
}  // namespace gpuwhy::test
