// A Dockerfile: the base of its last stage, and what its install lines can be told to install.
#include <re2/re2.h>

#include "base/path.h"
#include "base/version.h"
#include "gather/project/readers.h"

namespace gpuwhy {
namespace {

struct Instruction {
  std::string name;
  std::string text;  // with a newline for each of a here-document's
  int first = 0;
  int last = 0;
};

std::vector<Instruction> instructions_of(const TextFile& file) {
  static const RE2 here_document(R"(<<-?["']?([A-Za-z_]\w*))");
  std::vector<Instruction> all;
  bool goes_on = false;
  for (int number = 1; number <= file.line_count(); ++number) {
    std::string_view line = trim(file.text_of(number));
    if (line.empty() || line.starts_with('#')) continue;
    if (!goes_on) {
      all.push_back({.name = upper(line.substr(0, line.find_first_of(" \t"))), .first = number});
      line.remove_prefix(all.back().name.size());
    }
    goes_on = line.ends_with('\\');
    std::string& text = all.back().text;
    text += strf("{} ", line.substr(0, line.size() - goes_on));
    if (std::string end; !goes_on && RE2::PartialMatch(text, here_document, &end))
      while (++number <= file.line_count() && trim(file.text_of(number)) != end)
        text += strf("\n{}", file.text_of(number));
    all.back().last = number;
  }
  return all;
}

/// A script's simple commands, each as words without their quotes.
std::vector<Strings> commands_in(std::string_view script) {
  static const RE2 token(
      R"re([ \t]*(?:\\\n)*[ \t]*(\d?>>?&?[ ]?[^\s;&|]+|#[^\n]*|[;&|\n()]|(?:"[^"]*"|'[^']*'|[^\s;&|()"'>])+))re");
  std::vector<Strings> commands(1);
  re2::StringPiece rest(script.data(), script.size());
  for (std::string word; RE2::FindAndConsume(&rest, token, &word);) {
    if (contains(";&|\n()", word))
      commands.emplace_back();
    else if (!matches_any({">*", "[0-9]>*", "#*", "\\"}, word))
      commands.back().push_back(word.starts_with('\'') ? replace_all(word, "'", "")
                                                       : replace_all(word, "\"", ""));
  }
  return commands;
}

struct BuildStage {
  std::string name;
  Project project;
  StringMap variables;
  StringMap copied;  // by the name that each file has in the image
};

class DockerfileReader {
 public:
  DockerfileReader(ProjectFiles& files, const TextFile& file, const DockerBuild& build)
      : files_(files), file_(file), build_(build) {}

  Result<Project> read() {
    constexpr size_t kMostInstructions = 1000;
    const std::vector<Instruction> all = instructions_of(file_);
    if (all.size() > kMostInstructions)
      return fail("it has more than the limit of {} instructions", kMostInstructions);
    for (const Instruction& instruction : all) {
      if (instruction.name == "FROM" && stages_.size() > 1 &&
          stages_.back().name == lower(build_.stage) && !build_.stage.empty())
        break;
      GPUWHY_CHECK(follow(instruction));
    }
    if (stages_.size() == 1) return fail("it has no FROM line");
    return stages_.back().project;
  }

 private:
  const BuildStage* stage_named(const std::string& name) const {
    for (size_t i = 1; i < stages_.size(); ++i)
      if (stages_[i].name == lower(name) || std::to_string(i - 1) == name) return &stages_[i];
    return nullptr;
  }

  /// The instruction's line that holds the text, as it was written.
  FileLine line_with(const std::string& text) const {
    for (int number = now_->first; number <= now_->last; ++number)
      if (contains(file_.text_of(number), text) &&
          (contains(text, " ") || has(words(file_.text_of(number), " \t\"'\\;&"), text) ||
           contains(file_.text_of(number), "=" + text)))
        return file_.line(number);
    return {file_.path(), now_->first};
  }

