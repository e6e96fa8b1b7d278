#include <iostream>

#include "base/node_list.h"
#include "base/path.h"
#include "base/process.h"
#include "cli/commands.h"
#include "gather/toolkits/parts.h"
#include "gather/toolkits/toolkits.h"
#include "judge/advice/launchers.h"
#include "judge/configure/configure.h"
#include "judge/fleet/unchecked.h"
#include "report/settings.h"

namespace gpuwhy {
namespace {

Result<void> check_format(const std::string& format, const std::string& project) {
  for (const auto& [name, owner] : {std::pair("build-args", "onnxruntime"),
                                    {"ort-init", "onnxruntime"},
                                    {"gpu-features", "gpu-system"},
                                    {"alibuild-key", "gpu-system"}})
    if (format == name && project != owner) return fail("--format {} is for {}", format, owner);
  return {};
}

Result<std::string> version_of_checkout(const Context& context, const std::string& project) {
  const std::string path =
      path_join(context.arguments.source, project == "pytorch" ? "version.txt" : "VERSION_NUMBER");
  const auto text = context.tree.read(path);
  if (!text) return fail("--source: {}: {}", path, text.error().message);
  if (trim(*text).empty()) return fail("--source: {} is empty", path);
  return std::string(trim(*text));
}

/// Gives the warnings about nodes whose GPUs are left out.
Result<Findings> add_gpus(const Context& context, ConfigureInputs& inputs) {
  inputs.gpus_named = !context.arguments.hosts.empty() || !context.arguments.gpus.empty();
  Strings unsure;
  const auto add = [&](const Host& host) -> Result<void> {
    if (host.described && host.has_gpu(Vendor::intel))
      return fail("configure knows no builds for Intel's GPUs, such as {}", host.name);
    if (inputs.gpus_named) inputs.audience.add(host);
    if (host.gpus.empty() && !host.gpus_listed.known()) unsure.push_back(host.name);
    for (const Gpu* gpu : gpus_to_build_for(host)) {
      if (gpu->arch.known())
        add_once(inputs.gpus, gpu->arch.value);
      else
        unsure.push_back(host.name);
    }
    return {};
  };
  GPUWHY_TRY(roll, context.each_machine(AskTool::for_verdict, add));
  Findings findings = unchecked_findings(roll.unchecked);
  if ((roll.is_fleet || context.arguments.hosts.size() > 1) && !unsure.empty())
    findings.push_back(
        {.code = Code::not_checked,
         .severity = Severity::warning,
         .message = strf("the settings leave out GPUs of {}, whose architecture is unknown",
                         brief_nodes(unsure)),
         .remedy = steps("Add them with --gpu.")});
  return findings;
}

Result<Configuration> configuration_for(const Context& context) {
  const Arguments& arguments = context.arguments;
  if (arguments.operands.size() != 1)
    return fail("name one project, as in: gpuwhy configure onnxruntime==1.22.0");
  std::string project = lower(before(arguments.operands[0], "=="));
  if (project == "torch") project = "pytorch";
  if (one_of(project, {"llama-cpp", "llama-cpp-python"})) project = "llama.cpp";
  GPUWHY_CHECK(check_format(arguments.format, project));
  ConfigureInputs inputs{.catalog = context.catalog,
                         .project = project,
                         .version = std::string(after(arguments.operands[0], "==")),
                         .variables = context.variables,
                         .backend = arguments.backend,
                         .archs = join(arguments.archs, ","),
                         .command = arguments.then_run,
                         .opset = arguments.opset,
                         .tf2onnx = arguments.tf2onnx};
  if (!arguments.source.empty() && inputs.version.empty() &&
      one_of(project, {"onnxruntime", "pytorch"})) {
    GPUWHY_TRY(version, version_of_checkout(context, project));
    inputs.version = version;
  }
  if (!arguments.source.empty() && !context.tree.is_folder(arguments.source))
    return fail("--source: {} is not a folder", arguments.source);
  if (!arguments.then_run.empty() && !arguments.output.empty())
    return fail(
        "--output writes the settings and '--' runs a command with them; give one of the two");
  if (!context.tree.is_folder(arguments.root))
    return fail("--root: {} is not a folder", arguments.root);
  const auto tree = open_folder_tree(arguments.root);
  for (const char* name : {"CUDACXX", "CUDAHOSTCXX", "HIPCXX"})
    if (const std::string value = inputs.variable(name);
        !value.empty() && compiler_named(*tree, context.variables, value).empty())
      return fail(
          "{} is '{}', which does not exist; it takes a compiler's absolute path, or its name on "
          "PATH",
          name, value);
  inputs.toolkits = find_toolkits(*tree, context.variables);
  for (Toolkit& toolkit : inputs.toolkits) find_parts(*tree, context.variables, toolkit);
  inputs.host_compiler = find_host_compiler(*tree, context.variables);
  inputs.opencl = find_opencl(*tree, context.variables, inputs.toolkits);
  // Another root is a build image, whose GPUs are not this machine's.
  const bool has_machine = tree->is_live() || !arguments.hosts.empty() || !arguments.gpus.empty();
  GPUWHY_TRY(left_out, has_machine ? add_gpus(context, inputs) : Findings());

  Targets targets;
  if (project == "torch-extension") {
    GPUWHY_TRY(read, read_targets(
                         context.survey(Detail::for_verdict),
                         arguments.environment.empty()
                             ? Strings()
                             : Strings{path_join(context.working_folder, arguments.environment)}));
    targets = std::move(read);
    inputs.torch = targets.builds[0].package("torch");
  }
  GPUWHY_TRY(configuration, configure(inputs));
  append(configuration.findings, left_out);
  for (Finding& finding : configuration.findings) finding.fix = write_down(finding.remedy);
  return configuration;
}

/// CMake and ONNX Runtime's build script take the settings as arguments.
Result<Reply> run_with(const Configuration& configuration, Strings command) {
  const auto program = std::ranges::find_if(command, [](const std::string& word) {
    return !contains(word, "=") && !one_of(base_name(word), {"env", "nice", "time"});
  });
  const auto is_other_step = [](const std::string& word) {
    return one_of(word, {"--build", "--install", "--workflow", "-E", "-P"});
  };
  if (program != command.end() && one_of(base_name(*program), {"cmake", "cmake3", "ccmake"}) &&
      std::ranges::none_of(command, is_other_step)) {
    // Ours go first, so that an option of the user's own wins.
    GPUWHY_TRY(options, cmake_arguments(configuration));
    command.insert(program + 1, options.begin(), options.end());
  }
  if (std::ranges::any_of(command, [](const std::string& word) {
        return one_of(base_name(word), {"build.sh", "build.py"});
      }))
    append(command, configuration.build_arguments);
  StringMap variables = configuration.env;
  variables.insert(configuration.exports.begin(), configuration.exports.end());
  const Error error = become(command, variables);
  tell(strf("gpuwhy: cannot run {}: {}", command[0], error.message));
  return Reply{"", error.not_found() ? Exit::not_found : Exit::cannot_run};
}

Reply alibuild_reply(const Result<Configuration>& configuration) {
  if (!configuration) return {alibuild_error(configuration.error().message)};
  const Strings& errors = configuration->unbuildable;
  if (configuration->failed())
    return {
        alibuild_error("ALIBUILD_O2_FORCE_GPU is set but these are missing: " + join(errors, " "))};
  return {write_settings(*configuration, "alibuild-key").value_or("")};
}

}  // namespace

Result<Reply> configure_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  const Result<Configuration> result = configuration_for(context);
  if (arguments.format == "alibuild-key") return alibuild_reply(result);
  GPUWHY_TRY(configuration, result);
  const Exit status = configuration.failed() ? Exit::fails : Exit::ok;
  const bool runs = !arguments.then_run.empty();
  if (context.json() && !runs) return Reply{write_report(configuration, context.stamp()), status};
  Page page = arguments.format == "text" && !runs ? context.page() : Page(false);
  if (arguments.format == "text" && !runs) {
    show_configuration(page, configuration);
    return Reply{page.take(), status};
  }
  show_findings(page, configuration.findings);
  std::cerr << page.take();
  if (configuration.failed()) return Reply{"", status};
  if (runs && configuration.backend == Backend::cpu)
    tell(strf("gpuwhy: this build is for the CPU only ({})", configuration.why_cpu));
  if (runs) return run_with(configuration, arguments.then_run);
  GPUWHY_TRY(text, write_settings(configuration, arguments.format));
  return Reply{text};
}

}  // namespace gpuwhy
