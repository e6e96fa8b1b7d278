// Project files as targets.
#pragma once

#include "gather/project/readers.h"
#include "gather/software/survey.h"

namespace gpuwhy {

/// Reads this machine's files, where "-" is standard input.
ProjectFiles own_project_files(const StringMap& variables);

/// Whether its name, or else its text, is that of a project file.
bool is_project_file(const TextFile& file);

/// The file that a word such as "uv.lock[cu128]" names, and its extras.
std::pair<std::string, Strings> with_extras(const std::string& word);

/// One for the file, or for each Compose service that has to do with GPUs.
Result<std::vector<Build>> read_project(const SurveyOptions& options, ProjectFiles& files,
                                        const TextFile& file, const Strings& extras);

/// Those of a folder, the best evidence first.
Strings project_files_in(const Tree& tree, const std::string& folder);

}  // namespace gpuwhy
