#include "base/system.h"
#include "cli/run.h"

int main(int argc, char** argv) {
  return gpuwhy::run_command_line(gpuwhy::start_program(argc, argv));
}
