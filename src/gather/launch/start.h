// What is started, as whom and with what: by a unit, a running process or a Jupyter kernel.
#pragma once

#include "model/launch.h"
#include "tree/tree.h"

namespace gpuwhy {

struct Start {
  Launch launch;
  Strings command;      ///< empty if it cannot be told
  StringMap variables;  ///< the whole environment, which is never kept
  std::string folder = "/";
  Strings notes;
};

/// By name or by path. `variables` are gpuwhy's own, which say where a user's units are.
Result<Start> read_unit(const Tree& tree, const StringMap& variables, const std::string& unit);

/// Goes through env, shells, scripts and the like to the program that does the work. Its path is
/// then absolute.
void follow_command(const Tree& tree, Start& start);

/// Empty if there is none. A name with a slash is taken from `folder`.
std::string program_on_path(const Tree& tree, const std::string& name, const StringMap& variables,
                            const std::string& folder);

/// Its kernel.json; empty if no kernel has that name.
std::string find_kernel(const Tree& tree, const StringMap& variables, const std::string& name);
/// It inherits the variables and the folder of Jupyter, which are taken to be those of `inherited`.
Result<Start> read_kernel(const Tree& tree, const Start& inherited, const std::string& file);

std::vector<int> all_processes(const Tree& tree);
/// Itself and its descendants, the nearest first.
std::vector<int> family_of(const Tree& tree, int pid);
Strings command_of(const Tree& tree, int pid);
/// In seconds.
uint64_t age_of(const Tree& tree, int pid);
/// The service whose control group it is in; empty if none.
std::string unit_of(const Tree& tree, int pid);
Strings files_mapped_by(const Tree& tree, int pid);

/// Without the right to read its variables, `launch.variables_unread` says so, and only what any
/// user may see is filled in.
Result<Start> read_process(const Tree& tree, int pid);
/// What they have mapped, have open and hold of a GPU's memory.
Observed observe(const Tree& tree, const std::vector<int>& pids);

/// Sets the user and adds these groups, each by its name and its number.
void run_as(const Tree& tree, const std::string& user, const Strings& groups, Launch& launch);

/// With each ${NAME} replaced, up to a length of 64 KiB.
std::string with_values(std::string_view text, const StringMap& variables);

/// Whether a variable may be kept, and spoken of.
bool bears_on_launch(std::string_view name);

}  // namespace gpuwhy
