// pyproject.toml: the standard tables, and those of uv and Poetry.
#include "base/version.h"
#include "gather/project/readers.h"

namespace gpuwhy {
namespace {

/// "^2.1", "~2.1" and "2.1" as PEP 440 has them. Of alternatives, the last is taken.
std::string poetry_limits(const std::string& written) {
  std::string limits;
  for (const std::string& part : words(written.substr(written.rfind('|') + 1), ",")) {
    const std::string limit = join(words(part), "");
    const Version version(trim(limit, "^~"));
    if (limit.starts_with('^') || (limit.starts_with('~') && !limit.starts_with("~="))) {
      const size_t kept = limit[0] == '~' ? std::min<size_t>(2, version.size())
                                          : 1 + (version.part(0) == 0 && version.size() > 1);
      add_limits(limits, strf(">={},=={}.*", before(limit.substr(1), "+"), version.head(kept)));
    } else if (limit != "*" && !limit.empty()) {
      add_limits(limits, (is_digit(limit[0]) ? "==" : "") + limit);
    }
  }
  return limits;
}

class PyprojectReader {
 public:
  PyprojectReader(const TextFile& file, const Datum& toml, const Datum& uv, Project& project)
      : file_(file), toml_(toml), uv_(uv), poetry_(toml["tool"]["poetry"]), project_(project) {}

  Result<void> read() {
    if (open_.size() > kMostIndexes)
      return fail("it names more than the limit of {} indexes", kMostIndexes);
    const Datum& own = toml_["project"];
    project_.form = poetry_ ? Project::Form::poetry
                    : uv_   ? Project::Form::uv
                            : Project::Form::pyproject;
    project_.python_limits = own["requires-python"].text;
    project_.groups = uv_["default-groups"] ? uv_["default-groups"].texts() : Strings{"dev"};
    GPUWHY_CHECK(add_all(own["dependencies"], ""));
    for (const Datum& extra : own["optional-dependencies"].items) {
      project_.offered_extras.push_back(normalize_name(extra.key));
      GPUWHY_CHECK(add_all(extra, strf("extra == '{}'", normalize_name(extra.key))));
    }
    for (const Datum& group : toml_["dependency-groups"].items) {
      if (uv_["default-groups"].text == "all") project_.groups.push_back(normalize_name(group.key));
      GPUWHY_CHECK(add_all(group, strf("'{}' in dependency_groups", normalize_name(group.key))));
    }
    for (const char* key : {"constraint-dependencies", "override-dependencies"})
      GPUWHY_CHECK(add_all(uv_[key], "", true));
    for (const Datum& extra : poetry_["extras"].items)
      project_.offered_extras.push_back(normalize_name(extra.key));
    add_poetrys(poetry_["dependencies"]);
    for (const Datum& group : poetry_["group"].items)
      if (group["optional"].text != "true") add_poetrys(group["dependencies"]);
    if (project_.entries.size() > kMostListed)
      return fail("it lists more than the limit of {} packages", kMostListed);
    return {};
  }

 private:
  PackageIndex index_named(const Datum& indexes, const std::string& name) const {
    for (const Datum& index : indexes.items)
      if (index["name"].text == name) return {index["url"].text, file_.line(index["url"].line)};
    return {};
  }

  /// Those that are asked for any package.
  std::vector<PackageIndex> open_indexes() const {
    std::vector<PackageIndex> open;
    const auto add = [&](const std::string& url, int line) {
      if (!url.empty() && open.size() <= kMostIndexes)
        open.push_back(
            {url, contains(file_.text_of(line), url) ? file_.line(line) : FileLine{file_.path()}});
    };
    for (const Datum& index : uv_["index"].items)
      if (index["explicit"].text != "true") add(index["url"].text, index["url"].line);
    for (const char* key : {"extra-index-url", "index-url", "find-links"})
      for (const std::string& url : uv_[key].texts()) add(url, uv_[key].line);
    for (const Datum& index : poetry_["source"].items)
      if (!one_of(index["priority"].text, {"explicit", "supplemental"}))
        add(index["url"].text, index["url"].line);
    return open;
  }

