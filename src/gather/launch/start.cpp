#include "gather/launch/start.h"

#include "base/path.h"
#include "gather/host/accounts.h"
#include "model/build.h"

namespace gpuwhy {

bool bears_on_launch(std::string_view name) {
  return is_device_variable(name) || is_application_variable(name) || name == "LD_LIBRARY_PATH";
}

std::string with_values(std::string_view text, const StringMap& variables) {
  constexpr size_t kLongest = 1 << 16;
  std::string out;
  for (; contains(after(text, "${"), "}") && out.size() < kLongest;
       text = after(after(text, "${"), "}"))
    out.append(before(text, "${")).append(lookup(variables, before(after(text, "${"), "}")));
  return out.append(text).substr(0, kLongest);
}

std::string program_on_path(const Tree& tree, const std::string& name, const StringMap& variables,
                            const std::string& folder) {
  for (const std::string& place :
       contains(name, "/") ? Strings{"."} : words(lookup(variables, "PATH"), ":"))
    if (const std::string path = path_join(path_join(folder, place), name); tree.is_file(path))
      return tree.tidy(path);
  return {};
}

void run_as(const Tree& tree, const std::string& user, const Strings& groups, Launch& launch) {
  const auto account = find_user(tree, user);
  launch.user = account ? account->name : user;
  launch.uid = account ? account->id : user;
  launch.user_is_listed = account.has_value();
  for (const std::string& name : groups) {
    const auto group = find_group(tree, name);
    for (const std::string& spelling : group ? Strings{group->name, group->id} : Strings{name})
      add_once(launch.groups, spelling);
  }
}

}  // namespace gpuwhy
