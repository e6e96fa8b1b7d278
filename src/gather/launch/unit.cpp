// What a service's settings come to. See systemd.exec(5) and systemd.resource-control(5).
#include "base/path.h"
#include "formats/systemd_unit.h"
#include "gather/host/accounts.h"
#include "gather/launch/start.h"
#include "gather/launch/unit_files.h"

namespace gpuwhy {
namespace {

constexpr size_t kLargestUnit = size_t{1} << 20;
constexpr size_t kMostEnvironmentFiles = 256;

class UnitReader {
 public:
  UnitReader(const Tree& tree, const StringMap& own, const UnitFiles& files)
      : tree_(tree), own_(own) {
    start_.launch.unit = files.name;
    start_.launch.of_user = files.of_user;
  }

  Result<void> add_file(const std::string& path) {
    GPUWHY_TRY(text, read_within_limit(path));
    for (const UnitLine& line : read_unit_lines(text)) {
      if (line.section != "Service" || !is_letter(line.key.empty() ? ' ' : line.key[0])) {
        if (line.key == "Environment")
          note_in_vain(unit_words(line.value), path + ", in a line that is not under [Service]");
        continue;
      }
      note_in_vain({line.key + "="}, path + ", in a line that does not start with Environment=");
      Strings& values = settings_[line.key];
      values.push_back(line.value);
      if (line.value.empty()) values.clear();
    }
    return {};
  }

  Start finish() {
    read_user();
    read_variables();
    read_limits();
    std::string folder = expand(last("WorkingDirectory"));
    if (folder.starts_with('-')) folder.erase(0, 1);
    if (folder == "~" || (folder.empty() && start_.launch.of_user))
      folder = lookup(start_.variables, "HOME");
    if (folder.starts_with('/')) start_.folder = folder;
    if (last("RootDirectory").empty() && last("RootImage").empty()) read_command();
    return std::move(start_);
  }

 private:
  Result<std::string> read_within_limit(const std::string& path) const {
    if (tree_.stat(path).value_or(FileInfo()).size > kLargestUnit)
      return fail("it is larger than the limit of {}", byte_size(kLargestUnit));
    return tree_.read(path);
  }

  std::string last(const char* key) { return settings_[key].empty() ? "" : settings_[key].back(); }
  bool is_on(const char* key) {
    return one_of(lower(last(key)), {"1", "yes", "y", "true", "t", "on"});
  }

  Strings all_words(const char* key) {
    Strings all;
    for (const std::string& value : settings_[key])
      for (const std::string& word : unit_words(value)) all.push_back(expand(word));
    return all;
  }

  std::string expand(std::string_view text) const {
    const std::string& name = start_.launch.unit;
    const std::string stem = name.substr(0, name.rfind('.'));
    const std::string instance(after(stem, "@"));
    const bool of_user = start_.launch.of_user;
    const std::string home = of_user ? lookup(own_, "HOME") : "/root";
    const std::map<char, std::string> specifiers{
        {'%', "%"},
        {'n', name},
        {'N', stem},
        {'p', std::string(before(stem, "@"))},
        {'i', instance},
        {'I', replace_all(instance, "-", "/")},
        {'h', home},
        {'u', of_user ? lookup(own_, "USER") : "root"},
        {'t', of_user ? lookup(own_, "XDG_RUNTIME_DIR") : "/run"},
        {'S', of_user ? home + "/.local/state" : "/var/lib"},
        {'E', of_user ? home + "/.config" : "/etc"}};
    std::string out;
    for (size_t i = 0; i < text.size(); ++i) {
      const auto known =
          text[i] == '%' && i + 1 < text.size() ? specifiers.find(text[i + 1]) : specifiers.end();
      out += known == specifiers.end() ? std::string(1, text[i]) : known->second;
      i += known == specifiers.end() ? 0 : 1;
    }
    return out;
  }

  void note_in_vain(const Strings& assignments, const std::string& where) {
    for (const std::string& assignment : assignments)
      if (const std::string name(trim(before(
              assignment.starts_with("export ") ? after(assignment, " ") : assignment, "=")));
          bears_on_launch(name))
        start_.launch.unreached[name] = where;
  }

  void read_user() {
    Launch& launch = start_.launch;
    if (launch.of_user) {
      start_.variables["HOME"] = lookup(own_, "HOME");
      return;
    }
    std::string user = expand(last("User"));
    if (user.empty()) user = is_on("DynamicUser") ? before(launch.unit, ".service") : "root";
    Strings groups = all_words("SupplementaryGroups");
    if (!last("Group").empty()) groups.push_back(expand(last("Group")));
    if (const auto account = find_user(tree_, user)) {
      append(groups, groups_of(tree_, *account));
      start_.variables["HOME"] = account->home;
    }
    run_as(tree_, user, groups, launch);
    launch.groups_known = launch.user_is_listed || is_on("DynamicUser");
  }

  void assign(const Strings& assignments) {
    for (const std::string& word : assignments)
      if (contains(word, "=") && is_variable_name(before(word, "=")))
        start_.variables[std::string(before(word, "="))] = after(word, "=");
  }

