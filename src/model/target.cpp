#include "model/target.h"

namespace gpuwhy {

TargetInfo info_of(TargetKind kind) {
  constexpr std::string_view kActivate =
      "Activate the environment that you use, or name it: gpuwhy check PATH. If nothing is "
      "installed yet, choose a build: gpuwhy plan torch";
  switch (kind) {
    case TargetKind::library:
    case TargetKind::program: return {.is_one_file = true, .if_empty = kActivate};
    case TargetKind::wheel:
    case TargetKind::wheels:
      return {.seen = Seen::packed,
              .assumption =
                  "once its dependencies are installed, the wheel's libraries load; 'gpuwhy "
                  "inspect' lists what it expects",
              .if_empty = "Name the wheels that it depends on too."};
    case TargetKind::image:
      return {.assumption =
                  "the container is given the GPUs and the driver's libraries, and commands that "
                  "install run inside it",
              .if_empty = "Run gpuwhy in the container, and name the program or library."};
    case TargetKind::release:
      return {.seen = Seen::listed,
              .assumption = "{0} is as {1} describes it, and its libraries load",
              .if_empty = kActivate};
    case TargetKind::project:
      return {.seen = Seen::listed,
              .assumption = "{0} installs as it is written, and its libraries load",
              .if_empty =
                  "If a dependency brings one, lock the project and check the lock file, or "
                  "install it and check that."};
    case TargetKind::paste:
      return {.seen = Seen::told,
              .assumption = "the libraries of what {0} names load",
              .if_empty = kActivate};
    case TargetKind::service:
      return {.if_empty =
                  "Start it, and name its process: gpuwhy check pid:NUMBER. Or name the program, "
                  "environment or image that it starts."};
    case TargetKind::process:
      return {.if_empty = "Name the process that does the work, as root if it is another user's."};
    case TargetKind::application:
      return {.if_empty =
                  "Activate the Python environment that it runs in, or name its process: gpuwhy "
                  "check pid:NUMBER."};
    case TargetKind::model:
      return {.seen = Seen::listed, .assumption = "the software that runs {0} can use the GPU"};
    default: return {.if_empty = kActivate};
  }
}

}  // namespace gpuwhy
