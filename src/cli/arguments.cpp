#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include "base/system.h"
#include "base/version.h"
#include "model/model_size.h"

namespace gpuwhy {
namespace {

void add_list(CLI::App* command, const char* name, Strings& values, const char* placeholder,
              const char* help) {
  command->add_option(name, values, help)->type_name(placeholder)->allow_extra_args(false);
}

CLI::App* add_command(CLI::App& app, Arguments& arguments, const char* name, const char* summary,
                      const Strings& formats = {"text", "json"}) {
  CLI::App* command = app.add_subcommand(name, summary);
  CLI::Option* format = command->add_option("--format", arguments.format, "How to print the result")
                            ->check(CLI::IsMember(formats));
  if (has(formats, "json"))
    command
        ->add_flag_callback(
            "--json", [&] { arguments.format = "json"; }, "Short for --format json")
        ->excludes(format);
  command->add_option("-o,--output", arguments.output, "Write the result to a file")
      ->type_name("FILE");
  command->add_option("--catalog", arguments.catalog, "Use newer tables from this folder")
      ->type_name("DIR");
  return command;
}

void add_operands(CLI::App* command, Arguments& arguments, const char* name, const char* help) {
  command->add_option(name, arguments.operands, help)->type_name("");
}

void add_machine(CLI::App* command, Arguments& arguments) {
  add_list(command, "--host", arguments.hosts, "SOURCE",
           "Other machines: a snapshot from 'host --json'; many, as a folder or as srun, clush or "
           "pdsh printed them; pasted tool output; or a root folder (repeats)");
  add_list(command, "--expect", arguments.expected, "NODES",
           "Report those of these nodes, such as gpu[001-280], that gave no snapshot");
  add_list(command, "--gpu", arguments.gpus, "NAME",
           "A machine with this GPU: 4090, MI300X, sm_86, gfx1030; A,B or '8x A' for several; "
           "T4@535 with a driver of its own (repeats)");
  command
      ->add_option(
          "--os", arguments.os,
          "The system of a machine given by --gpu; by default the target's, or else this one's")
      ->check(CLI::IsMember({"linux", "windows"}));
  command
      ->add_option("--driver", arguments.driver,
                   "Its NVIDIA driver, such as 550, 550.54.14 or 32.0.15.6094")
      ->type_name("VERSION");
}

void add_cache(CLI::App* command, Arguments& arguments) {
  command->add_option("--context", arguments.context, "Size the model's cache for this many tokens")
      ->type_name("N")
      ->check(CLI::Range(1, 1 << 24));
  command
      ->add_option("--cache-type", arguments.cache_type, "Of its keys and values; by default f16")
      ->check(CLI::IsMember(cache_types()));
}

void define(CLI::App& app, Arguments& arguments) {
  constexpr const char* kTargets =
      "An environment, application (ollama), NAME.service, pid:N, kernel:NAME, library, program, "
      "folder, wheel, image, lock or project file, Dockerfile, Compose file, model, manifest, "
      "pasted text, package name or torch==2.10.0+cu128; by "
      "default the active environment";
  CLI::App* check =
      add_command(app, arguments, "check", "Will this software use that GPU? (the default)",
                  {"text", "json", "markdown", "html", "exclude"});
  add_operands(check, arguments, "TARGET", kTargets);
  add_machine(check, arguments);
  check->add_option("--python", arguments.python, "Judge a project file for this Python version")
      ->type_name("X.Y");
  check
      ->add_option("--model", arguments.model,
                   "Also say whether it fits: GGUF, safetensors, or one of Ollama's")
      ->type_name("FILE|NAME");
  add_cache(check, arguments);
  check->add_flag("--strict", arguments.strict,
                  "Exit 1 on warnings too; --format exclude then also lists the nodes in doubt");
  add_list(check, "--ignore", arguments.ignore, "CODE[:PACKAGE]", "Leave a finding out (repeats)");
  check->add_flag("-v,--verbose", arguments.verbose,
                  "Also show each stage, what is loaded, the evidence and the assumptions");

  CLI::App* host = add_command(app, arguments, "host", "Describe a machine; --json is its snapshot",
                               {"text", "json", "markdown"});
  add_operands(host, arguments, "SOURCE", "Anything that --host takes; by default this machine");
  add_machine(host, arguments);

  CLI::App* inspect =
      add_command(app, arguments, "inspect", "Describe a build; --json is its manifest",
                  {"text", "json", "markdown", "html"});
  add_operands(inspect, arguments, "TARGET", kTargets);
  add_cache(inspect, arguments);
  inspect->add_flag("-v,--verbose", arguments.verbose, "Show every setting, library and load");

  add_list(inspect, "--require", arguments.required, "ARCHS",
           "Exit 1 unless the build serves these, such as sm_80,sm_120,gfx942");
  inspect->add_flag("--no-ptx", arguments.no_ptx, "With --require: only machine code counts")
      ->needs("--require");
  inspect
      ->add_flag("--every-library", arguments.every_library,
                 "With --require: hold fast paths and alternatives to it too")
      ->needs("--require");
  add_list(inspect, "--ignore", arguments.ignore, "GLOB",
           "With --require: leave these libraries out (repeats)");
  inspect->get_option("--ignore")->needs("--require");
  inspect->add_flag("--run", arguments.run,
                    "Also start torch, for the settings that files do not hold");

  CLI::App* diff = add_command(app, arguments, "diff", "Show how two or more builds differ",
                               {"text", "json", "markdown", "html"});
  add_operands(diff, arguments, "TARGET",
               "Targets of any kind, as for check; a package name narrows them");
  diff->add_flag("--exit-code", arguments.exit_code, "Exit 1 if they differ");
  diff->add_flag("-v,--verbose", arguments.verbose, "Also show what is equal, and every flag");

  CLI::App* plan =
      add_command(app, arguments, "plan", "Choose builds that will run, and give the commands",
                  {"text", "json", "pyproject"});
  add_operands(plan, arguments, "PACKAGE", "What to install: torch torchvision, or 'torch<2.11'");
  add_list(plan, "-r,--requirement", arguments.requirement_files, "FILE",
           "Read packages from a requirements file (repeats)");
  add_machine(plan, arguments);
  plan->add_option("--env", arguments.environment,
                   "The environment to install into; by default the active one")
      ->type_name("PATH");
  plan->add_option("--python", arguments.python, "Plan for this Python version")->type_name("X.Y");
  plan->add_option("--installer", arguments.installer, "By default, the environment's own")
      ->check(CLI::IsMember({"pip", "uv"}));
  plan->add_flag("-v,--verbose", arguments.verbose, "Also say why these builds");
  CLI::Option* apply = plan->add_flag("--apply", arguments.apply, "Run the commands, then check");
  plan->add_flag("-y,--yes", arguments.yes, "Do not ask first")->needs(apply);
  plan->add_flag("--resolve", arguments.resolve,
                 "Ask uv or pip what else would be installed, and judge all of that");
  plan->add_option("--mirror", arguments.mirror,
                   "With --apply or --resolve: take everything from this index or folder of wheels")
      ->type_name("URL|DIR");

  CLI::App* verify =
      add_command(app, arguments, "verify", "Run real work, and compare it with a CPU reference");
  add_operands(
      verify, arguments, "TARGET",
      "An environment and, if you like, packages in it; by default the active environment");
  verify->add_flag("-v,--verbose", arguments.verbose, "Show every test, and the evidence");
  verify->add_option("--device", arguments.device, "Where to run; by default every GPU")
      ->check(CLI::IsMember({"gpu", "cpu"}));
  verify->add_option("--model", arguments.model, "A faster-whisper model, for a real transcription")
      ->type_name("NAME|DIR");
  verify->add_option("--timeout", arguments.timeout, "The time limit of each test")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 86400))
      ->capture_default_str();

