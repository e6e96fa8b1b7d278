// How a service, a running process or a Jupyter kernel was started, where that is not from our
// shell.
#pragma once

#include "model/host.h"

namespace gpuwhy {

/// What a unit's sandbox lets its processes open.
struct DeviceLimits {
  bool private_devices = false;
  bool closed = false;  ///< only those that are listed
  Strings allowed;      ///< for reading and writing: paths, and classes such as char-drm
};

/// What a process and its children really have.
struct Observed {
  Strings libraries;  ///< those with which it would use a GPU
  Strings devices;    ///< that are open
  std::optional<uint64_t> gpu_bytes;
  bool has_started = false;  ///< it has come to where it takes the GPU, if it ever does
};

struct Launch {
  std::string unit;      ///< in whose drop-ins a change goes
  bool of_user = false;  ///< the unit is one of `systemctl --user`
  std::string kernel_file;
  int pid = 0;

  std::string user;  ///< empty if it is whoever runs gpuwhy
  std::string uid;
  Strings groups;              ///< by name and by number
  bool groups_known = true;    ///< false for a user whom only a directory service knows
  bool user_is_listed = true;  ///< in /etc/passwd, so that usermod works
  Strings later_groups;        ///< which the user joined after it started
  DeviceLimits limits;

  StringMap variables;           ///< only those that is_device_variable() allows
  std::string variables_unread;  ///< why they are not all known
  StringMap files_of;  ///< for a variable that a file sets, and a drop-in cannot, that file
  /// Those that bear on GPUs and do not reach it, each with where it is set in vain.
  StringMap unreached;
  std::string obstacle;   ///< why it may not start as it was read
  std::string stands_in;  ///< why the unit was read in place of the process

  Fact<std::string> container;  ///< its kind, if the process has a root of its own
  Strings container_devices;
  bool container_has_libcuda = false;

  std::optional<Observed> observed;
};

}  // namespace gpuwhy