  void read_variable_file(const std::string& path, bool over_drop_ins) {
    const auto text = read_within_limit(path);
    if (!text) {
      if (!text.error().not_found())
        start_.launch.variables_unread = strf("{}: {}", path, text.error().message);
      return;
    }
    for (const auto& [name, value] : read_environment_file(*text)) {
      if (!is_variable_name(name)) {
        note_in_vain({name}, path + ", where a line may not start with export");
        continue;
      }
      start_.variables[name] = value;
      if (over_drop_ins && bears_on_launch(name)) start_.launch.files_of[name] = path;
    }
  }

  void read_variables() {
    start_.variables["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    const std::string manager = start_.launch.of_user ? "user" : "system";
    for (const std::string& pattern : {manager + ".conf", manager + ".conf.d/*.conf"})
      for (const std::string& path : tree_.glob("/etc/systemd", pattern))
        for (const UnitLine& line : read_unit_lines(tree_.text(path)))
          if (line.section == "Manager" && line.key == "DefaultEnvironment")
            assign(unit_words(line.value));
    if (start_.launch.of_user) {
      read_variable_file("/etc/environment", false);
      for (const std::string& path :
           tree_.glob(lookup(own_, "HOME"), ".config/environment.d/*.conf"))
        read_variable_file(path, false);
    }
    assign(all_words("Environment"));
    Strings patterns = settings_["EnvironmentFile"];
    if (patterns.size() > kMostEnvironmentFiles) {
      patterns.clear();
      start_.launch.variables_unread =
          strf("it names more than the limit of {} files", kMostEnvironmentFiles);
    }
    for (const std::string& written : patterns) {
      const std::string pattern = expand(written.starts_with('-') ? written.substr(1) : written);
      if (!pattern.starts_with('/')) continue;
      const bool is_plain = pattern.find_first_of("*?[") == std::string::npos;
      for (const std::string& path :
           is_plain ? Strings{pattern} : tree_.glob("/", pattern.substr(1)))
        read_variable_file(path, true);
      if (const auto info = tree_.stat(pattern);
          is_plain && !written.starts_with('-') && !info && info.error().not_found())
        start_.launch.obstacle =
            pattern + " does not exist, and the service does not start without it";
    }
    for (const std::string& word : all_words("UnsetEnvironment"))
      if (const std::string name(before(word, "="));
          !contains(word, "=") || lookup(start_.variables, name) == after(word, "="))
        start_.variables.erase(name);
    std::erase_if(start_.launch.unreached,
                  [&](const auto& entry) { return start_.variables.contains(entry.first); });
  }

  void read_limits() {
    DeviceLimits& limits = start_.launch.limits;
    const bool binds_devices = contains(join(settings_["BindPaths"], " "), "/dev");
    limits.private_devices = is_on("PrivateDevices") && !binds_devices;
    // A user's own manager may not filter devices.
    if (start_.launch.of_user) return;
    limits.closed = is_on("PrivateDevices") || one_of(last("DevicePolicy"), {"closed", "strict"}) ||
                    !settings_["DeviceAllow"].empty();
    for (const std::string& value : settings_["DeviceAllow"])
      if (const Strings parts = words(expand(value));
          parts.size() == 1 || (contains(parts.back(), "r") && contains(parts.back(), "w")))
        limits.allowed.push_back(tree_.real_path(parts[0]).value_or(parts[0]));
  }

  void read_command() {
    if (settings_["ExecStart"].empty()) return;
    Strings typed = unit_words(settings_["ExecStart"][0]);
    if (typed.empty()) return;
    if (settings_["ExecStart"].size() > 1 && last("Type") != "oneshot")
      start_.launch.obstacle =
          "systemd refuses a second ExecStart=, unless an empty one comes before it";
    const std::string marks = typed[0].substr(0, typed[0].find_first_not_of("@-:+!|"));
    typed[0].erase(0, marks.size());
    if (contains(marks, "@") && typed.size() > 1) typed.erase(typed.begin() + 1);
    if (contains(marks, "+") || contains(marks, "!")) run_as(tree_, "root", {}, start_.launch);
    if (contains(marks, "+")) start_.launch.limits = {};
    for (const std::string& written : typed) {
      std::string word = expand(written);
      if (contains(marks, ":"))
        start_.command.push_back(word);
      else if (word.starts_with('$') && is_variable_name(word.substr(1)))
        append(start_.command,
               unit_words(lookup(start_.variables, word.substr(1)).substr(0, kLongestValue)));
      else
        start_.command.push_back(replace_all(with_values(word, start_.variables), "$$", "$"));
      if (start_.command.size() <= kMostWords) continue;
      start_.launch.obstacle = strf("its command has more than the limit of {} words", kMostWords);
      return start_.command.clear();
    }
  }

  static constexpr size_t kMostWords = 4096;
  static constexpr size_t kLongestValue = 1 << 16;

  const Tree& tree_;
  const StringMap& own_;
  std::map<std::string, Strings> settings_;
  Start start_;
};

}  // namespace

Result<Start> read_unit(const Tree& tree, const StringMap& variables, const std::string& unit) {
  if (unit.ends_with("@.service"))
    return fail("it is a template; name one of its instances, as in {}@0.service",
                before(base_name(unit), "@"));
  GPUWHY_TRY(files, find_unit_files(tree, variables, unit));
  UnitReader reader(tree, variables, files);
  for (const std::string& path : files.paths)
    if (const auto added = reader.add_file(path); !added)
      return fail("{}: {}{}", path, added.error().message,
                  added.error().denied() ? "; run gpuwhy as root" : "");
  return reader.finish();
}

}  // namespace gpuwhy
