#include "gather/paste/paste.h"

#include <re2/re2.h>

#include "base/file.h"
#include "gather/paste/statements.h"
#include "gather/paste/torch_config.h"

namespace gpuwhy {
namespace {

constexpr size_t kChunk = 65536;

Statements statements_of(const Scan& scan) {
  Statements statements;
  for (const Sighting& sighting : scan.sightings) {
    Statement& statement = statements.emplace_back(Statement{&sighting});
    for (const std::string& fact : sighting.message->facts)
      if (std::string value = sighting.fill(after(fact, "=")); !value.empty())
        statement.facts.emplace(before(fact, "="), std::move(value));
  }
  return statements;
}

/// A runtime's error belongs to the package that reported it, on that line or just above.
void assign_blame(Statements& statements) {
  constexpr size_t kReach = 2;
  std::map<size_t, std::string> blamed;
  for (const Statement& statement : statements)
    if (statement.says("blame")) blamed.try_emplace(statement.sighting->line, statement["blame"]);
  for (Statement& statement : statements) {
    const size_t line = statement.sighting->line;
    const Message& message = *statement.sighting->message;
    if (!message.symptom || message.loose || statement.says("package")) continue;
    if (const auto next = blamed.upper_bound(line);
        next != blamed.begin() && std::prev(next)->first + kReach >= line)
      statement.facts["package"] = std::prev(next)->second;
  }
}

/// An error's text is optional where it comes right after the opening words of a warning.
void mark_warnings(Statements& statements) {
  constexpr uint64_t kGap = 8;
  std::map<uint64_t, uint64_t> warnings;
  for (const Statement& statement : statements)
    if (statement.says("warns"))
      warnings.try_emplace(statement.sighting->begin, statement.sighting->end + kGap);
  for (Statement& statement : statements)
    if (const auto next = warnings.upper_bound(statement.sighting->begin);
        next != warnings.begin() && std::prev(next)->second >= statement.sighting->begin)
      statement.facts["optional"] = "1";
}

/// The symptoms whose condition the text meets, less those whose words such a row has taken.
std::vector<const Statement*> symptoms_among(const Statements& statements, const Paste& paste) {
  std::vector<const Statement*> met;
  std::vector<const Sighting*> conditional;
  for (const Statement& statement : statements) {
    const Message& message = *statement.sighting->message;
    const bool is_whole = statement.says("of") && statement["part"] == statement["of"];
    if (!message.symptom || is_whole || statement.says("guess") ||
        !paste.is_about(statement["when"]))
      continue;
    met.push_back(&statement);
    if (statement.says("when") && !message.loose) conditional.push_back(statement.sighting);
  }
  std::erase_if(met, [&](const Statement* statement) {
    const Sighting& own = *statement->sighting;
    return std::ranges::any_of(conditional, [&](const Sighting* other) {
      return other->begin < own.end && own.begin < other->end && !own.message->causes.empty() &&
             (own.message->loose || std::less()(other->message, own.message));
    });
  });
  return met;
}

/// Whether a line says that the program stops, and not only that something was tried.
bool is_fatal(std::string_view line) {
  static const RE2 signs(
      R"(^[\w.]*(?:Error|Exception)\w*:|(?i:fatal|panic|abort|assert|error while loading|^error\b|terminate))",
      RE2::Latin1);
  return RE2::PartialMatch(line, signs);
}

/// Whether an exception may be how a program notices that it has no GPU, or a broken package.
bool may_follow_from_stack(const Statement& exception) {
  const std::string text = lower(exception.sighting->quote);
  const auto is_said = [&](const std::string& word) { return contains(text, word); };
  return one_of(exception["raised"], {"RuntimeError", "IndexError", "AssertionError", "NameError",
                                      "Exception", "Error"}) ||
         std::ranges::any_of(words("gpu cpu cuda cudnn nvidia nccl rocm device kernel nhwc nchw "
                                   "torch vllm bitsandbytes errors_impl .so .dll"),
                             is_said);
}

Symptom symptom_of(const Statement& statement, const Paste& paste) {
  const Sighting& sighting = *statement.sighting;
  const Message& message = *sighting.message;
  StringMap details = statement.facts;
  if (is_fatal(sighting.quote))
    details["fatal"] = "1";
  else if (message.loose)
    details["optional"] = "1";
  std::optional<Backend> backend = backend_in(statement);
  if (backend == Backend::cuda && !statement.says("backend") && paste.is_about("hip+!nvidia"))
    backend = Backend::rocm;
  return {.quote = statement.quote(),
          .causes = message.causes,
          .open = message.open,
          .vague = statement.says("vague"),
          .may_follow = statement.says("raised") && may_follow_from_stack(statement),
          .loose = message.loose,
          .package = lower(statement["package"]),
          .backend = backend,
          .details = std::move(details),
          .meaning = sighting.fill(message.meaning),
          .fix = sighting.fill(message.fix)};
}

Paste paste_of(const Catalog& catalog, const Scan& scan, std::vector<Build> configs) {
  Statements statements = statements_of(scan);
  assign_blame(statements);
  mark_warnings(statements);
  Paste paste{.host = {.pasted = true}};
  read_system(statements, paste);
  read_gpus(catalog, statements, paste);
  read_drivers(statements, paste);
  read_software(catalog, statements, std::move(configs), paste);
  read_setting(catalog, statements, paste);
  constexpr size_t kMostSymptoms = 400;
  std::map<const Message*, size_t> counts;
  for (const Statement* statement : symptoms_among(statements, paste)) {
    // One message with ever new details does not crowd out the others.
    const size_t repeats = counts[statement->sighting->message]++;
    if (repeats == 0 || (repeats < 16 && paste.symptoms.size() < kMostSymptoms))
      paste.symptoms.push_back(symptom_of(*statement, paste));
  }
  return paste;
}

Result<Scan> scan_text(std::string_view text) {
  Scanner scanner;
  LineReader reader([&](Line line) { scanner.add(std::move(line)); });
  for (size_t at = 0; at < text.size(); at += kChunk)
    GPUWHY_CHECK(reader.feed(text.substr(at, kChunk)));
  GPUWHY_CHECK(reader.finish());
  return scanner.finish();
}

Result<void> stream_file(const std::string& path, const std::function<void(Line)>& take) {
  LineReader reader(take);
  GPUWHY_CHECK(for_each_block(path, [&](std::string_view block) { return reader.feed(block); }));
  return reader.finish();
}

}  // namespace

/// Programs that were ported to HIP often still say "CUDA error", so that phrase proves nothing.
std::optional<Backend> backend_in(const Statement& statement) {
  if (const auto stated = parse_enum<Backend>(statement["backend"])) return stated;
  const auto quotes = [&](std::initializer_list<std::string_view> signs) {
    return std::ranges::any_of(
        signs, [&](std::string_view sign) { return contains(statement.sighting->quote, sign); });
  };
  if (quotes({"HIP error", "hipError", "HIP_ERROR", "ROCm", "HIP out of", "HIP failure"}))
    return Backend::rocm;
  if (quotes({"cudaError", "CUDA_ERROR_", "CUDA-capable", "Error: CUDA error", "cudaGetDevice"}))
    return Backend::cuda;
  return std::nullopt;
}

Result<Paste> read_paste(const Catalog& catalog, std::string_view text) {
  GPUWHY_TRY(scan, scan_text(text));
  return paste_of(catalog, scan, read_torch_configs(scan.torch_configs));
}

Result<std::optional<Paste>> stream_paste(const Catalog& catalog, const Strings& paths) {
  Scanner scanner;
  bool blank = true;
  for (const std::string& path : paths) {
    const auto read = stream_file(path, [&](Line line) {
      blank = blank && line.width == 0;
      scanner.add(std::move(line));
    });
    if (!read) return fail("{}: {}", path == "-" ? "standard input" : path, read.error().message);
  }
  if (blank) return std::nullopt;
  const Scan scan = scanner.finish();
  return paste_of(catalog, scan, read_torch_configs(scan.torch_configs));
}

Result<std::vector<Build>> pasted_builds(const Catalog& catalog, std::string_view text) {
  if (const auto scan = scan_text(text)) {
    std::vector<Build> configs = read_torch_configs(text);
    if (configs.empty()) configs = read_torch_configs(scan->torch_configs);
    if (configs.size() > 1) return configs;
    Build build = paste_of(catalog, *scan, std::move(configs)).build;
    const auto is_described = [](const Package& package) {
      return !package.version.empty() || package.backend.known();
    };
    if (std::ranges::any_of(build.packages, is_described)) return std::vector{std::move(build)};
  }
  return fail(
      "not a library, a program, a Python environment, a manifest from 'gpuwhy inspect --json', or "
      "text that names a GPU package with its version");
}

Result<std::vector<Host>> pasted_hosts(const Catalog& catalog, std::string_view text,
                                       const std::string& name) {
  GPUWHY_TRY(paste, read_paste(catalog, text));
  if (!paste.has_machine)
    return fail(
        "not a snapshot from 'gpuwhy host --json', a folder that is a machine's root, or the "
        "output of a tool such as nvidia-smi, rocminfo or lspci");
  paste.host.name = name;
  return std::vector{std::move(paste.host)};
}

}  // namespace gpuwhy
