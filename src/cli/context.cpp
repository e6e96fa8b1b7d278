#include <chrono>

#include "base/escape.h"
#include "base/file.h"
#include "base/system.h"
#include "cli/commands.h"
#include "judge/fleet/unchecked.h"

namespace gpuwhy {
namespace {

/// NVIDIA's own number, which is what the rules compare.
Result<std::string> driver_named(std::string_view option, std::string version) {
  if (std::string own = nvidia_driver_number(version); !own.empty()) return own;
  const auto parts = split(version, '.');
  const auto is_part = [](std::string_view part) {
    return !part.empty() && part.size() <= 3 && std::ranges::all_of(part, is_digit);
  };
  if (parts.size() <= 3 && matches("[1-9]??", parts[0]) && std::ranges::all_of(parts, is_part))
    return version;
  return fail("{} takes the NVIDIA driver's version, such as 550 or 550.54.14; '{}' is not one{}",
              option, version,
              matches("1[0-9].[0-9]", version) ? ", but CUDA's. nvidia-smi shows both" : "");
}

/// "T4", or "T4@535" with a driver of its own.
Result<Host> described_machine(const Catalog& catalog, const std::string& typed,
                               std::string driver) {
  GPUWHY_TRY(host, describe_host(catalog, before(typed, "@")));
  if (contains(typed, "@")) {
    GPUWHY_TRY(own, driver_named("--gpu NAME@DRIVER", std::string(trim(after(typed, "@")))));
    driver = own;
    if (!host.has_gpu(Vendor::nvidia))
      return fail("'{}': what follows @ is an NVIDIA driver, and this is no NVIDIA GPU", typed);
    host.name = trim(typed);
  }
  if (!driver.empty()) assume_driver(host, driver);
  return std::move(host);
}

}  // namespace

Stamp Context::stamp() const { return {GPUWHY_VERSION, catalog.date}; }

Page Context::page() const {
  return Page(terminal && lookup(variables, "NO_COLOR").empty() &&
                  lookup(variables, "TERM") != "dumb" && takes_escapes(kStandardOutput),
              arguments.verbose);
}

Result<Roll> Context::each_machine(AskTool ask, const HostSink& sink,
                                   const Strings& more_sources) const {
  GPUWHY_TRY(driver,
             arguments.driver.empty() ? std::string() : driver_named("--driver", arguments.driver));
  if (!arguments.os.empty() && arguments.gpus.empty())
    return fail("--os is the system of a machine that --gpu describes, so it needs --gpu");
  Strings sources = more_sources;
  append(sources, arguments.hosts);
  if (sources.empty() && !arguments.expected.empty())
    return fail("--expect names the nodes that --host should hold, so it needs --host");
  const HostSink with_driver = [&](Host host) {
    if (!driver.empty()) assume_driver(host, driver);
    return sink(std::move(host));
  };
  GPUWHY_TRY(roll, read_hosts(catalog, variables, sources, arguments.expected, with_driver));
  for (const std::string& gpus : arguments.gpus) {
    GPUWHY_TRY(described, described_machine(catalog, gpus, driver));
    if (const auto os = parse_enum<Os>(arguments.os))
      described.system.os.set(*os, {Source::Kind::option, "--os"});
    GPUWHY_CHECK(sink(std::move(described)));
  }
  if (sources.empty() && arguments.gpus.empty())
    GPUWHY_CHECK(with_driver(probe_host(tree, variables, catalog, ask)));
  return std::move(roll);
}

Result<std::vector<Host>> Context::machines(AskTool ask, const Strings& more_sources) const {
  std::vector<Host> hosts;
  const auto keep = [&](Host host) -> Result<void> {
    hosts.push_back(std::move(host));
    return {};
  };
  GPUWHY_TRY(roll, each_machine(ask, keep, more_sources));
  tell_unchecked(roll.unchecked);
  return hosts;
}

std::string Context::catalog_age() const {
  using std::chrono::sys_days;
  constexpr std::chrono::days kFresh{120};
  const Strings parts = words(catalog.date, "-");
  if (parts.size() != 3) return {};
  const sys_days made = std::chrono::year(parse_int(parts[0]).value_or(0)) /
                        parse_int(parts[1]).value_or(1) / parse_int(parts[2]).value_or(1);
  if (std::chrono::system_clock::now() - made < kFresh) return {};
  return strf(
      "This gpuwhy knows the GPUs and releases up to {}. For newer ones, update it or use "
      "--catalog.",
      catalog.date);
}

void tell(std::string_view message) { (void)write_all(kStandardError, printable(message) + "\n"); }

void tell_unchecked(const std::vector<UncheckedNode>& nodes) {
  for (const Finding& finding : unchecked_findings(nodes)) tell("gpuwhy: " + finding.message);
}

}  // namespace gpuwhy