  CLI::App* configure =
      add_command(app, arguments, "configure",
                  "GPU settings for a source build; '-- COMMAND' runs it with them",
                  {"text", "json", "cmake-args", "cmake-cache", "env", "build-args", "ort-init",
                   "gpu-features", "alibuild-key"});
  add_operands(configure, arguments, "PROJECT",
               "onnxruntime[==VERSION], pytorch[==VERSION], torch-extension, llama.cpp, cmake or "
               "gpu-system");
  configure
      ->add_option("--backend", arguments.backend,
                   "By default the variables decide, then detection")
      ->check(CLI::IsMember({"auto", "cuda", "rocm", "cpu"}));
  configure->add_flag("-v,--verbose", arguments.verbose, "Also show what each decision rests on");
  add_list(configure, "--arch", arguments.archs, "LIST",
           "Architectures, such as sm_86,sm_89 or '8.6;9.0+PTX' or gfx90a");
  add_machine(configure, arguments);
  configure
      ->add_option("--source", arguments.source, "Read the project's version from this checkout")
      ->type_name("DIR");
  configure
      ->add_option("--env", arguments.environment,
                   "For torch-extension: the environment with torch")
      ->type_name("PATH");
  configure
      ->add_option("--root", arguments.root, "Look for toolkits in this unpacked image instead")
      ->type_name("DIR");
  configure->add_option_function<int>(
      "--opset", [&](const int& opset) { arguments.opset = opset; },
      "Warn if ONNX Runtime cannot read this opset");
  configure->add_option("--tf2onnx", arguments.tf2onnx, "Likewise for what this tf2onnx writes")
      ->type_name("VERSION");

