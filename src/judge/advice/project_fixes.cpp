#include "judge/advice/project_fixes.h"

#include "base/escape.h"
#include "base/path.h"
#include "catalog/project_build.h"
#include "catalog/releases.h"
#include "model/powershell.h"

namespace gpuwhy {
namespace {

using Form = Project::Form;

/// The requirements to ask for, each once, with their indexes.
struct Asked {
  std::string name;
  std::string text;
  std::string index;
};

std::vector<Asked> asked_by(const Changes& changes) {
  std::vector<Asked> all;
  for (const InstallStep& step : changes.steps)
    for (const std::string& text : step.requirements)
      if (const auto wanted = parse_requirement(text);
          wanted && std::ranges::find(all, wanted->name, &Asked::name) == all.end())
        all.push_back({wanted->name, text, step.index});
  return all;
}

bool lists(const Project& project, const std::string& name) {
  return std::ranges::any_of(project.entries, [&](const Listed& listed) {
    return listed.wanted.name == name && !listed.is_constraint;
  });
}

bool changes_version(const Project& project, const Asked& asked) {
  const std::string version =
      public_version(parse_requirement(asked.text).value_or(Requirement()).pinned());
  return std::ranges::none_of(project.entries, [&](const Listed& listed) {
    return listed.wanted.name == asked.name && public_version(listed.wanted.pinned()) == version;
  });
}

/// Changes a file's lines where its requirements stand.
class LineEditor {
 public:
  LineEditor(const Project& project, const std::vector<Asked>& asked)
      : project_(project), asked_(asked) {}

  /// Nothing if one of them cannot be made.
  std::optional<std::vector<Edit>> edits(const Changes& changes) {
    const bool moves_build = std::ranges::any_of(
        asked_, [](const Asked& one) { return profile_named(one.name).cuda_wheels.declared; });
    Strings added;
    for (const Asked& one : asked_) {
      if (!lists(project_, one.name)) added.push_back(one.text);
      for (const Listed& listed : project_.entries)
        if (listed.wanted.name == one.name && applies(listed, changes)) replace(listed, {one.text});
    }
    for (const Listed& listed : project_.entries) {
      const std::string& name = listed.wanted.name;
      if (std::ranges::find(asked_, name, &Asked::name) == asked_.end() &&
          (has(changes.remove, name) || (moves_build && !listed.wanted.pinned().empty() &&
                                         comes_with_a_build(Catalog::built_in(), name))))
        replace(listed, has(changes.remove, name) ? std::exchange(added, {}) : Strings());
    }
    for (const Listed& listed : project_.entries) {
      if (moves_build && is_tied_to_version(listed))
        replace(listed, {listed.written.substr(0, listed.written.find_first_of("=<>~ "))});
      if (!listed.conda_build && !listed.is_constraint && !listed.written.empty()) anchor(listed);
    }
    if (!anchor_) return std::nullopt;
    if (!added.empty()) add_beside(*anchor_, added);
    if (moves_build || !asked_[0].index.empty()) set_index(asked_[0].index);
    std::vector<Edit> all;
    for (const auto& entry : edits_)
      if (entry.second.add != entry.second.remove) all.push_back(entry.second);
    return is_stuck_ || all.empty() ? std::nullopt : std::optional(all);
  }

 private:
  static bool applies(const Listed& listed, const Changes& changes) {
    return marker_holds(listed.wanted.marker, {.os = changes.os,
                                               .extras = changes.files->offered_extras,
                                               .groups = changes.files->groups});
  }

  /// Each of its releases goes with one of the framework, which is to be another.
  bool is_tied_to_version(const Listed& listed) const {
    const Dependent* row = Catalog::built_in().dependent(listed.wanted.name);
    return row && row->compiled && !row->brings.empty() && !listed.wanted.pinned().empty() &&
           listed.wanted.url.empty() && changes_version(project_, asked_[0]);
  }

  void anchor(const Listed& listed) {
    if (!anchor_) anchor_ = &listed;
  }

