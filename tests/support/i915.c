// Stands for a render node, just far enough for Intel's driver to look up the id in DEVICE.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

static int node = -1;

int open(const char* path, int flags, int mode) {
  int (*real)(const char*, int, int) = dlsym(RTLD_NEXT, "open");
  if (strncmp(path, "/dev/dri/", 9) != 0) return real(path, flags, mode);
  if (strcmp(path, "/dev/dri/renderD128") == 0) return node = real("/dev/null", flags, 0);
  errno = ENOENT;
  return -1;
}

int __open_2(const char* path, int flags) { return open(path, flags, 0); }

void* opendir(const char* path) {
  void* (*real)(const char*) = dlsym(RTLD_NEXT, "opendir");
  return strncmp(path, "/dev/dri", 8) == 0 ? NULL : real(path);
}

struct version {
  int numbers[3];
  size_t name_length;
  char* name;
};

struct parameter {
  int which;
  int* value;
};

int ioctl(int file, unsigned long request, void* data) {
  enum { kVersion = 0x00, kGetParameter = 0x46, kChipset = 4, kRevision = 32 };
  const struct parameter* asked = data;
  if (file == node && (request & 0xff) == kVersion) {
    strcpy(((struct version*)data)->name, "i915");
    return 0;
  }
  if (file == node && (request & 0xff) == kGetParameter &&
      (asked->which == kChipset || asked->which == kRevision)) {
    *asked->value = asked->which == kChipset ? (int)strtol(getenv("DEVICE"), NULL, 16) : 0;
    return 0;
  }
  errno = EINVAL;
  return -1;
}

ssize_t readlink(const char* path, char* out, size_t room) {
  static const char place[] = "../../devices/pci0000:00/0000:00:02.0/drm/renderD128";
  ssize_t (*real)(const char*, char*, size_t) = dlsym(RTLD_NEXT, "readlink");
  if (strncmp(path, "/sys/dev/char/", 14) != 0 || room < sizeof place) return real(path, out, room);
  memcpy(out, place, sizeof place);
  return sizeof place - 1;
}
