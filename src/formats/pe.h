// Windows' programs and DLLs. See Microsoft's "PE Format".
#pragma once

#include "base/bytes.h"
#include "base/text.h"

namespace gpuwhy {

struct PeSection {
  std::string name;  ///< cut to eight bytes
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;  ///< of what the file holds of it, without padding
};

struct PeImport {
  std::string library;
  Strings functions;  ///< "#5" for one that goes by its number
  bool delayed = false;
};

struct PeExports {
  Strings names;  ///< sorted
  uint32_t first_ordinal = 0;
  uint32_t count = 0;

  /// As PeImport names it.
  bool has(const std::string& function) const;
};

bool is_pe(const ByteSource& file);

/// Up to 4,096 libraries and 1,048,576 functions either way, with names of 64 MiB in all.
class Pe {
 public:
  /// Fails if a header is bad, or a section lies beyond the file's end. `file` must outlive the
  /// result.
  static Result<Pe> open(const ByteSource& file);

  const ByteSource& file() const { return *file_; }
  /// "x86_64", "aarch64", "i386".
  std::string cpu() const;
  bool is_dll() const { return is_dll_; }
  /// "14.44".
  const std::string& linker() const { return linker_; }
  uint64_t image_base() const { return image_base_; }
  const PeSection* section(std::string_view name) const;

  /// The delayed ones come last.
  Result<std::vector<PeImport>> imports() const;
  Result<PeExports> exports() const;
  /// Of its version resource, as "14.38.33135.0"; empty if it has none.
  std::string file_version() const;

 private:
  struct Directory {
    uint32_t address = 0;
    uint32_t size = 0;
  };

  explicit Pe(const ByteSource& file) : file_(&file) {}
  Directory directory(size_t index) const {
    return index < directories_.size() ? directories_[index] : Directory();
  }
  Result<uint64_t> offset_of(uint64_t address, std::string_view field) const;
  Result<std::string> name_at(uint64_t address, uint64_t& room) const;
  Result<Strings> functions_at(uint64_t address, uint64_t& room) const;

  const ByteSource* file_;
  uint16_t machine_ = 0;
  bool is_dll_ = false;
  bool is_64_ = false;
  std::string linker_;
  uint64_t image_base_ = 0;
  std::vector<Directory> directories_;
  std::vector<PeSection> sections_;
};

}  // namespace gpuwhy
