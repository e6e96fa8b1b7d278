#include "cli/share.h"

#include "base/path.h"
#include "base/system.h"
#include "judge/inspect.h"
#include "report/credentials.h"
#include "report/secrets.h"

namespace gpuwhy {
namespace {

void add_own(const Context& context, Secrets& secrets) {
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER", "USERNAME"})
    secrets.add_user(lookup(context.variables, name));
  Strings homes{lookup(context.variables, "HOME"), "/root",
                from_windows(lookup(context.variables, "USERPROFILE"))};
  for (const std::string& line : words(context.tree.text("/etc/passwd"), "\n")) {
    constexpr size_t kHomeField = 5;
    const auto fields = split(line, ':');
    if (fields.size() <= kHomeField || parse_number(fields[2]) != own_user()) continue;
    secrets.add_user(fields[0]);
    homes.emplace_back(fields[kHomeField]);
  }
  for (const std::string& home : homes) {
    secrets.add_home(home);
    if (is_absolute(home)) secrets.add_home(context.tree.real_path(home).value_or(""));
    secrets.learn_from(home);
  }
  for (const std::string& name :
       {context.tree.text("/proc/sys/kernel/hostname"), lookup(context.variables, "HOSTNAME"),
        lookup(context.variables, "SLURMD_NODENAME"), lookup(context.variables, "COMPUTERNAME")})
    secrets.add_hosts({name});
}

}  // namespace

bool wants_sheet(const Context& context) {
  return one_of(context.arguments.format, {"markdown", "html"});
}

std::string write_sheet(const Context& context, sheet::Sheet sheet,
                        const std::vector<Build>& builds, const std::vector<Host>& hosts,
                        Strings nodes, const Strings& prompts) {
  const Stamp stamp = context.stamp();
  sheet.footer = strf("gpuwhy {}, with the catalog of {}.", stamp.tool_version, stamp.catalog_date);
  if (context.arguments.format == "html") {
    for_each_text(sheet, [](std::string& text) { text = without_credentials(text); });
    return write_html(sheet);
  }
  Secrets secrets;
  for (const Host& host : hosts)
    if (!host.described) nodes.push_back(host.name);
  secrets.add_hosts(std::move(nodes));
  add_own(context, secrets);
  for (const std::string& prompt : prompts) secrets.learn_from(prompt);
  // A path that the sheet leaves out can still tell whose name is in one that it shows.
  secrets.learn_from(write_manifest(builds, {}, stamp));
  for (const Host& host : hosts) secrets.learn_from(write_snapshot(host, stamp, Layout::one_line));
  for_each_text(sheet, [&](const std::string& text) { secrets.learn_from(text); });
  for_each_text(
      sheet, [&](std::string& text) { text = secrets.hide(text); },
      [&](std::string& command) { command = secrets.hide_in_command(command); });
  sheet.footer += " Home folders, user and host names, UUIDs and credentials are hidden.";
  return write_markdown(sheet);
}

sheet::NamedGpus matrix_gpus(const Context& context) {
  sheet::NamedGpus gpus;
  for (const auto& gpu : well_known_gpus(context.catalog)) gpus.emplace_back(gpu.name, gpu.arch);
  return gpus;
}

}  // namespace gpuwhy
