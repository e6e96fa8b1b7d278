// Each system's kind of program file: how it is read, and how it is loaded.
#pragma once

#include "formats/gpu_code.h"
#include "gather/loader/process.h"

namespace gpuwhy {

/// What a file's headers show.
struct Outline {
  std::vector<Backend> backends;  ///< that it has, or refers to, GPU code for
  bool damaged = false;
};

/// The functions are null for a format that gpuwhy knows only by name.
struct BinaryFormat {
  Os os = Os::linux;
  std::string_view system;         ///< its name, for a message
  std::string_view module_suffix;  ///< of Python's compiled modules
  std::string_view library_pattern;
  std::string_view driver_library;  ///< CUDA's
  Result<Outline> (*outline)(const ByteSource&) = nullptr;
  /// For a file with no outline: whether it is what is left of one, and not something else.
  bool (*is_wreck)(const ByteSource&) = nullptr;
  Result<Strings> (*imports)(const ByteSource&) = nullptr;  ///< the libraries that it needs
  GpuCodeScan (*gpu_code)(const ByteSource&, Stubs) = nullptr;
  Attempt (*start)(Process&, const std::string& program) = nullptr;
  Attempt (*open)(Process&, const std::string& name, const OpenMode&) = nullptr;
  void (*alternatives)(LoaderContext&, const Strings& folders, Attempt&) = nullptr;

  /// "libggml.so" or "ggml.dll" of "ggml".
  std::string library(std::string_view name) const {
    return strf(fmt::runtime(library_pattern), name);
  }
};

std::span<const BinaryFormat> all_binary_formats();
const BinaryFormat& binary_format_of(Os os);

}  // namespace gpuwhy
