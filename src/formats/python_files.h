// Python's packaging metadata, and constants in Python source. Nothing is evaluated.
#pragma once

#include "base/text.h"

namespace gpuwhy {

/// The headers of METADATA or PKG-INFO.
struct CoreMetadata {
  std::string name;
  std::string version;
  Strings requirements;
};

CoreMetadata parse_core_metadata(std::string_view text);

struct RecordEntry {
  std::string path;
  std::string hash;
  std::optional<uint64_t> size;
};

/// The entries of a RECORD file whose lines contain one of `parts`.
std::vector<RecordEntry> parse_record(std::string_view text,
                                      std::initializer_list<std::string_view> parts);

/// Top-level `name = 'text'`, `name: Type = True` and the like. None and expressions are left out.
StringMap parse_assignments(std::string_view source);

/// The modules that are named by `import` and `from` statements outside any block, with the leading
/// dots of relative ones. `from a import b` gives both a and a.b, though b may be no module.
Strings unconditional_imports(std::string_view source);

/// The quoted strings of each line, for lines that have any. Comments are passed over.
std::vector<Strings> quoted_strings_by_line(std::string_view source);

}  // namespace gpuwhy
