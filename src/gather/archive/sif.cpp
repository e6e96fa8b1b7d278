// The layout is that of sylabs/sif, version 1.
#include "gather/archive/sif.h"

#include "base/process.h"
#include "base/system.h"
#include "base/temporary.h"
#include "gather/archive/container.h"
#include "model/variable_lines.h"

namespace gpuwhy {
namespace {

/// unsquashfs has no limit of its own, so its listing is added up first. The limits are those of
/// any other image. The listing is longer than what run_command keeps, hence awk.
Result<void> check_unpacked_size(const std::string& path, uint64_t offset, uint64_t packed) {
  constexpr uint64_t kMostMembers = 4'000'000;
  const uint64_t room = (uint64_t{4} << 30) + 200 * packed;
  constexpr const char* kAddUp =
      R"(unsquashfs -lln -offset "$1" "$2" | awk -v most="$3" -v room="$4" )"
      R"('/^-/ && $3 + 0 > 0 { bytes += $3 } NR > most + 0 || bytes > room + 0 { print "over"; exit }')";
  const auto listed =
      run_command({.arguments = {"sh", "-c", kAddUp, "sh", std::to_string(offset), path,
                                 std::to_string(kMostMembers), std::to_string(room)}});
  if (listed && trim(listed->out) == "over")
    return fail("it would unpack to more than the limit of {}, or {} files", byte_size(room),
                kMostMembers);
  return {};
}

}  // namespace

bool is_sif(const ByteSource& file) {
  constexpr uint64_t kMagicAt = 32;
  return file.read(kMagicAt, 9, "magic number").value_or("") == "SIF_MAGIC" ||
         file.read(0, 4, "magic number").value_or("") == "hsqs";
}

Result<uint64_t> sif_root_offset(const ByteSource& file) {
  constexpr uint64_t kCountAt = 88;
  constexpr uint64_t kTableAt = 96;
  constexpr uint64_t kDescriptor = 585;
  constexpr uint64_t kDataAt = 17;
  constexpr uint64_t kKindsAt = 201;
  constexpr uint64_t kMostParts = 4096;
  constexpr uint32_t kPartition = 0x4004;
  constexpr uint32_t kSquashFs = 1;
  constexpr uint32_t kPrimary = 2;
  if (file.read(0, 4, "magic number").value_or("") == "hsqs") return 0;
  GPUWHY_TRY(count, file.get<uint64_t>(kCountAt, "SIF header"));
  GPUWHY_TRY(table, file.get<uint64_t>(kTableAt, "SIF header"));
  for (uint64_t i = 0; i < std::min(count, kMostParts); ++i) {
    GPUWHY_TRY(part, file.read(table + i * kDescriptor, kDescriptor, "SIF descriptor"));
    if (peek<uint32_t>(part, 0) != kPartition || peek<uint32_t>(part, kKindsAt + 4) != kPrimary)
      continue;
    if (peek<uint32_t>(part, kKindsAt) != kSquashFs)
      return fail("its root is encrypted, or is not SquashFS");
    const uint64_t offset = peek<uint64_t>(part, kDataAt).value_or(0);
    GPUWHY_CHECK(
        file.check_range(offset, peek<uint64_t>(part, kDataAt + 8).value_or(0), "its root"));
    return offset;
  }
  return fail("it has no root file system; if it holds an OCI image, name that image");
}

Result<std::vector<Build>> read_sif(const SurveyOptions& options, const ByteSource& file,
                                    const std::string& path, const std::string& target) {
  if (kOnWindows)
    return not_on_windows("reading an Apptainer image", "name the image that it was made from");
  GPUWHY_TRY(offset, sif_root_offset(file));
  GPUWHY_CHECK(check_unpacked_size(path, offset, file.size()));
  GPUWHY_TRY(folder, TemporaryFolder::make());
  const std::string root = folder->path() + "/root";
  const auto done =
      run_command({.arguments = {"unsquashfs", "-no-xattrs", "-no-progress", "-offset",
                                 std::to_string(offset), "-dest", root, path}});
  if (!done)
    return fail("reading it needs unsquashfs, from squashfs-tools: {}", done.error().message);
  // Its status is 2 where it left out device nodes, which only root can make.
  if (!done->succeeded() && done->status != 2)
    return fail("unsquashfs could not unpack it into {}: {}", folder->path(), last_line(done->err));
  return read_container(options, *open_folder_tree(root), {}, target);
}

StringMap apptainer_variables(const Tree& root) {
  VariableScript script(
      StringMap{{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}});
  StringMap variables;
  // The scripts that it writes itself, from 94 on, only add the folder that --nv fills.
  for (const std::string& path : root.glob("/.singularity.d/env", "*.sh"))
    for (const std::string& line :
         matches("*/9[4-9]-*", path) ? Strings() : words(root.text(path), "\r\n"))
      for (const std::string& name : script.follow(trim(line))) {
        variables[name] = lookup(script.variables(), name);
        if (!script.variables().contains(name)) variables.erase(name);
      }
  return variables;
}

}  // namespace gpuwhy
