#include "run/resolve.h"

#include <fstream>

#include "base/process.h"
#include "base/temporary.h"
#include "run/apply.h"

namespace gpuwhy {
namespace {

Strings resolver_command(const Resolver& resolver, Installer installer, const std::string& folder) {
  const Platform& platform = resolver.platform;
  const std::string file = folder + "/requirements.in";
  Strings command;
  if (installer == Installer::uv) {
    command = {
        "uv",
        "pip",
        "compile",
        "--quiet",
        "--no-header",
        "--no-annotate",
        file,
        "--python-platform",
        platform.os == Os::windows ? "x86_64-pc-windows-msvc" : platform.cpu + "-manylinux_2_35"};
    if (!platform.python.empty()) append(command, Strings{"--python-version", platform.python});
  } else {
    command = {resolver.python.empty() ? "python3" : resolver.python,
               "-m",
               "pip",
               "install",
               "--dry-run",
               "--ignore-installed",
               "--target",
               folder + "/unused",
               "-r",
               file};
    if (resolver.python.empty() && !platform.python.empty())
      append(command, Strings{"--python-version", platform.python, "--only-binary", ":all:"});
    if (platform.os == Os::windows)
      append(command, Strings{"--platform", "win_amd64", "--only-binary", ":all:"});
  }
  append(command, source_options("", resolver.mirror));
  return command;
}

/// uv prints pins, and pip a line of NAME-VERSION.
StringMap versions_in(const std::string& output, Installer installer) {
  StringMap versions;
  if (installer == Installer::uv) {
    for (const std::string& line : words(output, "\n"))
      if (const auto pin = parse_requirement(line)) versions[pin->name] = pin->pinned();
    return versions;
  }
  for (const std::string& word : words(before(after(output, "Would install "), "\n")))
    versions[normalize_name(word.substr(0, word.rfind('-')))] = word.substr(word.rfind('-') + 1);
  return versions;
}

}  // namespace

Result<std::optional<StringMap>> resolve(const Resolver& resolver, const Strings& requirements,
                                         std::string& why) {
  GPUWHY_TRY(folder, TemporaryFolder::make());
  if (!(std::ofstream(folder->path() + "/requirements.in")
        << join(requirements, "\n") << std::flush))
    return fail("cannot write in {}", folder->path());
  for (const Installer installer :
       {resolver.first, resolver.first == Installer::uv ? Installer::pip : Installer::uv}) {
    const auto outcome =
        run_command({.arguments = resolver_command(resolver, installer, folder->path()),
                     .variables = {{"NO_COLOR", "1"}}});
    if (!outcome || contains(outcome->err, "No module named pip") ||
        contains(outcome->err, "no such option: --dry-run"))
      continue;
    if (outcome->succeeded()) return versions_in(outcome->out, installer);
    constexpr size_t kLongest = 500;
    why = join(words(outcome->err.substr(0, kLongest)), " ");
    return std::nullopt;
  }
  return fail("asking what would be installed needs uv on PATH, or pip 22.2 or later");
}

}  // namespace gpuwhy
