#include "run/apply.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/escape.h"
#include "base/path.h"
#include "base/process.h"
#include "base/temporary.h"

namespace gpuwhy {
namespace {

/// A folder under the user's cache, as /tmp is often too small for GPU wheels.
Result<std::unique_ptr<TemporaryFolder>> download_folder() {
  const StringMap variables = process_variables();
  std::string cache = lookup(variables, "XDG_CACHE_HOME");
  if (cache.empty() && !variables.contains("HOME")) return TemporaryFolder::make();
  if (cache.empty()) cache = lookup(variables, "HOME") + "/.cache";
  std::error_code ignored;
  std::filesystem::create_directories(cache + "/gpuwhy", ignored);
  return TemporaryFolder::make(cache + "/gpuwhy");
}

Strings joined(std::initializer_list<Strings> parts) {
  Strings all;
  for (const Strings& part : parts) append(all, part);
  return all;
}

/// uv has no download command. Installing into a scratch folder fills its cache instead.
Strings download_command(const Changes& changes, const InstallStep& step, const std::string& mirror,
                         const std::string& folder) {
  const Strings start = changes.installer == Installer::uv
                            ? joined({installer_command(changes, "install"), {"--target", folder}})
                            : Strings{changes.python, "-m",   "pip",          "wheel",
                                      "--wheel-dir",  folder, "--find-links", folder};
  return joined({start, source_options(step.index, mirror), step.requirements});
}

Strings offline_command(const Changes& changes, const InstallStep& step, const std::string& mirror,
                        const std::string& folder) {
  const Strings source = changes.installer == Installer::uv
                             ? joined({{"--offline"}, source_options(step.index, mirror)})
                             : Strings{"--no-index", "--find-links", folder};
  return joined({installer_command(changes, "install"), source, step.requirements});
}

/// A project's commands, with the mirror in the place of every index.
std::vector<Strings> project_commands(Changes changes, const std::string& mirror) {
  for (InstallStep& step : changes.steps)
    if (!mirror.empty()) {
      step.index.clear();
      append(step.requirements, source_options(step.index, mirror));
    }
  return commands_for(changes);
}

constexpr const char* kUnchanged = "nothing was changed";
constexpr const char* kIncomplete =
    "the environment may be incomplete, so run the same command again to finish";

}  // namespace

Strings source_options(const std::string& index, const std::string& mirror) {
  if (mirror.starts_with('/')) return {"--no-index", "--find-links", mirror};
  const std::string& url = mirror.empty() ? index : mirror;
  return url.empty() ? Strings() : Strings{"--index-url", url};
}

Result<void> apply_changes(const Changes& changes, const std::string& mirror,
                           const std::function<void(std::string_view)>& announce) {
  GPUWHY_TRY(folder, download_folder());
  // With its cache off, uv would have nothing to install from once it is offline.
  StringMap variables;
  if (process_variables().contains("UV_NO_CACHE"))
    variables = {{"UV_NO_CACHE", "0"}, {"UV_CACHE_DIR", folder->path() + "/.cache"}};
  const auto run = [&](const Strings& arguments, const char* state) -> Result<void> {
    const LastWords words(strf("gpuwhy: interrupted; {}", state));
    announce("$ " + shell_line(arguments));
    const auto outcome =
        run_command({.arguments = arguments, .variables = variables, .show_output = true});
    if (!outcome)
      return fail("cannot run {}: {}; {}", arguments[0], outcome.error().message, state);
    if (!outcome->succeeded()) return fail("the installer failed; {}", state);
    return {};
  };
  for (const InstallStep& step : changes.steps)
    GPUWHY_CHECK(run(download_command(changes, step, mirror, folder->path()), kUnchanged));

  const LastWords between(strf("gpuwhy: interrupted; {}", kIncomplete));
  const Changes by_conda{.conda_program = changes.conda_program,
                         .conda_prefix = changes.conda_prefix,
                         .conda_cuda = changes.conda_cuda,
                         .conda_remove = changes.conda_remove,
                         .conda_install = changes.conda_install};
  for (const Strings& command :
       changes.project ? project_commands(changes, mirror) : commands_for(by_conda))
    GPUWHY_CHECK(run(command, kIncomplete));
  if (changes.project) return {};
  if (!changes.remove.empty())
    GPUWHY_CHECK(
        run(joined({installer_command(changes, "uninstall"), changes.remove}), kIncomplete));
  for (const InstallStep& step : changes.steps) {
    if (!step.remove_first.empty())
      GPUWHY_CHECK(
          run(joined({installer_command(changes, "uninstall"), step.remove_first}), kIncomplete));
    GPUWHY_CHECK(run(offline_command(changes, step, mirror, folder->path()), kIncomplete));
  }
  return {};
}

Result<void> add_line(const std::string& path, const std::string& line) {
  std::error_code ignored;
  std::filesystem::create_directories(parent_of(path), ignored);
  std::ofstream script(path, std::ios::app);
  if (!(script << '\n' << line << '\n' << std::flush))
    return fail("cannot write {}: {}", path, fail_errno(errno).value().message);
  return {};
}

}  // namespace gpuwhy
