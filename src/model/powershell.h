// Commands as PowerShell takes them, with paths as Windows spells them.
#pragma once

#include "base/text.h"

namespace gpuwhy {

/// `drives` is as in Build. A word that is no absolute path stays as it is.
std::string windows_spelling(const std::string& word, const StringMap& drives);

/// A string that means exactly `text`.
std::string powershell_string(std::string_view text);

std::string powershell_line(const Strings& arguments, const StringMap& drives);

}  // namespace gpuwhy