  static Form form_of(const FileLine& line) {
    if (line.file.ends_with(".toml")) return Form::pyproject;
    return contains(lower(base_name(line.file)), "file") ? Form::dockerfile : Form::requirements;
  }

  Edit& edit_of(const FileLine& line) {
    is_stuck_ |= line.text.empty();
    return edits_
        .try_emplace({line.file, line.number},
                     Edit{line.file, line.number, {line.text}, {line.text}})
        .first->second;
  }

  /// Where `word` stands whole in the line as it now is.
  std::optional<size_t> find(Edit& edit, const std::string& word) {
    const std::string& text = edit.add.empty() ? word : edit.add.back();
    for (size_t at = 0;
         !word.empty() && !edit.add.empty() && (at = text.find(word, at)) != std::string::npos;
         ++at)
      if ((at == 0 || contains(" \t\"'=", text.substr(at - 1, 1))) &&
          contains(" \t\"';\\", text.substr(at + word.size(), 1)))
        return at;
    is_stuck_ = true;
    return std::nullopt;
  }

  void replace(const Listed& listed, const Strings& requirements) {
    anchor(listed);
    is_stuck_ |= listed.conda_build.has_value();
    Edit& edit = edit_of(listed.line);
    const auto at = find(edit, listed.written);
    if (!at) return;
    std::string line = edit.add.back();
    const Form form = form_of(listed.line);
    const bool is_quoted = *at > 0 && contains("\"'", line.substr(*at - 1, 1));
    if (form == Form::requirements) {
      edit.add.pop_back();
      for (const std::string& text : requirements)
        edit.add.push_back(std::string(line).replace(*at, listed.written.size(), text));
    } else if (form == Form::dockerfile && listed.wanted.marker.empty()) {
      edit.add.back() = line.replace(*at - is_quoted, listed.written.size() + 2 * size_t{is_quoted},
                                     shell_line(requirements));
    } else if (!requirements.empty() && is_quoted) {
      edit.add.back() = line.replace(
          *at, listed.written.size(),
          join(requirements,
               strf("{0}{1}{0}", line[*at - 1], form == Form::pyproject ? ", " : " ")));
    } else {
      is_stuck_ = true;
    }
  }

  /// Before the line's last requirement, or in a list of lines before that line.
  void add_beside(const Listed& listed, const Strings& items) {
    Edit& edit = edit_of(listed.line);
    const std::string& old = listed.line.text;
    if (form_of(listed.line) == Form::requirements) {
      const std::string start =
          old.substr(0, old.find_first_not_of(trim(old).starts_with("- ") ? " -" : " "));
      for (auto item = items.rbegin(); item != items.rend(); ++item)
        edit.add.insert(edit.add.begin(), start + *item);
      return;
    }
    // The line is as it was up to the first requirement that was changed.
    Edit original{.add = {old}};
    std::optional<size_t> at = find(original, listed.written);
    if (!at || edit.add.empty()) return;
    if (*at > 0 && contains("\"'", old.substr(*at - 1, 1))) --*at;
    const bool in_toml = form_of(listed.line) == Form::pyproject;
    is_stuck_ |= edit.add.back().compare(0, *at, old, 0, *at) != 0;
    if (!is_stuck_)
      edit.add.back().insert(
          *at, in_toml ? strf("\"{}\", ", join(items, "\", \"")) : shell_line(items) + " ");
  }

  void set_index(const std::string& url) {
    const Form form = form_of(anchor_->line);
    bool is_set = url.empty();
    for (const PackageIndex& index : anchor_->indexes) {
      if (variant_of_index(index.url).empty()) continue;
      Edit& edit = edit_of(index.line);
      is_set = true;
      if (url.empty() && form_of(index.line) == Form::requirements) {
        edit.add.clear();
      } else if (const auto at = find(edit, index.url); at && !url.empty()) {
        edit.add.back().replace(*at, index.url.size(), url);
      } else {
        is_stuck_ = true;
      }
    }
    // With the +variant in each pin, no other index's build can take its place.
    is_stuck_ |= !is_set && form == Form::pyproject;
    if (!is_set)
      add_beside(*anchor_, form == Form::dockerfile ? Strings{"--extra-index-url", url}
                                                    : Strings{"--extra-index-url " + url});
  }

