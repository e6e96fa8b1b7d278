// Applications: telling one by its files, and finding those that a machine has.
#pragma once

#include "gather/software/survey.h"
#include "model/finding.h"

namespace gpuwhy {

/// `path` is a program or a folder. Nothing if it is no application's.
std::optional<Build> read_application(const SurveyOptions& options, const std::string& path);

/// Whether a folder is an application's, or holds one.
bool holds_application(const Tree& tree, const std::string& folder);

/// One of each that is running, set up as a service or installed, in that order of preference.
std::vector<Application> find_applications(const SurveyOptions& options);

/// The target that a word such as "ollama" or "llama-server" stands for here; empty if none.
std::string application_named(const SurveyOptions& options, const std::string& word);

}  // namespace gpuwhy
