// Users and groups. A static binary cannot use the C library's name service, so the files are read
// directly, and those that only a directory service knows are not found.
#pragma once

#include "tree/tree.h"

namespace gpuwhy {

struct Account {
  std::string name;
  std::string id;
  std::string group;  ///< the number of a user's own
  std::string home;
  Strings members;  ///< of a group
};

/// By name or number.
std::optional<Account> find_user(const Tree& tree, std::string_view name);
std::optional<Account> find_group(const Tree& tree, std::string_view name);

/// The numbers of those that a login would have.
Strings groups_of(const Tree& tree, const Account& user);

}  // namespace gpuwhy
