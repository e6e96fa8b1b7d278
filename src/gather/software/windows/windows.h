// What differs on Windows: where Python and its packages lie, and how each framework finds its
// DLLs.
#pragma once

#include "gather/software/environment.h"
#include "gather/software/importer.h"

namespace gpuwhy {

/// A venv, a conda prefix, an installed or embedded Python, its python.exe or its site-packages.
std::optional<Environment> find_windows_environment(const Tree& tree, const std::string& path,
                                                    const StringMap& variables);

Build read_windows_environment(const SurveyOptions& options, const Environment& environment);

/// Finds what can be seen of Windows, and adds the folders that Python's own start-up would.
void prepare_windows_process(Survey& survey);

/// As Survey::other_library_folders.
Strings other_dll_folders(const Survey& survey);

/// The folders of NVIDIA's wheels.
Strings nvidia_wheel_folders(const Survey& survey);

void load_cudnn_dlls(Importer& importer);

/// Loads a DLL from where cuda-pathfinder would. False if it finds none.
bool load_by_pathfinder(const Survey& survey, const std::string& name, const LoadOptions& options,
                        Importer& importer);

void note_old_msvc_runtime(Survey& survey, Package& package);

/// Each takes the place of the loads in its framework's reader.
void replay_torch_dlls(Survey& survey, Package& package, Importer& importer);
void replay_onnxruntime_dlls(Survey& survey, Package& package, Importer& importer,
                             const std::string& provider);
void replay_ctranslate2_dlls(Survey& survey, Package& package, Importer& importer);
void prepare_cupy_dlls(const Survey& survey, const Package& package, Importer& importer);

}  // namespace gpuwhy
