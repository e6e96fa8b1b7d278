// uv.lock, poetry.lock and pylock.toml.
#include "base/path.h"
#include "gather/project/readers.h"

namespace gpuwhy {
namespace {

Listed locked(const TextFile& file, const Datum& package, const Datum& files,
              const std::string& index) {
  const std::string& version = package["version"].text;
  Listed listed{.wanted = {.name = normalize_name(package["name"].text),
                           .limits = version.empty() ? "" : "==" + version},
                .line = {file.path(), package["name"].line}};
  if (!index.empty()) listed.indexes = {{index, listed.line}};
  listed.from_pypi = false;
  for (const Datum& entry : files.items)
    for (const char* key : {"file", "filename", "name", "url", "path"})
      if (const std::string_view name = before(entry[key].text, "#"); name.ends_with(".whl")) {
        const std::string platform(name.substr(name.rfind('-') + 1));
        if (listed.wheels.empty() || listed.wheels.back() != platform)
          listed.wheels.push_back(platform);
      }
  return listed;
}

/// Each package is an entry, and so is each of its extras.
class UvLockReader {
 public:
  UvLockReader(const Datum& toml, Project& project)
      : packages_(toml["package"].items), project_(project) {}

  void read(const TextFile& file, const Strings& members) {
    for (const Datum& package : packages_) {
      const Datum& source = package["source"];
      by_name_.emplace(package["name"].text, project_.entries.size());
      Listed& listed = project_.entries.emplace_back(
          locked(file, package, package["wheels"], source["registry"].text));
      for (const char* key : {"url", "git", "path"}) listed.wanted.url += source[key].text;
      for (const Datum& need : package["dependencies"].items)
        listed.depends_on.push_back(need["name"].text);
      listed.is_root = source["editable"].text == "." || source["virtual"].text == ".";
      if (source["editable"] || source["virtual"] || source["directory"]) listed.wanted = {};
    }
    const bool has_root = std::ranges::any_of(project_.entries, &Listed::is_root);
    for (size_t i = 0; i < packages_.size(); ++i) {
      project_.entries[i].is_root |= !has_root && has(members, packages_[i]["name"].text);
      for (const Datum& extra : packages_[i]["optional-dependencies"].items) {
        extras_[{i, extra.key}] = project_.entries.size();
        project_.entries.push_back({.is_root = false});
      }
    }
    for (size_t i = 0; i < packages_.size(); ++i) link_package(i);
  }

 private:
  void link_package(size_t index) {
    const Datum& package = packages_[index];
    const bool is_root = project_.entries[index].is_root;
    link(index, package["dependencies"], "");
    if (is_root)
      project_.extra_prefix =
          strf("extra-{}-{}-", package["name"].text.size(), package["name"].text);
    for (const Datum& extra : package["optional-dependencies"].items) {
      const size_t own = extras_[{index, extra.key}];
      link(own, extra, "");
      if (!is_root) continue;
      project_.entries[index].edges.push_back({own, strf("extra == '{}'", extra.key)});
      project_.offered_extras.push_back(extra.key);
    }
    for (const Datum& group : package["dev-dependencies"].items)
      if (is_root) link(index, group, strf("'{}' in dependency_groups", group.key));
  }

  void link(size_t from, const Datum& needs, const std::string& marker) {
    for (const Datum& need : needs.items) {
      const auto [first, last] = by_name_.equal_range(need["name"].text);
      const auto to = std::find_if(first, last, [&](const auto& entry) {
        const Datum& package = packages_[entry.second];
        return (!need["version"] || need["version"].text == package["version"].text) &&
               (!need["source"] || need["source"].texts() == package["source"].texts());
      });
      if (to == last) continue;
      auto& edges = project_.entries[from].edges;
      edges.push_back({to->second, both_markers(marker, need["marker"].text)});
      for (const std::string& extra : need["extra"].texts())
        if (const auto own = extras_.find({to->second, extra}); own != extras_.end())
          edges.push_back({own->second, edges.back().marker});
    }
  }

  const std::vector<Datum>& packages_;
  Project& project_;
  std::multimap<std::string, size_t> by_name_;
  std::map<std::pair<size_t, std::string>, size_t> extras_;
};

/// Before Poetry 2, a lock had no markers, and only [extras] said which packages are optional.
std::string poetry_marker(const Datum& package, const Datum& extras) {
  Strings markers;
  for (const std::string& marker : package["markers"].texts())
    markers.push_back("(" + marker + ")");
  if (package["markers"].kind == Datum::Kind::map &&
      markers.size() < package["groups"].items.size())
    return {};
  for (const Datum& extra : extras.items)
    if (!package["markers"] && package["optional"].text == "true") {
      const Strings names = extra.texts();
      const bool is_anywhere = std::ranges::any_of(extras.items, [&](const Datum& other) {
        return has(other.texts(), package["name"].text);
      });
      if (has(names, package["name"].text) || !is_anywhere)
        markers.push_back(strf("extra == '{}'", extra.key));
    }
  return join(markers, " or ");
}

void read_poetry_lock(const TextFile& file, const Datum& toml, Project& project) {
  project.form = Project::Form::poetry;
  for (const Datum& extra : toml["extras"].items)
    project.offered_extras.push_back(normalize_name(extra.key));
  for (const Datum& package : toml["package"].items) {
    const Datum& source = package["source"];
    const bool is_index = source["type"].text == "legacy";
    Listed& listed = project.entries.emplace_back(
        locked(file, package, package["files"], is_index ? source["url"].text : ""));
    if (!is_index) listed.wanted.url = source["url"].text;
    listed.wanted.marker = poetry_marker(package, toml["extras"]);
    for (const Datum& need : package["dependencies"].items)
      if (need["optional"].text != "true") listed.depends_on.push_back(normalize_name(need.key));
  }
}

void read_pylock(const TextFile& file, const Datum& toml, Project& project) {
  project.form = Project::Form::generated;
  project.offered_extras = toml["extras"].texts();
  project.groups = toml["default-groups"].texts();
  for (const Datum& package : toml["packages"].items) {
    Listed& listed = project.entries.emplace_back(
        locked(file, package, package["wheels"], package["index"].text));
    listed.wanted.marker = package["marker"].text;
    for (const char* key : {"archive", "vcs", "directory"})
      listed.wanted.url += package[key]["url"].text + package[key]["path"].text;
    if (const auto wheel = requirement_of_wheel(listed.wanted.url))
      listed.wanted.limits = wheel->limits;
  }
}

}  // namespace

Result<void> read_lock(const TextFile& file, const Datum& toml, Project& project) {
  if (toml["package"].items.size() + toml["packages"].items.size() > kMostListed)
    return fail("it lists more than the limit of {} packages", kMostListed);
  constexpr size_t kMostExtras = 256;
  if (toml["extras"].items.size() > kMostExtras)
    return fail("it has more than the limit of {} extras", kMostExtras);
  project.is_locked = true;
  project.python_limits = toml["requires-python"].text;
  if (toml["lock-version"].text.starts_with("1.")) {
    read_pylock(file, toml, project);
  } else if (toml["metadata"]["content-hash"]) {
    read_poetry_lock(file, toml, project);
  } else if (toml["version"].text == "1") {
    project.form = Project::Form::uv;
    UvLockReader(toml, project).read(file, toml["manifest"]["members"].texts());
  } else {
    return fail("it is not a lock file of uv 1, Poetry or pylock.toml 1 that gpuwhy can read");
  }
  return {};
}

}  // namespace gpuwhy