  Result<void> follow(const Instruction& instruction) {
    constexpr size_t kMostStages = 64;
    constexpr size_t kLongest = 1 << 14;
    now_ = &instruction;
    unset_.clear();
    const std::string& name = instruction.name;
    if (!one_of(name, {"FROM", "ARG", "ENV", "COPY", "ADD", "RUN"})) return {};
    const std::string text = expand_variables(
        instruction.text, (name == "FROM" ? stages_.front() : stages_.back()).variables, unset_);
    if (text.size() > kLongest && (name != "RUN" || !contains(text, "install"))) return {};
    if (text.size() > kLongest || stages_.size() > kMostStages)
      return fail("line {} is beyond the limit of 16 KiB, or of {} stages", instruction.first,
                  kMostStages);
    if (name == "RUN") run(text);
    Strings given = commands_in(text)[0];
    if (name == "FROM") start_stage(given);
    if (name == "COPY" || name == "ADD") copy(given);
    if (name == "ENV" && given.size() > 1 && !contains(given[0], "="))
      given = {given[0] + "=" + given[1]};
    for (const std::string& word : name == "ARG" || name == "ENV" ? given : Strings())
      assign(word, name == "ARG");
    return {};
  }

  void start_stage(Strings given) {
    std::erase_if(given, [](const std::string& word) { return word.starts_with("--"); });
    given.resize(3);
    const BuildStage* base = stage_named(given[0]);
    BuildStage stage = base ? *base : BuildStage();
    stage.name = lower(given[2]);
    if (!base) {
      stage.project.image = stage.project.image_written = given[0];
      stage.project.image_line = file_.line(now_->first);
      const std::string_view tag = after(given[0], "pytorch/pytorch:");
      if (const Version cuda(after(tag, "-cuda")); !cuda.empty())
        stage.project.entries = {
            {.wanted = {"torch",
                        {},
                        strf("=={}+cu{}{}", before(tag, "-"), cuda.part(0), cuda.part(1))},
             .line = stage.project.image_line}};
      if (const Version python(after(given[0], "python:")); python.size() > 1)
        stage.project.python.set(python.head(2), stage.project.image_line.place());
    }
    stages_.push_back(std::move(stage));
  }

  void assign(const std::string& word, bool is_argument) {
    BuildStage& stage = stages_.back();
    const std::string name(before(word, "="));
    if (is_argument && build_.arguments.contains(name))
      stage.variables[name] = lookup(build_.arguments, name);
    else if (contains(word, "="))
      stage.variables[name] = after(word, "=");
    else if (stages_[0].variables.contains(name))
      stage.variables[name] = stages_[0].variables[name];
    if (!is_argument && is_device_variable(name))
      stage.project.variables[name] = stage.variables[name];
  }

  void copy(Strings given) {
    BuildStage& stage = stages_.back();
    for (const std::string& word : given)
      if (const BuildStage* from =
              word.starts_with("--from=") ? stage_named(std::string(after(word, "="))) : nullptr;
          from && from != &stage) {
        // What was installed there is taken to come along, unless only one file is copied.
        const std::string source =
            base_name(given[given.size() - std::min<size_t>(2, given.size())]);
        if (source.find('.', 1) == std::string::npos || contains(join(given, " "), "python"))
          install(from->project, Mode::afresh);
        return;
      }
    std::erase_if(given, [](const std::string& word) { return word.starts_with("--"); });
    for (size_t i = 0; i + 1 < given.size(); ++i)
      stage.copied[base_name(contains(base_name(given.back()), ".") && given.back().size() > 2
                                 ? given.back()
                                 : given[i])] = given[i];
  }

  std::string in_context(const std::string& name) {
    const TextFile context(path_join(build_.context, "."), "");
    const std::string copied = lookup(stages_.back().copied, base_name(name));
    std::string path =
        context.beside(copied.empty() ? (is_absolute(name) ? base_name(name) : name) : copied);
    return files_.open(path) ? path : file_.beside(base_name(name));
  }

  enum class Mode { plain, upgrade, afresh };