  CLI::App* explain = add_command(app, arguments, "explain",
                                  "Find the cause of a pasted error, or print a finding's manual",
                                  {"text", "json", "markdown"});
  add_operands(
      explain, arguments, "FILE|-|CODE",
      "A file of pasted text, a message in quotes, or a code such as arch-not-in-build; by "
      "default standard input, or on a terminal the list of codes");
  explain->add_flag("-v,--verbose", arguments.verbose,
                    "Show every cause with its evidence and fix");
  CLI::Option* here =
      explain->add_flag("--here", arguments.here,
                        "The text is from this machine and environment: let them settle it");
  explain
      ->add_option("--env", arguments.environment,
                   "With --here: the environment; by default the active one")
      ->type_name("PATH")
      ->needs(here);
}

/// `check` may be left out before a path, or where there is no target.
Result<void> supply_command(const CLI::App& app, Strings& words) {
  Strings commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  const std::string first = words.empty() ? "" : words[0];
  if (first == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  } else if (words.empty() || contains(typed_path(first), "/") ||
             (first.starts_with('-') && !one_of(first, {"-h", "--help", "--version"}))) {
    words.insert(words.begin(), "check");
  } else if (!has(commands, first) && !first.starts_with('-')) {
    const Strings near = nearest(first, commands);
    return fail("'{}' is not a command; did you mean 'gpuwhy {}'?", first,
                near.empty() ? "check " + first : near[0]);
  }
  return {};
}

/// `explain` does its own, as its operand may be a message. Those of `plan` are requirements.
void respell_paths(Arguments& arguments) {
  for (std::string* path :
       {&arguments.output, &arguments.catalog, &arguments.environment, &arguments.model})
    *path = typed_path(*path);
  for (Strings* paths : {&arguments.hosts, &arguments.requirement_files})
    for (std::string& path : *paths) path = typed_path(path);
  if (one_of(arguments.command, {"explain", "plan"})) return;
  for (std::string& path : arguments.operands) path = typed_path(path);
}

}  // namespace

Result<Arguments> parse_arguments(Strings words) {
  Arguments arguments;
  CLI::App app("Will this ML software use that GPU? If not, why, and what is the fix?", "gpuwhy");
  app.set_version_flag("--version", "gpuwhy " GPUWHY_VERSION);
  app.footer(
      "With no command, gpuwhy checks the active Python environment against this machine.\n"
      "Exit status: 0 runs or no GPU, 1 fails, 2 bad usage or input, 3 unknown.");
  app.require_subcommand(1);
  app.allow_windows_style_options(false);  // /data is a path there too
  define(app, arguments);
  for (CLI::App* command : app.get_subcommands({})) command->footer("");
  GPUWHY_CHECK(supply_command(app, words));
  if (const auto dashes = std::ranges::find(words, "--");
      words[0] == "configure" && dashes != words.end()) {
    arguments.then_run.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
    if (arguments.then_run.empty()) return fail("a command must follow '--'");
  }
  std::ranges::reverse(words);
  try {
    app.parse(words);
    arguments.command = app.get_subcommands().front()->get_name();
  } catch (const CLI::CallForVersion&) {
    arguments.reply = app.version() + "\n";
  } catch (const CLI::CallForHelp&) {
    arguments.reply = app.help();
  } catch (const CLI::Error& error) {
    const auto chosen = app.get_subcommands();
    return fail("{}; see 'gpuwhy {}--help'", error.what(),
                chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  if (!arguments.python.empty() &&
      (!matches("3.[0-9]*", arguments.python) || Version(arguments.python).size() != 2))
    return fail("--python takes a version such as 3.12, not '{}'", arguments.python);
  respell_paths(arguments);
  return arguments;
}

}  // namespace gpuwhy
