// A reader per application. Each follows the application's own source in finding its back ends.
#pragma once

#include "gather/software/environment.h"
#include "gather/software/ggml.h"

namespace gpuwhy {

bool is_ollama(const Tree& tree, const std::string& program);
void read_ollama(Survey& survey, const std::string& program);
/// The folders in which Ollama keeps models, for a process with these variables.
Strings ollama_stores(const StringMap& variables);

/// llama.cpp's or whisper.cpp's; nothing for any other program.
std::optional<Framework> ggml_program_kind(const Tree& tree, const std::string& program);
void read_ggml_program(Survey& survey, const std::string& program, Framework framework);

/// Those that conda has put in an environment.
void read_conda_programs(Survey& survey);

bool is_koboldcpp(const Tree& tree, const std::string& folder);
void read_koboldcpp(Survey& survey, const std::string& folder);

bool is_lm_studio(const Tree& tree, const std::string& folder);
void read_lm_studio(Survey& survey, const std::string& folder);

bool is_comfyui(const Tree& tree, const std::string& folder);
/// With the Python that starts it, if that is known.
Build read_comfyui(const SurveyOptions& options, const std::string& folder,
                   const std::optional<Environment>& started_by = std::nullopt);

/// For an environment that has been read.
void note_vllm_demands(Survey& survey);

struct GivenOption {
  std::string flag;  ///< as it was written
  std::string value;
};

/// The last of these, written with a space or with "=", and with dashes or underscores.
std::optional<GivenOption> find_option(const Strings& arguments,
                                       std::initializer_list<std::string_view> names);
std::optional<std::string> option_value(const Strings& arguments,
                                        std::initializer_list<std::string_view> names);

/// A package for a program, with the version that conda has recorded for it.
Package program_package(Survey& survey, const std::string& program, Framework framework);

/// Puts folders before those of LD_LIBRARY_PATH, or of Windows' PATH, while `replay` runs.
void with_search_path(Survey& survey, const Strings& folders, const std::function<void()>& replay);

}  // namespace gpuwhy
