#include <gtest/gtest.h>
#include <zlib.h>

#include "base/path.h"
#include "base/temporary.h"
#include "binaries.h"
#include "formats/gpu_code.h"
#include "gather/archive/image_layout.h"
#include "tree/sieved_copy.h"

namespace gpuwhy {
namespace {

char byte_at(uint64_t offset) { return static_cast<char>(offset / 4099); }

std::string with_gzip(std::string plain, std::string name = "") {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  gz_header header{.name = reinterpret_cast<Bytef*>(name.data()), .hcrc = 1};
  deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

TEST(Inflater, TakesGzipInTwoPiecesCutAnywhereAndStopsAtItsEnd) {
  const std::string packed = with_gzip("some layer of an image", "layer.tar");
  const std::string input = packed + "the next stream";
  for (size_t cut = 1; cut < packed.size(); ++cut) {
    const auto inflater = Inflater::make(Compression::gzip, 0);
    std::string out(100, '\0');
    const auto first = inflater->step(input.substr(0, cut), out).value_or(Inflater::Step());
    const auto second =
        inflater->step(input.substr(first.consumed), std::span(out).subspan(first.produced))
            .value_or(Inflater::Step());
    ASSERT_TRUE(second.finished) << cut;
    EXPECT_EQ(first.consumed + second.consumed, packed.size()) << cut;
    EXPECT_EQ(out.substr(0, first.produced + second.produced), "some layer of an image");
  }
}

TEST(Unpacker, JoinsGzipStreamsAndTestsEachChecksum) {
  const auto size_of = [](const std::string& packed) {
    return Unpacker(std::make_shared<MemorySource>(packed), Compression::gzip, 100).finish();
  };
  const std::string one = with_gzip("one");
  EXPECT_EQ(size_of(one + with_gzip("three") + std::string(9, '\0')).value_or(0), 8U);
  for (size_t from_end = 1; from_end <= 8; ++from_end) {
    std::string wrong = one;
    wrong[one.size() - from_end] ^= 1;
    EXPECT_FALSE(size_of(wrong + one)) << from_end;
    EXPECT_FALSE(size_of(one.substr(0, one.size() - from_end))) << from_end;
  }
}

TEST(SievedCopy, LeavesOutMostGpuCodeAndNothingThatIsScanned) {
  using namespace test;
  const auto entry = [](int sm, size_t size) {
    return fatbin_entry(2, sm, 0, cubin() + std::string(size, static_cast<char>(sm)));
  };
  const std::string sample = "Cuda compilation tools, release 12.8" + std::string(20'000, ' ');
  const std::string large = fatbin(entry(80, 90'000) + entry(90, 200'000));
  const std::string whole =
      elf_with({{".nv_fatbin", large + large + std::string(64, '\0') + large +
                                   fatbin(fatbin_entry(2, 75, 0, sample)) + large}});
  for (const size_t at_once : {size_t{4099}, size_t{100'000}, whole.size()}) {
    SievedCopy copy(temporary_file().value(), true);
    for (size_t at = 0; at < whole.size(); at += at_once) {
      std::string block = whole.substr(at, at_once);
      ASSERT_TRUE(copy.append(block));
    }
    copy.finish();
    const Library library = scan_gpu_code(copy).library;
    EXPECT_EQ(library.damage, "");
    EXPECT_EQ(library.cuda_version, "12.8");
    EXPECT_EQ(library.groups.at(0).containers, 4U);
    size_t held = 0;
    for (size_t at = 0; at + 100 < whole.size(); at += 100)
      if (const auto part = copy.read(at, 100, "part")) {
        held += 100;
        ASSERT_TRUE(*part == whole.substr(at, 100)) << at;
      }
    // A header that two blocks share costs the rest of its container.
    EXPECT_LT(held, whole.size() / 3) << at_once;
  }
}

TEST(Unpacker, ReadsGzipInAnyOrderAcrossItsSavedPoints) {
  constexpr uint64_t kSize = uint64_t{4099} * 34000;
  std::string plain;
  for (uint64_t at = 0; at < kSize; at += 4099) plain.append(4099, byte_at(at));
  const auto source = std::make_shared<MemorySource>(with_gzip(plain));
  Unpacker data(source, Compression::gzip, kSize);
  ASSERT_EQ(data.finish().value_or(0), kSize);
  for (const uint64_t at : {kSize - 9000, uint64_t{70} << 20, uint64_t{5},
                            (uint64_t{128} << 20) - 100, (uint64_t{64} << 20) - 100}) {
    std::string got(9000, '\0');
    ASSERT_EQ(data.read(at, got).value_or(0), got.size());
    EXPECT_TRUE(got == plain.substr(at, got.size())) << at;
  }
  EXPECT_FALSE(Unpacker(source, Compression::gzip, kSize - 1).finish());
}

TEST(KeptRanges, ServesWhatWasReadAndNothingElse) {
  std::string plain;
  for (uint64_t at = 0; at < 100000; ++at) plain += static_cast<char>(at * 7);
  const auto kept = KeptRanges::record(MemorySource(plain), [](const ByteSource& file) {
    ASSERT_TRUE(file.read(90000, 10, "b"));
    ASSERT_TRUE(file.read(100, 40000, "a"));
  });
  ASSERT_TRUE(kept);
  std::string got(30000, '\0');
  const auto out = std::as_writable_bytes(std::span(got));
  ASSERT_TRUE(kept->fill(10100, out));
  EXPECT_TRUE(got == plain.substr(10100, got.size()));
  EXPECT_FALSE(kept->fill(10101, out));
  EXPECT_FALSE(kept->fill(99, out));
}

bool same_contents(const ByteSource& a, const ByteSource& b) {
  constexpr uint64_t kBlock = 1 << 20;
  for (uint64_t at = 0; at < a.size(); at += kBlock) {
    const uint64_t count = std::min(kBlock, a.size() - at);
    if (a.read(at, count, "a").value() != b.read(at, count, "b").value()) return false;
  }
  return a.size() == b.size();
}

struct Comparison {
  const Tree& ours;
  const Tree& theirs;
  std::map<std::pair<uint64_t, uint64_t>, std::string> our_names;
  std::map<std::pair<uint64_t, uint64_t>, std::string> their_names;

  void compare(const std::string& path) {
    SCOPED_TRACE(path);
    ASSERT_EQ(ours.read_link(path).value_or(""), theirs.read_link(path).value_or(""));
    ASSERT_EQ(ours.real_path(path).value_or(""), theirs.real_path(path).value_or(""));
    if (ours.read_link(path)) return;
    const FileInfo a = ours.stat(path).value();
    const FileInfo b = theirs.stat(path).value();
    ASSERT_EQ(a.kind, b.kind);
    if (a.kind == FileKind::file) {
      EXPECT_EQ(a.mode, b.mode);
      // Hard links must make the same names one file.
      EXPECT_EQ(our_names.try_emplace(a.id, path).first->second,
                their_names.try_emplace(b.id, path).first->second);
      EXPECT_TRUE(same_contents(*ours.open(path).value(), *theirs.open(path).value()));
      return;
    }
    Strings names = ours.list(path).value();
    Strings expected = theirs.list(path).value();
    std::ranges::sort(names);  // as a layer is ordered, so that it is read once
    std::ranges::sort(expected);
    ASSERT_EQ(names, expected);
    for (const std::string& name : names) compare(path_join(path, name));
  }
};

TEST(ImageView, EqualsTheUnpackedImage) {
  const char* path = std::getenv("GPUWHY_LAYOUT");
  const char* unpacked = std::getenv("GPUWHY_UNPACKED");
  if (!path || !unpacked) GTEST_SKIP() << "tests/real/test_archives.py runs this on umoci's images";
  const auto layout = open_folder_tree(path);
  const auto view =
      apply_layers(*layout, list_images(*layout, "", "").value()[0].manifest, true, "");
  ASSERT_TRUE(view) << view.error().message;
  const auto folder = open_folder_tree(unpacked);
  Comparison comparison{**view, *folder};
  comparison.compare("/");
  EXPECT_GT(comparison.our_names.size(), 10U);
}

}  // namespace
}  // namespace gpuwhy
