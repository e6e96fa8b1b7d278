#include "gather/archive/download.h"

#include "base/file_system.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/system.h"

namespace gpuwhy {
namespace {

/// Keeps the error number if the tool could not be started.
Result<void> run_tool(const Strings& arguments, const StringMap& variables = {}) {
  GPUWHY_TRY(outcome, run_command({.arguments = arguments,
                                   .variables = variables,
                                   .show_output = Progress::on_terminal()}));
  if (outcome.succeeded()) return {};
  const std::string said = last_line(outcome.err);
  return fail("{} failed{}", arguments[0], said.empty() ? "" : ": " + said);
}

Result<std::string> with_skopeo(const std::string& reference, const std::string& platform,
                                const std::string& folder) {
  GPUWHY_CHECK(run_tool({"skopeo", "--tmpdir", folder, "--override-arch", platform, "copy",
                         "--remove-signatures", reference, strf("oci:{}/layout", folder)}));
  return folder + "/layout";
}

Result<std::string> with_engine(const std::string& engine, const std::string& reference,
                                const std::string& platform, const std::string& folder) {
  const std::string name(trim(after(reference, ":"), "/"));
  const StringMap variables{{"TMPDIR", folder}};
  if (reference.starts_with("docker://"))
    GPUWHY_CHECK(run_tool({engine, "pull", "--platform", "linux/" + platform, name}, variables));
  GPUWHY_CHECK(run_tool({engine, "save", "-o", folder + "/image.tar", name}, variables));
  return folder + "/image.tar";
}

}  // namespace

bool is_url(std::string_view word) {
  return starts_with_any(word, {"https://", "http://", "file://"});
}

std::string without_secrets(std::string_view url) {
  std::string_view rest = before(before(after(url, "://"), "?"), "#");
  if (const size_t at = before(rest, "/").rfind('@'); at != std::string_view::npos)
    rest.remove_prefix(at + 1);
  return strf("{}://{}", before(url, "://"), rest);
}

Result<std::unique_ptr<ByteSource>> download(const std::string& url) {
  GPUWHY_TRY(file, temporary_file());
  const std::string path = strf("/proc/{}/fd/{}", own_pid(), file.get());
  const auto done = run_tool(
      {"curl", "--fail", "--location", "--globoff", "--proto-redir", "=http,https", "--show-error",
       Progress::on_terminal() ? "--progress-bar" : "--silent", "--output", path, "--url", url});
  if (!done && done.error().not_found())
    return fail("reading a URL needs curl, which is not on PATH");
  if (!done) return Failure(done.error());
  GPUWHY_TRY(info, file_info(path));
  return file_source(std::move(file), info.size);
}

bool is_image_reference(std::string_view word) {
  return starts_with_any(word, {"docker://", "docker-daemon:", "containers-storage:"});
}

Result<std::string> pull_image(const std::string& reference, const std::string& cpu,
                               const TemporaryFolder& folder) {
  const std::string_view name = trim(after(reference, ":"), "/");
  if (name.empty() || name.starts_with('-')) return fail("'{}' is not an image's name", name);
  const StringMap platforms{{"x86_64", "amd64"}, {"aarch64", "arm64"}};
  const std::string platform = platforms.contains(cpu) ? platforms.at(cpu) : cpu;
  // An engine is the best reader of its own store. skopeo leaves nothing behind in one.
  Strings tools{"podman", "skopeo"};
  if (reference.starts_with("docker://")) tools = {"skopeo", "docker", "podman"};
  if (reference.starts_with("docker-daemon:")) tools = {"docker", "skopeo"};
  for (const std::string& tool : tools) {
    auto path = tool == "skopeo" ? with_skopeo(reference, platform, folder.path())
                                 : with_engine(tool, reference, platform, folder.path());
    if (path || !path.error().not_found()) return path;
  }
  return fail("reading it needs {}, and none is on PATH", join(tools, " or "));
}

}  // namespace gpuwhy
