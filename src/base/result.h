// Errors are values. Exceptions are used only inside third-party parsers and caught beside them.
#pragma once

#include <string>
#include <tl/expected.hpp>

#include "base/format.h"

namespace gpuwhy {

struct Error {
  std::string message;
  int number = 0;  ///< errno, where the system gave one

  /// True if the path does not exist, as opposed to existing and being unreadable.
  bool not_found() const;
  /// True if this user may not read it.
  bool denied() const;
};

template <class T>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return Failure(Error{strf(pattern, args...)});
}

Failure fail_errno(int number);

}  // namespace gpuwhy

/// Declares `name` from a Result, or returns its error.
#define GPUWHY_TRY(name, expression)                                   \
  auto name##_result = (expression);                                   \
  if (!name##_result) return ::gpuwhy::Failure(name##_result.error()); \
  auto& name = *name##_result

/// Returns the error of a Result whose value is not needed.
#define GPUWHY_CHECK(expression)                                                          \
  do {                                                                                    \
    if (auto checked = (expression); !checked) return ::gpuwhy::Failure(checked.error()); \
  } while (false)