  Result<void> add_all(const Datum& list, const std::string& marker, bool constrains = false) {
    for (const Datum& item : list.items) {
      if (item.kind != Datum::Kind::text) continue;
      if (project_.entries.size() >= kMostListed)
        return fail("it lists more than the limit of {} packages", kMostListed);
      GPUWHY_TRY(listed, listed_from(item.text, file_.line(item.line)));
      listed.wanted.marker = both_markers(listed.wanted.marker, marker);
      listed.is_constraint = constrains;
      listed.overrides = list.key == "override-dependencies";
      if (uv_["exclude-newer"] && listed.wanted.pinned().empty())
        listed.doubt = "its version depends on the date in exclude-newer";
      listed.indexes = open_;
      listed.from_pypi = false;
      project_.entries.push_back(listed);
      add_uv_sources(listed);
    }
    return {};
  }

  /// Each is a constraint, which says only where the package comes from.
  void add_uv_sources(const Listed& listed) {
    if (has(sourced_, listed.wanted.name)) return;
    for (const Datum& sources : uv_["sources"].items) {
      if (normalize_name(sources.key) != listed.wanted.name) continue;
      sourced_.push_back(listed.wanted.name);
      for (const Datum& source :
           sources.kind == Datum::Kind::list ? sources.items : std::vector{sources}) {
        Listed own =
            sourced(listed.wanted.name, source, index_named(uv_["index"], source["index"].text));
        own.is_constraint = true;
        own.wanted.marker =
            both_markers(source["marker"].text,
                         source["extra"] ? strf("extra == '{}'", source["extra"].text) : "");
        if (source["group"])
          own.wanted.marker = both_markers(own.wanted.marker,
                                           strf("'{}' in dependency_groups", source["group"].text));
        project_.entries.push_back(std::move(own));
      }
    }
  }

  Listed sourced(const std::string& name, const Datum& source, const PackageIndex& index) const {
    Listed listed{.wanted = {.name = normalize_name(name)},
                  .line = {file_.path(), source.line},
                  .from_pypi = false};
    if (!index.url.empty()) listed.indexes = {index};
    for (const char* key : {"url", "git", "path"}) listed.wanted.url += source[key].text;
    if (const auto wheel = requirement_of_wheel(listed.wanted.url))
      listed.wanted.limits = wheel->limits;
    return listed;
  }

  void add_poetrys(const Datum& table) {
    for (const Datum& entry : table.items) {
      if (entry.key == "python") project_.python_limits = poetry_limits(entry.text);
      for (const Datum& one : entry.kind == Datum::Kind::list ? entry.items : std::vector{entry}) {
        if (project_.entries.size() > kMostListed) return;
        Listed listed = sourced(entry.key, one, index_named(poetry_["source"], one["source"].text));
        if (!one["source"]) listed.indexes = open_;
        add_limits(listed.wanted.limits, poetry_limits(one.text + one["version"].text));
        listed.wanted.extras = one["extras"].texts();
        listed.wanted.marker =
            both_markers(one["markers"].text,
                         one["platform"] ? strf("sys_platform == '{}'", one["platform"].text) : "");
        // Beside the standard list, its own only adds to what that says.
        listed.is_constraint =
            &table == &poetry_["dependencies"] && toml_["project"]["dependencies"];
        Strings extras{"os_name == ''"};
        for (const Datum& extra : poetry_["extras"].items)
          if (one["optional"].text == "true" && has(extra.texts(), entry.key))
            extras.push_back(strf("extra == '{}'", extra.key));
        if (one["optional"].text == "true")
          listed.wanted.marker = both_markers(listed.wanted.marker, join(extras, " or "));
        project_.entries.push_back(std::move(listed));
      }
    }
  }

  const TextFile& file_;
  const Datum& toml_;
  const Datum& uv_;
  const Datum& poetry_;
  Project& project_;
  const std::vector<PackageIndex> open_ = open_indexes();
  Strings sourced_;
};

}  // namespace

Result<void> read_pyproject(ProjectFiles& files, const TextFile& file, const Datum& toml,
                            Project& project) {
  Datum uv = toml["tool"]["uv"];
  if (const auto own = files.open(file.beside("uv.toml"))) {
    auto settings = parse_toml(own->text());
    if (!settings) return fail("{}: {}", own->path(), settings.error().message);
    append(settings->items, uv.items);
    uv = std::move(*settings);
  }
  return PyprojectReader(file, toml, uv, project).read();
}

}  // namespace gpuwhy
