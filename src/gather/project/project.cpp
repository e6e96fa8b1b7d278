#include "gather/project/project.h"

#include <re2/re2.h>

#include "base/file.h"
#include "base/path.h"
#include "base/version.h"
#include "catalog/project_build.h"
#include "gather/software/upkeep.h"

namespace gpuwhy {
namespace {

enum class ProjectKind { lock, requirements, pyproject, conda, compose, dockerfile, none };

/// In the order of the evidence that they give.
ProjectKind kind_by_name(const std::string& path) {
  const std::string name = lower(base_name(path));
  if (matches_any({"uv.lock", "poetry.lock", "pylock.toml", "pylock.*.toml"}, name))
    return ProjectKind::lock;
  if (name == "pyproject.toml") return ProjectKind::pyproject;
  if (matches_any(
          {"*requirements*.txt", "*requirements*.in", "*constraints*.txt", "requirements*.lock"},
          name) ||
      (lower(base_name(parent_of(path))) == "requirements" && matches_any({"*.txt", "*.in"}, name)))
    return ProjectKind::requirements;
  if (matches_any({"*compose*.yml", "*compose*.yaml"}, name)) return ProjectKind::compose;
  if (matches_any({"environment*.yml", "environment*.yaml"}, name)) return ProjectKind::conda;
  const bool is_log = matches_any({"*.log", "*.txt", "*.json", "*.md", "*ignore"}, name);
  return !is_log && matches_any({"dockerfile*", "*.dockerfile", "containerfile*"}, name)
             ? ProjectKind::dockerfile
             : ProjectKind::none;
}

/// Plain pins alone may be what `pip freeze` printed, which is read as any paste is.
bool is_list_of_requirements(const TextFile& file) {
  static const RE2 line(
      R"(\s*(#.*|-(-[a-z][a-z-]+|[rceif])([= ].*)?|[\w.-]+\s*(\[.*\])?\s*(([<>!~=]=|[<>;@]).*)?)?)");
  static const RE2 sign(
      R"((?m)^\s*(--(extra-)?index-url|-[rcif] |--hash|# via|[\w.-]+(\[.*\])?\s*([<>~]=|==[^;\s]+\s*;)))");
  for (int number = 1; number <= file.line_count(); ++number)
    if (!RE2::FullMatch(std::string(file.text_of(number)), line)) return false;
  return RE2::PartialMatch(file.text(), sign);
}

ProjectKind kind_of(const TextFile& file) {
  if (const ProjectKind kind = kind_by_name(file.path()); kind != ProjectKind::none) return kind;
  const std::string_view text = file.text();
  int first = 1;
  while (first < file.line_count() && (trim(file.text_of(first)).empty() ||
                                       starts_with_any(trim(file.text_of(first)), {"#", "---"})))
    ++first;
  const std::string_view start = trim(file.text_of(first));
  const auto has_line = [&](std::string_view line) {
    return text.starts_with(line) || contains(text, strf("\n{}", line));
  };
  if (starts_with_any(start, {"version = 1", "lock-version", "[[package]]"}) &&
      has_line("[[package"))
    return ProjectKind::lock;
  if (start.starts_with('[') && (has_line("[project]") || has_line("[tool.poetry")))
    return ProjectKind::pyproject;
  if (starts_with_any(start, {"FROM ", "ARG "})) return ProjectKind::dockerfile;
  if (starts_with_any(start, {"name:", "version:", "services:", "x-", "include:"}) &&
      has_line("services:"))
    return ProjectKind::compose;
  if (starts_with_any(start, {"name:", "channels:", "dependencies:"}) && has_line("dependencies:"))
    return ProjectKind::conda;
  return is_list_of_requirements(file) ? ProjectKind::requirements : ProjectKind::none;
}

/// The file that people edit, where this one is made from it.
void find_origin(ProjectFiles& files, const TextFile& file, Project& project) {
  const std::string name = base_name(file.path());
  const bool is_lock =
      kind_of(file) == ProjectKind::lock && project.form != Project::Form::generated;
  const std::string_view header = std::string_view(file.text()).substr(0, 400);
  for (const std::string& other : {name.substr(0, name.rfind('.')) + ".in",
                                   std::string("requirements.in"), std::string("pyproject.toml")}) {
    const bool is_source =
        other == "pyproject.toml"
            ? is_lock || contains(header, other) || contains(header, "uv export")
            : !is_lock && (other != "requirements.in" || contains(header, other));
    if (!is_source || other == name) continue;
    auto origin =
        files.open(file.beside(other)).and_then([&](const TextFile& text) -> Result<Project> {
          Project own{.file = text.path()};
          GPUWHY_CHECK(other.ends_with(".in")
                           ? read_requirements(files, text, own)
                           : parse_toml(text.text()).and_then([&](const Datum& toml) {
                               return read_pyproject(files, text, toml, own);
                             }));
          return own;
        });
    if (!origin) continue;
    if (is_lock) origin->form = project.form;
    if (contains(header, "uv export")) origin->form = Project::Form::uv;
    if (project.form == Project::Form::uv) project.groups = origin->groups;
    if (project.python_limits.empty()) project.python_limits = origin->python_limits;
    project.origin = std::make_shared<Project>(std::move(*origin));
    return;
  }
}

/// Services that only a profile starts are alternatives, where they run the same software.
void add_service(const SurveyOptions& options, Project project, std::vector<Project>& kept,
                 Strings& software) {
  const Build build =
      build_of(options.catalog, std::make_shared<Project>(project), {.cpu = options.cpu});
  if (build.packages.empty()) return;
  const std::string name = project.condition.empty() ? "" : build.packages[0].name;
  const auto same = std::ranges::find(software, name);
  if (!name.empty() && same != software.end()) {
    kept[static_cast<size_t>(same - software.begin())].alternatives.push_back(std::move(project));
    return;
  }
  software.push_back(name);
  kept.push_back(std::move(project));
}

}  // namespace

ProjectFiles own_project_files(const StringMap& variables) {
  return {[](const std::string& path) { return read_input(path, kLargestProjectFile); }, variables};
}

bool is_project_file(const TextFile& file) { return kind_of(file) != ProjectKind::none; }

std::pair<std::string, Strings> with_extras(const std::string& word) {
  const size_t start = word.rfind('[');
  if (start == std::string::npos || start == 0 || !word.ends_with(']')) return {word, {}};
  Strings extras;
  for (const std::string& extra : words(word.substr(start), "[], "))
    extras.push_back(normalize_name(extra));
  return {word.substr(0, start), extras};
}

Result<Project> read_project_file(ProjectFiles& files, const TextFile& file,
                                  const Strings& extras) {
  Project project{.file = file.path(),
                  .target = file.path() == "-" ? "standard input" : file.path(),
                  .groups = {"dev"}};
  const ProjectKind kind = kind_of(file);
  if (kind == ProjectKind::lock || kind == ProjectKind::pyproject) {
    GPUWHY_TRY(toml, parse_toml(file.text()));
    GPUWHY_CHECK(kind == ProjectKind::lock ? read_lock(file, toml, project)
                                           : read_pyproject(files, file, toml, project));
  } else if (kind == ProjectKind::conda) {
    GPUWHY_TRY(yaml, parse_yaml(file.text()));
    GPUWHY_CHECK(read_conda_file(files, file, yaml, project));
  } else {
    GPUWHY_CHECK(read_requirements(files, file, project));
  }
  for (const std::string& extra : extras)
    if (!has(project.offered_extras, normalize_name(extra)))
      return fail("it has no extra '{}'{}", extra,
                  project.offered_extras.empty()
                      ? ""
                      : "; it has " + prose_list(project.offered_extras, 12));
  append(project.extras, extras);
  if (project.is_locked) find_origin(files, file, project);
  if (kind == ProjectKind::pyproject && project.form == Project::Form::pyproject &&
      files.open(file.beside("uv.lock")))
    project.form = Project::Form::uv;
  if (const auto own = files.open(file.beside(".python-version")))
    if (const Version python(find_version(own->text())); python.size() > 1)
      project.python.fill(python.head(2), own->path());
  return project;
}

Result<std::vector<Build>> read_project(const SurveyOptions& options, ProjectFiles& files,
                                        const TextFile& file, const Strings& extras) {
  const ProjectKind kind = kind_of(file);
  std::vector<Project> projects;
  if (kind == ProjectKind::compose) {
    GPUWHY_TRY(services, read_compose(files, file));
    Strings software;
    for (Project& service : services) add_service(options, std::move(service), projects, software);
    if (projects.empty()) projects.push_back({.file = file.path(), .target = file.path()});
  } else if (kind == ProjectKind::dockerfile) {
    GPUWHY_CHECK(read_dockerfile(files, file, {file.beside(".")},
                                 projects.emplace_back(Project{.target = file.path()})));
  } else {
    GPUWHY_TRY(project, read_project_file(files, file, extras));
    projects.push_back(std::move(project));
  }
  std::vector<Build> builds;
  for (Project& project : projects) {
    if (!options.python.empty())
      project.python.set(options.python, {Source::Kind::option, "--python"});
    const Project& edited = project.origin ? *project.origin : project;
    if (edited.form == Project::Form::uv && base_name(edited.file) == "pyproject.toml")
      if (const auto text = files.open(edited.file))
        project.uv = uv_project_of(contains(edited.file, "/") ? parent_of(edited.file) : ".",
                                   text->text(), "", options.variables);
    builds.push_back(build_of(options.catalog, std::make_shared<Project>(std::move(project)),
                              {.cpu = options.cpu, .os = options.system}));
    if (!builds.back().project->alternatives.empty()) builds.back().target = file.path();
  }
  return builds;
}

Strings project_files_in(const Tree& tree, const std::string& folder) {
  static const Strings best = words(
      "uv.lock poetry.lock pylock.toml requirements.txt pyproject.toml environment.yml "
      "environment.yaml requirements.in compose.yaml "
      "compose.yml docker-compose.yaml docker-compose.yml dockerfile containerfile");
  Strings names = tree.list(folder).value_or(Strings());
  std::erase_if(names, [](const std::string& name) { return !has(best, lower(name)); });
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::ranges::find(best, lower(name)); });
  return names;
}

}  // namespace gpuwhy
