// The commands, and what they share.
#pragma once

#include "base/system.h"
#include "cli/arguments.h"
#include "gather/hosts.h"
#include "gather/targets.h"
#include "model/documents.h"
#include "report/text.h"

namespace gpuwhy {

enum class Exit { ok = 0, fails = 1, usage = 2, unknown = 3, cannot_run = 126, not_found = 127 };

constexpr Exit status_of(Verdict verdict) {
  if (verdict == Verdict::fails) return Exit::fails;
  return verdict == Verdict::unknown ? Exit::unknown : Exit::ok;
}

struct Reply {
  std::string text;
  Exit status = Exit::ok;
};

struct Context {
  const Arguments& arguments;
  const Catalog& catalog;
  const Tree& tree;
  StringMap variables;
  std::string working_folder;
  bool terminal = false;  ///< the result goes to one

  bool json() const { return arguments.format == "json"; }
  /// Where neither a target nor a machine shows one.
  Os system() const {
    return parse_enum<Os>(arguments.os).value_or(kOnWindows ? Os::windows : Os::linux);
  }
  Stamp stamp() const;
  Page page() const;
  SurveyOptions survey(Detail detail) const {
    SurveyOptions options{tree, catalog, variables, working_folder, detail};
    options.system = system();
    options.python = arguments.python;
    return options;
  }
  /// The machines that --host and --gpu name, or else this one. Nodes that gave no snapshot are
  /// reported on stderr.
  Result<std::vector<Host>> machines(AskTool ask, const Strings& more_sources = {}) const;
  /// As `machines`, one at a time, so that a fleet need not fit in memory.
  Result<Roll> each_machine(AskTool ask, const HostSink& sink,
                            const Strings& more_sources = {}) const;
  /// A sentence, if the catalog is old enough for newer GPUs and releases to exist. Otherwise
  /// empty.
  std::string catalog_age() const;
};

/// A line for the user on stderr, escaped.
void tell(std::string_view message);

/// Names on stderr the nodes that a result leaves out.
void tell_unchecked(const std::vector<UncheckedNode>& nodes);

Result<Reply> check_command(const Context& context);
Result<Reply> host_command(const Context& context);
Result<Reply> inspect_command(const Context& context);
Result<Reply> diff_command(const Context& context);
Result<Reply> plan_command(const Context& context);
Result<Reply> verify_command(const Context& context);
Result<Reply> configure_command(const Context& context);
Result<Reply> explain_command(const Context& context);

/// Gives the builds what --model, --context and --cache-type say.
Result<void> apply_model_options(const Context& context, std::vector<Build>& builds);

CheckReport check_report(const Context& context, const Targets& targets,
                         const std::vector<Host>& hosts);
/// Judges targets on machines, and renders the result as `check` does.
Reply check_reply(const Context& context, const Targets& targets, const std::vector<Host>& hosts);

/// Fails, naming the nearest, unless some command gives findings with this code.
Result<void> check_finding_code(std::string_view code);

}  // namespace gpuwhy