  const Project& project_;
  const std::vector<Asked>& asked_;
  std::map<std::pair<std::string, int>, Edit> edits_;
  const Listed* anchor_ = nullptr;
  bool is_stuck_ = false;
};

std::vector<Strings> poetry_commands(const Project& project, const Changes& changes) {
  std::vector<Strings> commands;
  const auto add = [&](Strings command, const Strings& operands) {
    if (operands.empty()) return;
    command.insert(command.begin(), {"poetry", "-C", parent_of(project.file)});
    append(command, operands);
    commands.push_back(std::move(command));
  };
  add({"remove", "--lock"}, changes.exclude);
  for (const InstallStep& step : changes.steps) {
    if (!step.index.empty())
      add({"source", "add", "--priority=explicit", index_name(step.index)}, {step.index});
    Strings requirements;
    for (const Asked& one : asked_by(changes))
      if (one.index == step.index) requirements.push_back(one.text);
    add(step.index.empty() ? Strings{"add", "--lock"}
                           : Strings{"add", "--lock", "--source", index_name(step.index)},
        requirements);
  }
  return commands;
}

std::string in_words(const Project& project, const Changes& changes) {
  Strings wishes;
  for (const Asked& one : asked_by(changes)) wishes.push_back(one.text);
  const std::string& index = changes.steps[0].index;
  return strf(
      "In {}, ask {}for {}{}{}.",
      project.form == Form::generated ? "what " + project.file + " is made from" : project.file,
      project.form == Form::conda ? "under pip:, and in place of conda's packages, " : "",
      prose_list(wishes), index.empty() ? "" : " from " + index,
      changes.exclude.empty() ? "" : ", and keep out " + prose_list(changes.exclude));
}

}  // namespace

Fix fix_in_project(std::string text, const Changes& changes) {
  const Project& judged = *changes.files;
  const Project& project = judged.origin ? *judged.origin : judged;
  Fix fix{std::move(text),
          {},
          judged.form == Form::dockerfile && !judged.origin ? Place::docker : Place::project};
  const std::vector<Asked> asked = asked_by(changes);
  if (asked.empty()) return fix;
  // Each tool adds to a project's own list, and not to an extra's.
  const bool is_in_extra = std::ranges::any_of(project.entries, [&](const Listed& listed) {
    return listed.wanted.name == asked[0].name && contains(listed.wanted.marker, "extra");
  });
  const bool can_exclude =
      std::ranges::all_of(changes.exclude,
                          [&](const std::string& name) { return lists(project, name); }) &&
      changes.exclude.size() < 2 &&
      std::ranges::none_of(
          changes.exclude, [&](const std::string&) { return lists(project, asked[0].name); });
  if (changes.project && !is_in_extra && changes.os != Os::windows) {
    fix.commands = lines_for(changes);
  } else if (project.form == Form::poetry && !is_in_extra && can_exclude) {
    for (const Strings& command : poetry_commands(project, changes))
      fix.commands.push_back(changes.os == Os::windows ? powershell_line(command, {})
                                                       : shell_line(command));
  } else if (project.form != Form::generated && project.form != Form::poetry && !is_in_extra &&
             can_exclude) {
    fix.edits = LineEditor(project, asked).edits(changes).value_or(std::vector<Edit>());
  }
  if (fix.commands.empty() && fix.edits.empty()) fix.add({in_words(project, changes)});
  const auto is_other_pin = [&](const Listed& listed) {
    return !listed.wanted.pinned().empty() && !listed.conda_build &&
           std::ranges::find(asked, listed.wanted.name, &Asked::name) == asked.end();
  };
  if (changes_version(project, asked[0]) && std::ranges::any_of(project.entries, is_other_pin))
    fix.add({"Other pins may have to move with it; the installer will say which."});
  if (judged.is_locked && (fix.commands.empty() || judged.form == Form::generated))
    fix.add({strf("Then make {} again.",
                  judged.form == Form::dockerfile ? "the lock file" : judged.file)});
  return fix;
}

}  // namespace gpuwhy
