#include "gather/archive/wheels.h"

#include "base/path.h"
#include "gather/archive/forecast.h"
#include "gather/software/read_build.h"
#include "tree/archive_tree.h"

namespace gpuwhy {
namespace {

constexpr const char* kSite = "/site-packages";

std::string installed_path(const std::string& member) {
  for (const char* scheme : {".data/platlib/", ".data/purelib/"})
    if (contains(member, scheme) && parent_of(before(member, scheme)) == "/")
      return path_join(kSite, after(member, scheme));
  return kSite + member;
}

Result<Build> read_set(const SurveyOptions& options, std::span<const Wheel> wheels) {
  uint64_t packed = 0;
  std::string cpu;
  Os os = Os::linux;
  Strings names;
  for (const Wheel& wheel : wheels) {
    packed += wheel.file->size();
    names.push_back(wheel.target);
    if (!cpu.empty() && !wheel.cpu.empty() && wheel.cpu != cpu)
      return fail("{} is for {}, and the wheels before it for {}", wheel.target, wheel.cpu, cpu);
    if (!cpu.empty() && !wheel.cpu.empty() && wheel.os != os)
      return fail("{} is for another system than the wheels before it", wheel.target);
    if (!wheel.cpu.empty()) std::tie(cpu, os) = std::tie(wheel.cpu, wheel.os);
  }
  const std::string target = prose_list(names, 2);
  ArchiveTree tree(survey_forecast(), packed);
  for (const Wheel& wheel : wheels)
    if (const auto added = tree.add_zip(wheel.file, installed_path); !added)
      return fail("{}: {}", wheel.target, added.error().message);
  tree.prepare();

  Environment environment{wheels.size() == 1 ? TargetKind::wheel : TargetKind::wheels};
  environment.os = os;
  environment.python.installer = Installer::pip;
  environment.python.search_path = {kSite};
  Build build = read_environment({.tree = tree,
                                  .catalog = options.catalog,
                                  .working_folder = "/",
                                  .detail = options.detail,
                                  .cpu = cpu.empty() ? options.cpu : cpu,
                                  .uninstalled = true},
                                 environment);
  if (const auto whole = tree.fault().and_then([&] { return tree.verify(); }); !whole)
    return fail("{}: {}", target, whole.error().message);
  build.target = target;
  if (cpu.empty()) build.cpu.set_unknown("it is for any CPU");
  return build;
}

}  // namespace

Result<Wheel> open_wheel(std::string target, SharedSource file) {
  ArchiveTree tree({}, file->size());
  GPUWHY_CHECK(tree.add_zip(file, installed_path));
  const Strings infos = tree.glob(kSite, "*.dist-info/WHEEL");
  if (infos.empty()) return fail("a zip file, but not a wheel; unpack it, and name the folder");
  GPUWHY_TRY(text, tree.read(infos[0]));
  const std::string tag = lookup(parse_pairs(text, ':'), "Tag");
  const std::string platform = tag.substr(tag.rfind('-') + 1);
  if (!platform.empty() && platform != "any" && !contains(platform, "linux") &&
      !platform.starts_with("win_"))
    return fail("a wheel for {}; gpuwhy reads builds for Linux and 64-bit Windows", platform);
  Wheel wheel{std::move(target), std::move(file),
              normalize_name(before(base_name(parent_of(infos[0])), "-"))};
  for (const char* cpu : {"x86_64", "aarch64", "ppc64le", "s390x", "riscv64", "i686", "armv7l"})
    if (platform.ends_with(cpu)) wheel.cpu = cpu;
  if (platform.starts_with("win_")) {
    wheel.os = Os::windows;
    wheel.cpu = platform == "win_arm64" ? "aarch64" : "x86_64";
  }
  return wheel;
}

Result<std::vector<Build>> read_wheels(const SurveyOptions& options,
                                       const std::vector<Wheel>& wheels) {
  std::map<std::string, size_t> copies;
  size_t sets = 0;
  for (const Wheel& wheel : wheels) sets = std::max(sets, ++copies[wheel.distribution]);
  std::vector<Build> builds;
  for (size_t number = 1; number <= sets; ++number) {
    std::map<std::string, size_t> seen;
    std::vector<Wheel> set;
    for (const Wheel& wheel : wheels)
      if (++seen[wheel.distribution] == std::min(number, copies[wheel.distribution]))
        set.push_back(wheel);
    // Those that tell the sets apart come first, for the label.
    std::ranges::stable_sort(set, std::greater(),
                             [&](const Wheel& wheel) { return copies[wheel.distribution]; });
    GPUWHY_TRY(build, read_set(options, set));
    builds.push_back(std::move(build));
  }
  return builds;
}

}  // namespace gpuwhy
