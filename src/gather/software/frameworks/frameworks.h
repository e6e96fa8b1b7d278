// A reader per framework. Each adds its packages to the build if they are installed, and replays
// what the framework's own Python code loads.
#pragma once

#include "gather/software/importer.h"

namespace gpuwhy {

void read_torch(Survey& survey);
void read_torch_companions(Survey& survey);
void read_bitsandbytes(Survey& survey);
void read_onnxruntime(Survey& survey);
void read_ctranslate2(Survey& survey);
void read_jax(Survey& survey);
void read_tensorflow(Survey& survey);
void read_cupy(Survey& survey);
void read_llama_cpp(Survey& survey);
void read_openvino(Survey& survey);
/// Those of data/software.tsv.
void read_listed_packages(Survey& survey);
/// Torch extensions, and any other distribution with GPU code. Runs last.
void read_other_packages(Survey& survey);
/// What only a wheel's shipper asks about: its programs, and a vendor's wheel that no other needs.
void read_rest_of_wheels(Survey& survey);

/// Only replays `import torch`, for a file that is loaded on top of it.
void import_torch(Survey& survey);
/// LibTorch without Python, under `root`/lib. False if it is not there.
bool read_libtorch(Survey& survey, const std::string& root);
/// What torch.__config__.show() would say, as far as the files under `roots` tell.
void read_torch_settings(Survey& survey, const Strings& roots, const Process& process,
                         Package& package);

/// ONNX Runtime's C library, with the providers beside it.
void read_onnxruntime_library(Survey& survey, const std::string& path);
/// The GPU provider of the ONNX Runtime whose loaded library is `core`, and what that loads.
void read_onnxruntime_providers(Survey& survey, Importer& importer, const std::string& core,
                                Package& package);

}  // namespace gpuwhy
