// Lines, from text that may be too large to hold.
#pragma once

#include "base/file.h"

namespace gpuwhy {

/// Gives each line as UTF-8, without its ending or what a CI system put around it.
class LineSplitter {
 public:
  explicit LineSplitter(UseBlock use) : use_(std::move(use)) {}

  Result<void> feed(std::string_view bytes);
  Result<void> finish() { return split(true); }

 private:
  Result<void> split(bool last);

  UseBlock use_;
  std::string held_;
  size_t searched_ = 0;
  bool decoded_ = false;
};

}  // namespace gpuwhy
