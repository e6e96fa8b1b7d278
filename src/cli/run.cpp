#include "cli/run.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "cli/commands.h"

namespace gpuwhy {
namespace {

Result<Catalog> load_catalog(const Tree& tree, const std::string& folder) {
  if (folder.empty()) return Catalog::load({});
  if (const auto names = tree.list(folder); !names)
    return fail("{}: {}", folder, names.error().message);
  StringMap tables;
  for (const std::string& name : Catalog::table_names()) {
    auto text = tree.read(path_join(folder, name));
    if (text)
      tables[name] = to_utf8(std::move(*text));
    else if (!text.error().not_found())
      return fail("{}: {}", path_join(folder, name), text.error().message);
  }
  if (tables.empty())
    return fail("{} has none of the catalog's tables: {}", folder,
                join(Catalog::table_names(), ", "));
  return Catalog::load(tables).or_else([&](const Error& error) -> Result<Catalog> {
    return fail("{}", path_join(folder, error.message));
  });
}

/// Each of these runs another program, or reads a Linux machine's toolkits.
Result<void> refuse_what_windows_lacks(const Arguments& arguments) {
  if (arguments.command == "verify")
    return not_on_windows("verify", "'gpuwhy check' judges the files");
  if (arguments.command == "configure")
    return not_on_windows("configure", "it sets up builds for Linux, so run it there or in WSL");
  if (arguments.apply)
    return not_on_windows("plan --apply", "leave it out, and run the commands that plan prints");
  if (arguments.run) return not_on_windows("inspect --run", "without it, the files are read");
  return {};
}

Result<Reply> dispatch(const Arguments& arguments) {
  if (arguments.command.empty()) return Reply{arguments.reply};
  if (kOnWindows) GPUWHY_CHECK(refuse_what_windows_lacks(arguments));
  const auto tree = open_folder_tree("/");
  GPUWHY_TRY(catalog, load_catalog(*tree, arguments.catalog));
  Context context{arguments,
                  catalog,
                  *tree,
                  process_variables(),
                  working_folder(),
                  arguments.output.empty() && is_terminal(kStandardOutput)};
  context.variables["PWD"] = context.working_folder;
  const std::map<std::string, Result<Reply> (*)(const Context&)> commands{
      {"check", check_command},     {"host", host_command},     {"inspect", inspect_command},
      {"plan", plan_command},       {"verify", verify_command}, {"configure", configure_command},
      {"explain", explain_command}, {"diff", diff_command}};
  return commands.at(arguments.command)(context);
}

Result<Exit> run(const Strings& words) {
  GPUWHY_TRY(arguments, parse_arguments(words));
  GPUWHY_TRY(reply, dispatch(arguments));
  // A command that failed with nothing to show leaves an earlier file as it was.
  if (reply.text.empty() && reply.status != Exit::ok) return reply.status;
  const bool to_file = !arguments.output.empty() && arguments.output != "-";
  const auto written =
      to_file ? replace_file(arguments.output, reply.text) : write_all(kStandardOutput, reply.text);
  if (!written)
    return fail("cannot write {}: {}", to_file ? arguments.output : "the result",
                written.error().message);
  return reply.status;
}

}  // namespace

int run_command_line(const Strings& words) {
  try {
    const Result<Exit> status = run(words);
    if (status) return static_cast<int>(*status);
    tell("gpuwhy: " + status.error().message);
  } catch (const std::bad_alloc&) {
    tell("gpuwhy: out of memory");
  }
  return static_cast<int>(Exit::usage);
}

}  // namespace gpuwhy
