// The command line.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace gpuwhy {

struct Arguments {
  std::string command;  ///< empty if only `reply` is to be printed
  std::string reply;    ///< the help or the version
  Strings operands;

  std::string format = "text";
  std::string output;
  std::string catalog;
  bool verbose = false;

  Strings hosts;
  Strings gpus;
  std::string driver;
  std::string os;
  Strings expected;  ///< node lists

  int context = 0;
  std::string cache_type;

  bool strict = false;
  Strings ignore;

  Strings required;
  bool no_ptx = false;
  bool every_library = false;
  bool run = false;
  bool exit_code = false;

  bool here = false;

  Strings requirement_files;
  std::string environment;
  std::string python;
  std::string installer;
  std::string mirror;
  bool apply = false;
  bool resolve = false;
  bool yes = false;

  std::string device = "gpu";
  std::string model;
  int timeout = 180;

  std::string backend;
  Strings archs;
  std::string source;
  std::string root = "/";
  std::optional<int> opset;
  std::string tf2onnx;
  Strings then_run;  ///< what follows "--"
};

Result<Arguments> parse_arguments(Strings words);

}  // namespace gpuwhy