  /// A plain install keeps what is there, if its limits allow that.
  void install(const Project& more, Mode mode) {
    Project& project = stages_.back().project;
    if (project.entries.size() + more.entries.size() > kMostListed) return;
    std::multimap<std::string, size_t> earlier;
    for (size_t i = 0; i < project.entries.size(); ++i)
      if (!project.entries[i].is_constraint) earlier.emplace(project.entries[i].wanted.name, i);
    const size_t offset = project.entries.size();
    for (Listed listed : more.entries) {
      const auto [first, last] = earlier.equal_range(listed.wanted.name);
      for (auto other = first; other != last && !listed.wanted.name.empty(); ++other) {
        Listed& old = project.entries[other->second];
        if (old.is_dropped() || listed.is_constraint) continue;
        if (!listed.doubt.empty()) old.doubt = listed.doubt;
        const std::string has = old.wanted.pinned();
        const bool will_do =
            satisfies(has.empty() ? "9999" : has, listed.wanted.limits).value_or(false);
        (mode == Mode::afresh || !will_do ||
                 (mode == Mode::upgrade && listed.wanted.pinned().empty())
             ? old
             : listed)
            .drop();
      }
      for (Listed::Edge& edge : listed.edges) edge.to += offset;
      project.entries.push_back(std::move(listed));
    }
    append(project.extras, more.extras);
    append(project.groups, more.groups);
    append(project.notices, more.notices);
    if (!more.is_locked) return;
    project.is_locked = true;
    project.extra_prefix = more.extra_prefix;
    if (!project.python.known()) project.python = more.python;
    project.origin = more.origin ? more.origin : std::make_shared<Project>(more);
  }

  void pip_install(Strings arguments, bool by_uv, const StringMap& variables,
                   const std::string& doubt) {
    for (const auto& [name, option] : {std::pair("INDEX_URL", "-i"),
                                       {"EXTRA_INDEX_URL", "--extra-index-url"},
                                       {"TORCH_BACKEND", "--torch-backend"}})
      for (const std::string& url :
           words(lookup(variables, strf("{}_{}", by_uv ? "UV" : "PIP", name))))
        arguments.insert(arguments.begin(), {option, url});
    Project more;
    PipReader pip(files_, more);
    if (const auto done =
            pip.read_arguments(arguments, {file_.path(), now_->first},
                               [&](const std::string& name) { return in_context(name); });
        !done)
      more.entries.push_back({.line = {file_.path(), now_->first}, .doubt = done.error().message});
    pip.finish(by_uv);
    for (Listed& listed : more.entries) {
      if (listed.doubt.empty()) listed.doubt = doubt;
      if (listed.line.file == file_.path()) listed.line = line_with(listed.written);
      for (PackageIndex& index : listed.indexes)
        if (index.line.file == file_.path()) index.line = line_with(index.url);
    }
    const auto says = [&](const Strings& options) {
      return std::ranges::find_first_of(arguments, options) != arguments.end();
    };
    const Mode mode = says({"-U", "--upgrade"}) ? Mode::upgrade : Mode::plain;
    install(more, says({"--force-reinstall", "--reinstall", "-I", "--ignore-installed"})
                      ? Mode::afresh
                      : mode);
  }

  void install_file(const std::string& name, const Strings& arguments) {
    Strings extras;
    for (size_t i = 0; i < arguments.size(); ++i)
      if (one_of(before(arguments[i], "="), {"--extra", "--extras", "-E"}))
        append(extras, words(contains(arguments[i], "=")
                                 ? after(arguments[i], "=")
                                 : arguments[std::min(i + 1, arguments.size() - 1)]));
    auto file = files_.open(in_context(name));
    if (!file && name.ends_with(".lock")) file = files_.open(in_context("pyproject.toml"));
    auto more = file.and_then(
        [&](const TextFile& text) { return read_project_file(files_, text, extras); });
    if (more && has(arguments, "--all-extras")) more->extras = more->offered_extras;
    install(more ? *more
                 : Project{.entries = {{.line = {file_.path(), now_->first},
                                        .doubt = more.error().message}}},
            Mode::afresh);
  }

