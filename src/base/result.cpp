#include "base/result.h"

#include <cerrno>
#include <system_error>

namespace gpuwhy {

bool Error::not_found() const { return number == ENOENT || number == ENOTDIR; }

bool Error::denied() const { return number == EACCES; }

Failure fail_errno(int number) {
  std::string message = std::generic_category().message(number);
  if (message.size() > 1 && message[0] >= 'A' && message[0] <= 'Z') message[0] += 'a' - 'A';
  return Failure(Error{message, number});
}

}  // namespace gpuwhy
