// conda's environment.yml.
#include "base/version.h"
#include "gather/project/readers.h"

namespace gpuwhy {

Listed conda_package(const std::string& text, FileLine line) {
  const std::string_view spec = trim(contains(text, "::") ? after(text, "::") : text);
  const std::string_view name = spec.substr(0, spec.find_first_of(" =<>!~["));
  const std::string_view rest = trim(before(spec.substr(name.size()), "["));
  Listed listed{.wanted = {.name = normalize_name(name)},
                .text = text,
                .line = std::move(line),
                .conda_build = ""};
  if (rest.find_first_of("<>!~") != std::string_view::npos) return listed;
  const Strings parts = words(rest, "= ");
  if (parts.size() > 1) listed.conda_build = parts[1];
  if (const Version version(parts.empty() ? "" : parts[0]); !version.empty())
    listed.wanted.limits = "==" + version.head(version.size());
  return listed;
}

Result<void> read_conda_file(ProjectFiles& files, const TextFile& file, const Datum& yaml,
                             Project& project) {
  if (yaml["dependencies"].kind != Datum::Kind::list) return fail("it has no list of dependencies");
  project.form = Project::Form::conda;
  for (const Datum& item : yaml["dependencies"].items) {
    if (item.kind != Datum::Kind::text) continue;
    const Listed& listed =
        project.entries.emplace_back(conda_package(item.text, file.line(item.line)));
    if (const Version version(listed.wanted.pinned());
        listed.wanted.name == "python" && version.size() > 1)
      project.python.set(version.head(2), listed.line.place());
  }
  PipReader pip(files, project);
  for (const Datum& item : yaml["dependencies"].items)
    for (const Datum& line : item["pip"].items)
      GPUWHY_CHECK(pip.read_line(line.text, file.line(line.line)));
  pip.finish();
  return {};
}

}  // namespace gpuwhy
