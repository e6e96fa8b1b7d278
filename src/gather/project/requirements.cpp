// See pip's "Requirements File Format".
#include "base/path.h"
#include "base/version.h"
#include "gather/project/readers.h"

namespace gpuwhy {
namespace {

std::string_view without_comment(std::string_view line) {
  return trim(line).starts_with('#') ? "" : before(before(line, " #"), "\t#");
}

bool takes_value(std::string_view option) {
  static const Strings options = words(
      "-r --requirement --requirements -c --constraint --constraints -e --editable -i --index-url "
      "--pypi-url --default-index --index "
      "--extra-index-url -f --find-links --trusted-host --no-binary --only-binary --use-feature "
      "--hash -C --config-settings "
      "--global-option -t --target --prefix --root --cache-dir --timeout --default-timeout "
      "--retries -p --python --python-version --platform "
      "--index-strategy --upgrade-strategy --torch-backend --progress-bar --root-user-action "
      "--link-mode --prerelease --proxy --cert "
      "--extra --group --override --all-releases --only-final --uploaded-prior-to --exclude-newer "
      "--log --src");
  return has(options, option);
}

bool is_local(std::string_view text) { return starts_with_any(text, {".", "/", "~"}); }

}  // namespace

Result<Listed> listed_from(const std::string& text, FileLine line) {
  const std::string_view start = before(before(text, "@"), ";");
  const bool is_place = contains(start, "/") || is_local(text) || trim(start).ends_with(".whl");
  std::optional<Requirement> wanted = parse_requirement(is_place ? "x@" + text : text);
  if (!wanted)
    return fail("{}: '{}' is not a requirement such as torch or torch>=2.4", line.place(),
                hide_credentials(text));
  if (is_place) wanted->name = normalize_name(before(before(after(wanted->url, "egg="), "&"), "["));
  if (const auto wheel = requirement_of_wheel(wanted->url))
    std::tie(wanted->name, wanted->limits) = std::tie(wheel->name, wheel->limits);
  for (const Result<bool>& valid :
       {satisfies("0", wanted->limits), evaluate_marker(wanted->marker, {})})
    if (!valid) return fail("{}: {}", line.place(), hide_credentials(valid.error().message));
  const std::string written(
      trim(wanted->marker.empty() ? text : text.substr(0, text.rfind(wanted->marker)), " \t;"));
  return Listed{.wanted = *wanted, .text = text, .written = written, .line = std::move(line)};
}

Result<void> PipReader::read_file(const TextFile& file, bool constrains) {
  for (int number = 1; number <= file.line_count(); ++number) {
    const int first = number;
    std::string whole;
    for (; file.text_of(number).ends_with('\\') && !trim(file.text_of(number)).starts_with('#');
         ++number)
      whole += trim(file.text_of(number), "\\");
    whole += " " + std::string(file.text_of(number));
    if (!trim(without_comment(whole)).empty())
      GPUWHY_CHECK(read_line(whole, file.line(first), constrains));
  }
  return {};
}

Result<void> PipReader::read_line(std::string_view text, const FileLine& line, bool constrains) {
  const std::string raw = replace_all(trim(without_comment(text)), "\t", " ");
  Strings unset;
  const std::string filled = expand_variables(raw, files_.variables, unset);
  const Place place = [&](const std::string& name) { return TextFile(line.file, "").beside(name); };
  if (raw.starts_with('-')) return read_arguments(words(filled), line, place);
  if (!unset.empty() && !contains(raw, "://"))
    return fail("{}: it needs the variable {}", line.place(), unset[0]);
  const std::string options(after(raw, " --"));
  if (contains(options, "hash")) project_.form = Project::Form::generated;
  if (contains(options, "index-url") || contains(options, "find-links"))
    add_once(
        project_.notices,
        strf("pip ignores an index that follows a package on its line, as in {}.", line.place()));
  // A URL's variables are nearly always secrets.
  const std::string written(trim(before(raw, " --")));
  return read_requirement(contains(raw, "://") ? written : std::string(trim(before(filled, " --"))),
                          written, line, place, constrains);
}

Result<void> PipReader::read_requirement(const std::string& text, const std::string& written,
                                         const FileLine& line, const Place& place,
                                         bool constrains) {
  if (project_.entries.size() >= kMostListed)
    return fail("it lists more than the limit of {} packages", kMostListed);
  GPUWHY_TRY(listed, listed_from(text, line));
  listed.is_constraint = constrains;
  if (written != text) listed.written.clear();
  project_.entries.push_back(listed);
  if (!listed.wanted.name.empty() || !is_local(text)) return {};
  const auto file = files_.open(place(path_join(before(listed.wanted.url, "["), "pyproject.toml")));
  if (!file) return {};
  GPUWHY_TRY(toml, parse_toml(file->text()));
  Project local;
  GPUWHY_CHECK(read_pyproject(files_, *file, toml, local));
  for (const std::string& extra : words(before(after(text, "["), "]"), ", "))
    add_once(project_.extras, normalize_name(extra));
  append(project_.entries, local.entries);
  return {};
}

Result<void> PipReader::read_option(std::string_view option, const std::string& value,
                                    const FileLine& line, const Place& place) {
  if (one_of(option, {"-e", "--editable"})) return read_requirement(value, "", line, place, false);
  if (one_of(option, {"-i", "--index-url", "--pypi-url", "--default-index"}))
    main_index_ = {value, line};
  if (option == "--torch-backend") main_index_ = {"uv:/" + value, line};
  if (one_of(option, {"--extra-index-url", "--index", "-f", "--find-links"}))
    more_indexes_.push_back({value, line});
  if (more_indexes_.size() > kMostIndexes)
    return fail("it names more than the limit of {} indexes", kMostIndexes);
  const bool constrains = option == "-c" || option.starts_with("--constraint");
  if (!constrains && option != "-r" && !option.starts_with("--requirement")) return {};
  if (contains(value, "://"))
    return fail(
        "{}: it includes a URL, and gpuwhy downloads nothing; lock it, and check the lock file",
        line.place());
  GPUWHY_TRY(file, files_.open(place(value)));
  if (base_name(value) == "pyproject.toml")
    return read_requirement("./" + value.substr(0, value.size() - base_name(value).size()), "",
                            line, place, false);
  return read_file(file, constrains);
}

Result<void> PipReader::read_arguments(const Strings& arguments, const FileLine& line,
                                       const Place& place) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (!word.starts_with('-')) {
      GPUWHY_CHECK(read_requirement(word, word, line, place, false));
      continue;
    }
    const std::string option(word.starts_with("--") ? before(word, "=") : word.substr(0, 2));
    if (!takes_value(option)) continue;
    if (option == word && ++i == arguments.size())
      return fail("{}: {} needs a value", line.place(), option);
    GPUWHY_CHECK(read_option(
        option,
        std::string(trim(option == word ? arguments[i] : word.substr(option.size()), "='\"")), line,
        place));
  }
  return {};
}

void PipReader::finish(bool by_uv) {
  const bool from_pypi = !main_index_ || contains(main_index_->url, "simple");
  if (main_index_) more_indexes_.push_back(*main_index_);
  for (size_t i = first_; i < project_.entries.size(); ++i) {
    Listed& listed = project_.entries[i];
    listed.indexes = more_indexes_;
    listed.from_pypi = from_pypi && !by_uv;
  }
}

Result<void> read_requirements(ProjectFiles& files, const TextFile& file, Project& project) {
  PipReader pip(files, project);
  GPUWHY_CHECK(pip.read_file(file));
  pip.finish();
  if (contains(file.text(), "# via") || contains(file.text().substr(0, 200), "autogenerated"))
    project.form = Project::Form::generated;
  project.is_locked = project.form == Project::Form::generated;
  return {};
}

}  // namespace gpuwhy
