// Preloaded in place of AMD's kernel driver, so that the real ROCr and HIP start with no GPU.
// The topology is read from under $STAND_IN_ROOT. No device is opened, and nothing can be launched.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define REQUEST(name) _IOC_NR(AMDKFD_IOC_##name)

enum { kMostFiles = 1024, kPage = 4096, kFirstGpuId = 1001 };
static bool devices[kMostFiles];

static bool is_device(int file) { return file >= 0 && file < kMostFiles && devices[file]; }

static int open_device(void) {
  const int file = NEXT(open)("/dev/null", O_RDWR);
  devices[file] = true;
  return file;
}

static const char* in_root(const char* path) {
  static __thread char moved[PATH_MAX];
  if (strncmp(path, "/sys/", 5) != 0 || !strstr(path, "/kfd")) return path;
  snprintf(moved, sizeof moved, "%s%s", getenv("STAND_IN_ROOT"), path);
  return moved;
}

FILE* fopen(const char* path, const char* mode) { return NEXT(fopen)(in_root(path), mode); }

DIR* opendir(const char* path) { return NEXT(opendir)(in_root(path)); }

int open(const char* path, int flags, ...) {
  if (strcmp(path, "/dev/kfd") == 0 || strncmp(path, "/dev/dri/", 9) == 0) return open_device();
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  return NEXT(open)(in_root(path), flags, mode);
}

int close(int file) {
  if (is_device(file)) devices[file] = false;
  return NEXT(close)(file);
}

void* mmap(void* at, size_t size, int access, int flags, int file, off_t offset) {
  if (!is_device(file)) return NEXT(mmap)(at, size, access, flags, file, offset);
  flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return NEXT(mmap)(at, size, access, flags, -1, 0);
}

static void list_apertures(struct kfd_ioctl_get_process_apertures_new_args* request) {
  struct kfd_process_device_apertures* list = (void*)request->kfd_process_device_apertures_ptr;
  request->num_of_nodes = atoi(getenv("STAND_IN_GPUS"));
  for (unsigned i = 0; i < request->num_of_nodes; ++i)
    list[i] = (struct kfd_process_device_apertures){.lds_base = 1ULL << 48,
                                                    .lds_limit = (1ULL << 48) + UINT_MAX,
                                                    .scratch_base = 2ULL << 48,
                                                    .scratch_limit = (2ULL << 48) + UINT_MAX,
                                                    .gpuvm_base = 1 << 16,
                                                    .gpuvm_limit = (1ULL << 47) - 1,
                                                    .gpu_id = kFirstGpuId + i};
}

static void answer(unsigned number, void* argument) {
  static unsigned serial;
  static int xnack;
  if (number == REQUEST(GET_VERSION)) {
    *(struct kfd_ioctl_get_version_args*)argument = (struct kfd_ioctl_get_version_args){1, 14};
  } else if (number == REQUEST(GET_PROCESS_APERTURES_NEW)) {
    list_apertures(argument);
  } else if (number == REQUEST(ALLOC_MEMORY_OF_GPU)) {
    struct kfd_ioctl_alloc_memory_of_gpu_args* memory = argument;
    memory->handle = ++serial;
    memory->mmap_offset = kPage;
  } else if (number == REQUEST(MAP_MEMORY_TO_GPU) || number == REQUEST(UNMAP_MEMORY_FROM_GPU)) {
    struct kfd_ioctl_map_memory_to_gpu_args* mapping = argument;
    mapping->n_success = mapping->n_devices;
  } else if (number == REQUEST(CREATE_EVENT)) {
    struct kfd_ioctl_create_event_args* event = argument;
    event->event_id = event->event_slot_index = ++serial % kPage;
    event->event_page_offset = kPage;
  } else if (number == REQUEST(WAIT_EVENTS)) {
    usleep(10000);
    ((struct kfd_ioctl_wait_events_args*)argument)->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
  } else if (number == REQUEST(GET_CLOCK_COUNTERS)) {
    struct kfd_ioctl_get_clock_counters_args* clocks = argument;
    clocks->gpu_clock_counter = clocks->cpu_clock_counter = clocks->system_clock_counter = ++serial;
    clocks->system_clock_freq = 1000000000;
  } else if (number == REQUEST(SET_XNACK_MODE)) {
    int* mode = argument;  // a negative one only asks
    *mode = xnack = *mode < 0 ? xnack : *mode;
  }
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (!is_device(file)) return NEXT(ioctl)(file, request, argument);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) return -1;
  answer(_IOC_NR(request), argument);
  return 0;
}

// libdrm's part. A handle is a file's number.
int drmOpenRender(int minor) { return open_device(); }

int amdgpu_device_initialize(int file, unsigned* major, unsigned* minor, long* handle) {
  *major = 3;
  *minor = 57;
  *handle = open_device();
  return 0;
}

int amdgpu_device_deinitialize(long handle) { return 0; }

int amdgpu_device_get_fd(long handle) { return (int)handle; }

const char* amdgpu_get_marketing_name(long handle) { return "Stand-in"; }

int amdgpu_query_gpu_info(long handle, unsigned* info) {
  enum { kWords = 32, kCounterFrequency = 13 };
  memset(info, 0, kWords * sizeof *info);
  info[kCounterFrequency] = 100000;
  return 0;
}

int amdgpu_query_info(long handle, unsigned what, unsigned size, void* value) {
  memset(value, 0, size);
  return 0;
}

// ROCr's loader has accepted a code object by the time that this is called.
int hsa_executable_freeze(unsigned long executable, const char* options) {
  if (!getenv("STAND_IN_LOADING")) return 0;
  dprintf(STDOUT_FILENO, "accepted\n");
  _exit(0);
}
