// --format markdown and --format html.
#pragma once

#include "cli/commands.h"
#include "report/sheets.h"

namespace gpuwhy {

bool wants_sheet(const Context& context);

/// The builds, machines and further nodes are those that the sheet is about. Markdown hides their
/// names and homes, this machine's, and the names in `prompts`.
std::string write_sheet(const Context& context, sheet::Sheet sheet,
                        const std::vector<Build>& builds, const std::vector<Host>& hosts = {},
                        Strings nodes = {}, const Strings& prompts = {});

/// The rows of a matrix of builds.
sheet::NamedGpus matrix_gpus(const Context& context);

}  // namespace gpuwhy
