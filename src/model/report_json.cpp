#include "base/node_list.h"
#include "model/fleet.h"
#include "model/json_codec.h"

namespace gpuwhy {
namespace codec {

void fields(Writer& v, const Evidence& x) {
  v("fact", x.fact);
  v("source", x.source);
}

void fields(Writer& v, const Edit& x) {
  v("file", x.file);
  v("line", x.line);
  v("remove", x.remove);
  v("add", x.add);
}

void fields(Writer& v, const Fix& x) {
  v("text", x.text);
  v("commands", x.commands);
  v("place", x.place);
  if (!x.edits.empty()) v("edits", x.edits);
}

void fields(Writer& v, const Finding& x) {
  v("code", x.code);
  v("severity", x.severity);
  v("certainty", x.certainty);
  v("results", x.results);
  v("message", x.message);
  v("evidence", x.evidence);
  v("fix", x.fix);
}

struct NamedStage {
  Stage name;
  StageState state;
};

void fields(Writer& v, const NamedStage& x) {
  v("name", x.name);
  v("state", x.state);
}

void fields(Writer& v, const ModelFit& x) {
  v("model", x.model);
  v("context", x.context);
  v("weights_bytes", x.weights_bytes);
  v("kv_bytes", x.kv_bytes);
  v("needed_bytes", x.needed_bytes);
  v("available_bytes", x.available_bytes);
  v("layers", x.layers);
  v("layers_on_gpu", x.layers_on_gpu);
}

void fields(Writer& v, const CheckResult& x) {
  std::vector<NamedStage> stages;
  for (size_t i = 0; i < kStageCount; ++i)
    stages.push_back({static_cast<Stage>(i), x.stages.at(i)});
  v("id", x.id);
  v("target", x.target);
  v("host", x.host);
  v("gpu", x.gpu);
  v.nullable("gpu_name", x.gpu_name);
  v.nullable("package", x.package);
  v.nullable("version", x.version);
  v("verdict", x.verdict);
  v("counted", x.counted);
  v("serves", x.serves);
  v("backend", x.backend);
  v("stages", stages);
  if (!x.through.empty()) v("through", x.through);
  if (x.fit) v("fit", x.fit);
}

void fields(Writer& v, const Application& x) {
  v("name", x.name);
  v("target", x.target);
  v("running", x.running);
}

void fields(Writer& v, const PlannedPackage& x) {
  v("name", x.name);
  v.nullable("version", x.version);
  v("backend", x.backend);
  v.nullable("variant", x.variant);
  v.nullable("basis", x.basis);
}

void fields(Writer& v, const Plan& x) {
  Strings notes = x.notes;
  append(notes, x.background);
  v("hosts", x.hosts);
  v.nullable("python", x.python_version);
  v("packages", x.packages);
  v("commands", shell_commands(x));
  v("env", x.env);
  v("notes", notes);
}

void fields(Writer& v, const TestedDevice& x) {
  v("package", x.package);
  v("device", x.device);
  v.nullable("name", x.name);
  v("memory_bytes", x.memory_bytes);
  v.nullable("runtime", x.runtime);
}

void fields(Writer& v, const TestResult& x) {
  v("name", x.name);
  v("package", x.package);
  v("device", x.device);
  v("status", x.status);
  v.nullable("fault", x.fault == Fault::none ? "" : to_string(x.fault));
  v.nullable("detail", x.detail);
  v("seconds", x.seconds);
}

void fields(Writer& v, const NodeGroup& x) {
  v("host", fold_nodes(x.nodes));
  v("nodes", x.nodes);
  v.nullable("gpus", lookup(x.traits, "GPUs"));
  v.nullable("driver", lookup(x.traits, "driver"));
  v("verdicts", x.verdicts);
  v("results", x.results);
  v.nullable("odd", x.oddity);
}

void fields(Writer& v, const UncheckedNode& x) {
  v("node", x.node);
  v("reason", x.reason);
  v.nullable("detail", x.detail);
}

namespace {

Writer check_document(const char* kind, const CheckReport& report, const Stamp& stamp) {
  Writer writer = start_document(kind, stamp);
  writer("verdict", report.verdict);
  writer("results", report.results);
  writer("findings", report.findings);
  writer("assumptions", report.assumptions);
  if (report.applications) writer("applications", report.applications);
  return writer;
}

}  // namespace
}  // namespace codec

std::string write_report(const PlanReport& report, const Stamp& stamp) {
  codec::Writer writer = codec::start_document("plan", stamp);
  writer("plans", report.plans);
  writer("findings", report.findings);
  return codec::dump(writer.finish(), Layout::indented);
}

std::string write_report(const Configuration& configuration, const Stamp& stamp) {
  codec::Writer writer = codec::start_document("configure", stamp);
  writer("project", configuration.project);
  writer.nullable("version", configuration.version);
  writer("backend", configuration.backend);
  writer("cmake", configuration.cmake);
  writer("env", configuration.env);
  writer("decisions", configuration.decisions);
  writer("findings", configuration.findings);
  return codec::dump(writer.finish(), Layout::indented);
}

std::string write_report(const VerifyReport& report, const Stamp& stamp) {
  codec::Writer writer = codec::start_document("verify", stamp);
  writer("target", report.target);
  writer("devices", report.devices);
  writer("tests", report.tests);
  writer("findings", report.findings);
  return codec::dump(writer.finish(), Layout::indented);
}

std::string write_report(const CheckReport& report, const Stamp& stamp) {
  return codec::dump(codec::check_document("check", report, stamp).finish(), Layout::indented);
}

std::string write_explanation(const CheckReport& report, const Strings& topics,
                              const Stamp& stamp) {
  codec::Writer writer = codec::check_document("explain", report, stamp);
  writer("topics", topics);
  return codec::dump(writer.finish(), Layout::indented);
}

std::string write_report(const FleetReport& report, const Stamp& stamp) {
  codec::Writer writer = codec::check_document("check", report.check, stamp);
  writer.group("fleet", [&](codec::Writer& fleet) {
    const Strings failing = nodes_with(report, Verdict::fails);
    fleet("targets", report.targets);
    fleet("groups", report.groups);
    fleet("not_checked", report.unchecked);
    fleet("failing", failing);
    fleet("exclude", exclude_list(failing));
  });
  return codec::dump(writer.finish(), Layout::indented);
}

}  // namespace gpuwhy
