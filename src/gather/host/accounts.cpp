#include "gather/host/accounts.h"

namespace gpuwhy {
namespace {

Strings account_fields(const Tree& tree, const char* file, std::string_view name) {
  for (const std::string& line : words(tree.text(file), "\n"))
    if (const auto fields = split(line, ':');
        fields.size() >= 4 && one_of(name, {fields[0], fields[2]}))
      return {fields.begin(), fields.end()};
  return {};
}

}  // namespace

std::optional<Account> find_user(const Tree& tree, std::string_view name) {
  const Strings fields = account_fields(tree, "/etc/passwd", name);
  if (fields.size() < 6) return std::nullopt;
  return Account{fields[0], fields[2], fields[3], fields[5]};
}

std::optional<Account> find_group(const Tree& tree, std::string_view name) {
  const Strings fields = account_fields(tree, "/etc/group", name);
  if (fields.empty()) return std::nullopt;
  return Account{.name = fields[0], .id = fields[2], .members = words(fields[3], ",")};
}

Strings groups_of(const Tree& tree, const Account& user) {
  Strings ids{user.group};
  for (const std::string& line : words(tree.text("/etc/group"), "\n"))
    if (const auto fields = split(line, ':');
        fields.size() >= 4 && has(words(fields[3], ","), user.name))
      add_once(ids, fields[2]);
  return ids;
}

}  // namespace gpuwhy
