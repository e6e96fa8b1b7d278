// Small JSON files of other programs, of which only a few values matter.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace gpuwhy {

/// Each value as text, under a path such as "layers/0/digest". Nulls are left out. Up to 16 MiB,
/// 16 levels and 262,144 values.
Result<StringMap> read_flat_json(std::string_view text);

/// The values of the list at `path`, or of one member of each of its items.
Strings list_in(const StringMap& json, const std::string& path, const std::string& member = "");

}  // namespace gpuwhy
