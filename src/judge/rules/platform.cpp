// Whether the build is for this CPU, C library and Python.
#include "base/path.h"
#include "base/version.h"
#include "judge/rules/load_failures.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

constexpr const char* kReinstall =
    "Install it with this machine's own Python, so that the installer picks a build that fits.";
constexpr const char* kNewerGlibc =
    "Use an older build, or run it in a container with a newer glibc.";

bool lacks_glibc(const Load& load) {
  return !load.missing_versions.empty() && load.missing_versions[0].starts_with("GLIBC_");
}

bool lacks_python(const Load& load) {
  return !load.missing_symbols.empty() && starts_with_any(load.missing_symbols[0], {"Py", "_Py"});
}

/// A text may show Windows where the software runs in its WSL.
std::optional<Finding> other_system(const Case& c) {
  const Fact<Os>& os = c.host.system.os;
  if (!os.known() || os.is(c.build.os) || c.host.pasted || c.build.image ||
      info_of(c.build.kind).seen == Seen::told)
    return std::nullopt;
  const bool for_windows = c.build.os == Os::windows;
  return Finding{
      .message = for_windows ? "the build is for Windows, and the machine runs Linux"
                             : "the build is for Linux, and the machine runs Windows",
      .evidence = {{"the machine runs " + std::string(for_windows ? "Linux" : "Windows"), os.source,
                    true}},
      .remedy = steps(
          for_windows ? "Install its build for Linux. To judge it for a Windows machine, name that "
                        "with --gpu or --host."
                      : "Install its build for Windows, or run it in WSL2 and check it there.")};
}

std::optional<Finding> other_cpu(const Case& c) {
  const Fact<std::string>& built = c.build.cpu;
  const Fact<std::string>& cpu = c.host.system.cpu;
  if (!built.known() || !cpu.known() || built.value == cpu.value) return std::nullopt;
  return Finding{
      .message = strf("the build is for {}, and the machine is {}", built.value, cpu.value),
      .evidence = {{"the build is for " + built.value, built.source},
                   {"the machine is " + cpu.value, cpu.source}},
      .remedy = steps("Use a build for the machine's CPU.")};
}

std::optional<Finding> older_glibc(const Case& c) {
  const Fact<std::string>& needed = c.build.glibc_needed;
  const Fact<std::string>& glibc = c.host.system.glibc;
  // On the machine itself, the loads show exactly what is lacking.
  if (!needed.known() || is_windows(c.host) || glibc.unknown() || c.same_machine())
    return std::nullopt;
  if (glibc.known() && Version(needed.value) <= Version(glibc.value)) return std::nullopt;
  return Finding{
      .message = strf("the build needs glibc {}, and the machine has {}", needed.value,
                      glibc.known() ? glibc.value : "another C library"),
      .evidence = {{"it needs glibc " + needed.value, needed.source},
                   {"the machine has " + (glibc.known() ? "glibc " + glibc.value : "no glibc"),
                    glibc.source}},
      .remedy = linux_steps(kNewerGlibc)};
}

std::optional<Finding> other_python(const Case& c) {
  const Fact<std::string>& python = c.build.python.version;
  const Fact<std::string>& tag = c.package.python_tag;
  if (!tag.known() || !python.known() || tag.value == python.value) return std::nullopt;
  return Finding{.message = strf("{} is built for Python {}, and this is Python {}",
                                 describe(c.package), tag.value, python.value),
                 .evidence = {{"its modules are tagged for Python " + tag.value, tag.source},
                              {"Python is " + python.value, python.source}},
                 .remedy = reinstall(c, kReinstall)};
}

std::optional<Finding> foreign_library(const Case& c) {
  for (const Load* load : failures(c, LoadStatus::foreign)) {
    if (suitable_alternative(*load)) continue;
    Finding finding = load_finding(c, *load, base_name(load->soname) + " is for another platform");
    finding.evidence = {{load->problem, load->winner.empty() ? load->requester : load->winner}};
    finding.remedy = reinstall(c, kReinstall);
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> foreign_symbols(const Case& c) {
  for (const Load* load : failures(c, LoadStatus::unresolved)) {
    if (!lacks_glibc(*load) && !lacks_python(*load)) continue;
    Finding finding =
        load_finding(c, *load,
                     lacks_glibc(*load) ? "it needs a newer glibc"
                                        : "it was built for another version of Python");
    finding.evidence = {unresolved_evidence(*load)};
    // The file that asks for too much may be one that a search path put in the way.
    const auto stray = remove_from_search(
        c, first_load_of(c, Load{.package = load->package, .winner = load->requester}));
    finding.remedy =
        stray.value_or(lacks_python(*load) ? reinstall(c, kReinstall) : linux_steps(kNewerGlibc));
    return finding;
  }
  return std::nullopt;
}

Answer platform_mismatch(const Case& c) {
  for (const auto look :
       {other_system, other_cpu, older_glibc, other_python, foreign_library, foreign_symbols})
    if (auto finding = look(c)) return holds(std::move(*finding));
  const System& system = c.host.system;
  const bool cpu_open = c.gpu && !system.cpu.known() && !is_account(c.host);
  if (cpu_open && is_windows(c.host))
    return lacking("gpuwhy knows Windows only on x86-64",
                   {{to_string(system.cpu.source), c.host.name}}, "Run your own workload.");
  if (cpu_open) return not_captured(c, "/proc/sys/kernel/arch", "the machine's CPU is unknown");
  const bool glibc_open = c.build.glibc_needed.known() && system.glibc.unknown();
  const bool all_read = c.has_files() && c.build.cpu.known() && system.cpu.known() && !glibc_open;
  return all_read ? refuted() : assumed();
}

Answer executable_stack(const Case& c) {
  Findings found;
  for (const Load* load : failures(c, LoadStatus::executable_stack)) {
    Finding& finding = found.emplace_back(
        load_finding(c, *load, base_name(load->winner) + " asks for an executable stack"));
    finding.evidence = {{load->problem, load->winner}};
    finding.remedy = linux_steps(
        "Upgrade the package, or clear the flag with patchelf 0.18 or later. The request is nearly "
        "always an accident of linking.");
    if (load->winner.starts_with('/'))
      finding.remedy.commands = {{"patchelf", "--clear-execstack", load->winner}};
  }
  return holds_if_any(std::move(found), refuted_by_files(c));
}

}  // namespace

Rules platform_rules() {
  return {
      {{Code::platform_mismatch, Severity::error,
        "The build is for another CPU, Python version or C library, or needs a newer glibc. "
        "Environments that were copied between machines, or whose Python was upgraded, end up like "
        "this.",
        "Install it again with this machine's Python, or use an older build."},
       platform_mismatch,
       Duty::required},
      {{Code::executable_stack, Severity::error,
        "From version 2.41, glibc refuses to dlopen a library that asks for an executable stack. "
        "Some older wheels ask by accident.",
        "Upgrade the package, or clear the flag with `patchelf --clear-execstack`."},
       executable_stack},
  };
}

}  // namespace gpuwhy