  void conda_install(const Strings& arguments) {
    Project more;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string option = i > 0 ? arguments[i - 1] : "";
      if (one_of(option, {"-f", "--file"}))
        install_file(arguments[i], {});
      else if (!arguments[i].starts_with('-') &&
               !one_of(option, {"-c", "--channel", "-n", "--name", "-p", "--prefix"}))
        more.entries.push_back(conda_package(arguments[i], line_with(arguments[i])));
    }
    install(more, Mode::afresh);
  }

  /// The variables that one command has. `pip config` lasts, as ENV would.
  StringMap follow_settings(const Strings& command, StringMap& exported) {
    if (has(command, "config") && has(command, "set") && command.size() > 2 &&
        command[command.size() - 2].ends_with("index-url")) {
      const char* name =
          contains(command[command.size() - 2], "extra") ? "PIP_EXTRA_INDEX_URL" : "PIP_INDEX_URL";
      exported[name] = stages_.back().variables[name] = command.back();
    }
    StringMap own = exported;
    for (const std::string& word : command)
      if (matches_any({"PIP_*=*", "UV_*=*"}, word))
        own[std::string(before(word, "="))] = after(word, "=");
    if (!command.empty() && command[0] == "export") exported = own;
    return own;
  }

  void run(const std::string& text) {
    const std::string script = trim(text).starts_with('[') ? join(words(text, "[],"), " ") : text;
    std::string doubt;
    StringMap exported = stages_.back().variables;
    for (const Strings& command : commands_in(script)) {
      const StringMap variables = follow_settings(command, exported);
      if (!command.empty() && one_of(command[0], {"if", "case", "[", "[[", "test"}))
        doubt = "it is installed under a condition";
      if (!command.empty() && one_of(command[0], {"fi", "esac"})) doubt.clear();
      const auto tool = std::ranges::find_if(command, [](const std::string& word) {
        return matches_any({"pip", "pip3*", "uv", "poetry", "conda", "mamba", "micromamba"},
                           base_name(word));
      });
      const auto verb = std::find_if(tool, command.end(), [](const std::string& word) {
        return one_of(word, {"install", "uninstall", "sync", "create", "update"});
      });
      if (verb == command.end() || has(command, "tool") || has(command, "apt-get") ||
          has(command, "echo") || *(tool + 1) == "python")
        continue;
      const Strings arguments(verb + 1, command.end());
      const bool by_pip = std::any_of(
          tool, verb, [](const std::string& word) { return base_name(word).starts_with("pip"); });
      if (*verb == "uninstall") {
        for (Listed& listed : stages_.back().project.entries)
          if (has(arguments, listed.wanted.name)) listed.drop();
      } else if (by_pip) {
        pip_install(
            arguments, base_name(*tool) == "uv", variables,
            unset_.empty() ? doubt : strf("it depends on {}, which has no value", unset_[0]));
      } else if (one_of(base_name(*tool), {"uv", "poetry"})) {
        install_file(base_name(*tool) + ".lock", arguments);
      } else {
        conda_install(arguments);
      }
    }
  }

  ProjectFiles& files_;
  const TextFile& file_;
  const DockerBuild& build_;
  std::vector<BuildStage> stages_ =
      std::vector<BuildStage>(1);  // the first has the arguments that come before any FROM
  const Instruction* now_ = nullptr;
  Strings unset_;
};

}  // namespace

Result<void> read_dockerfile(ProjectFiles& files, const TextFile& file, const DockerBuild& build,
                             Project& project) {
  GPUWHY_TRY(last, DockerfileReader(files, file, build).read());
  last.form = Project::Form::dockerfile;
  last.file = file.path();
  last.target = project.target;
  project = std::move(last);
  return {};
}

}  // namespace gpuwhy
